/* The service's life, from taking the store to the last reply. */
#pragma once

#include "protocol/location.h"

/* A detached service logs to a file, ends when idle, and gives way quietly to a running one. */
bool server_run(const struct location *location, bool detached, struct error *err);
