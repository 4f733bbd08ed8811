/* The sizes that a sandbox comes in. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define DEFAULT_TIER "M"

struct tier {
	const char *name;
	int64_t millicores, memory_mib, disk_gib;
};

/* In either case. NULL if there is none. */
const struct tier *tier_named(const char *name);
bool tier_check(const char *name, struct error *err);
