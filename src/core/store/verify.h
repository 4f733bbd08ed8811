/* Checking every record against the chain, and the chain against its keys. */
#pragma once

#include <stdatomic.h>

#include "core/store/store.h"

struct verification {
	/* Each is optional. */
	const char *known_head; /* it has to be in the chain */
	const atomic_bool *stop;
	void (*progress)(void *context, int64_t checked, int64_t total);
	void *context;

	int64_t records; /* found intact */
	char head[65];
	char record[64]; /* what is wrong, such as "run 41"; empty if nothing is known to be */
};

/* On any thread. Tampering fails with chain_broken. */
bool store_verify(struct store *store, struct verification *verification, struct error *err);
