/* The system calls that a helper may make. Any other fails with ENOSYS. */
#pragma once

#include <linux/filter.h>

#include "base/error.h"

/* With none of these it can compute, use the descriptors that it has, and tighten its filter. */
enum ability {
	CAN_START_THREADS = 1 << 0,
	CAN_READ_FILES = 1 << 1, /* those that Landlock allows, or all where there is none */
	CAN_CONNECT = 1 << 2,
	/* Also to the local daemons that resolve names. Give it up before hearing from a peer. */
	CAN_LOOK_UP_NAMES = 1 << 3,
	CAN_LISTEN = 1 << 4,
	CAN_FORK = 1 << 5, /* in helper_fork_on_request */
	CAN_RUN_PROGRAMS = 1 << 6,
};

/* Compiling takes a millisecond and some memory, so a helper that forks does it beforehand. */
bool calls_compile(unsigned abilities, struct sock_fprog *filter, struct error *err);
/* For every thread, and for good. A later filter can only take more away. */
bool calls_limit(const struct sock_fprog *filter, struct error *err);
/* Says that the kernel refused that means of confinement, with an errno value. Returns false. */
bool cannot_confine(const char *means, int cause, struct error *err);
