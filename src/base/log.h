#pragma once

#include "base/alloc.h"

/* One escaped line in the service's log, which is its standard error. Safe from any thread. */
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
