/*
 * A call that is answered in steps on worker threads. It waits for its client between steps, ends
 * when the client aborts, and takes turns with the same user's other errands.
 */
#pragma once

#include <stdatomic.h>

#include "service/service.h"

struct errand;

struct errand_type {
	/* Optional: on the main thread, before each step. False fails the call. */
	bool (*prepare)(struct errand *errand);
	/* On a worker thread. False fails the call. */
	bool (*step)(struct errand *errand);
	/* On the main thread after a step, which ends with errand_continue or errand_reply. */
	void (*stepped)(struct errand *errand);
	/* Optional: frees what the larger struct owns. */
	void (*clear)(struct errand *errand);
};

/* The first member of a larger struct on the heap, which is freed when the call ends. */
struct errand {
	const struct errand_type *type;
	struct call *call;
	struct store *store;
	atomic_bool stop;
	struct error error;
	json_t *error_details; /* optional */

	enum {
		ERRAND_RESTING,
		ERRAND_DRAINING,
		ERRAND_QUEUED,
		ERRAND_RUNNING
	} state;
	bool ok;
	TAILQ_ENTRY(errand) turn;
};

void errand_start(struct errand *errand, const struct errand_type *type, struct call *call);
void errand_continue(struct errand *errand);
void errand_reply(struct errand *errand, json_t *result);
/* Frees the errand, and leaves its call to be ended by the caller. */
struct call *errand_leave(struct errand *errand);
/* Ends every errand. Called before work_free. */
void errands_stop_all(void);
