/* How a feature gives its own kind of run a life of its own. */
#pragma once

#include "core/ssh/ssh.h"

struct job;

enum {
	MAX_DIGESTED_BYTES = 2 * 1024 * 1024
};

struct driver {
	/*
	 * On a worker, in place of ssh_run and under its contract, for a permit without a route.
	 * A cloud scope's secret is the password of the first credential.
	 */
	void (*perform)(const void *data, const struct ssh_job *job);
	/*
	 * Once the outcome is known: writes the run's standard output, masked, from what was
	 * really printed. That is unmasked, and is cut off after most_bytes.
	 */
	void (*digest)(const void *data, struct job *job, const struct buf *printed);
	/* Optional: after the gate's permit, and before the run is saved as running. */
	bool (*prepare)(void *data, struct job *job, struct error *why);
	size_t most_bytes; /* 0: MAX_DIGESTED_BYTES */
};
