/* Sandboxes as containers of the Podman on a group's VM. */
#pragma once

#include "engines/engine.h"

extern const struct engine podman_engine;
