/* How a helper confines itself before it works. It can't be undone, and children inherit it. */
#pragma once

#include "base/strlist.h"
#include "helpers/common/calls.h"

struct confinement {
	unsigned abilities;
	bool needs_landlock;     /* else the filter alone will do where the kernel has none */
	bool reads_certificates; /* the system's */
	struct strlist readable; /* files or directories */
	struct strlist writable; /* directories */
	int port;                /* if not 0, the one TCP port to reach, besides DNS */
};

/* Call it before starting a thread. If it fails, no work may be done. */
bool confine(const struct confinement *confinement, struct error *err);
/*
 * Whether a file that says how to look up names was replaced since. Landlock's rule is for the old
 * one, so a new process must take over.
 */
bool confinement_is_stale(void);
