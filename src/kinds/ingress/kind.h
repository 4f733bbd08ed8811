/* One visitor's connection to an exposed port of a sandbox. */
#pragma once

#include "core/policy/run_kind.h"

extern const struct run_kind ingress_kind;
