/*
 * A call that is answered in steps on worker threads. It waits for its client between steps, ends
 * when the client aborts, and takes turns with the same user's other background calls.
 */
#pragma once

#include <stdatomic.h>

#include "service/service.h"

struct background_call;

struct background_call_type {
	/* Optional: on the main thread, before each step. False fails the call. */
	bool (*prepare)(struct background_call *background);
	/* On a worker thread. False fails the call. */
	bool (*step)(struct background_call *background);
	/* On the main thread after a step. It continues the call, or replies. */
	void (*stepped)(struct background_call *background);
	/* Optional: frees what the larger struct owns. */
	void (*clear)(struct background_call *background);
};

/* The first member of a larger struct on the heap, which is freed when the call ends. */
struct background_call {
	const struct background_call_type *type;
	struct call *call;
	struct store *store;
	atomic_bool stop;
	struct error error;
	json_t *error_details; /* optional */

	enum {
		BACKGROUND_RESTING,
		BACKGROUND_DRAINING,
		BACKGROUND_QUEUED,
		BACKGROUND_RUNNING
	} state;
	bool ok;
	TAILQ_ENTRY(background_call) turn;
};

void background_call_start(struct background_call *background,
                           const struct background_call_type *type, struct call *call);
/* A prepare for a call that must end once its caller loses the role for it. */
bool background_call_is_permitted(struct background_call *background);
void background_call_continue(struct background_call *background);
void background_call_reply(struct background_call *background, json_t *result);
/* Frees the background call, and leaves its call to be ended by the caller. */
struct call *background_call_leave(struct background_call *background);
/* Ends every background call. Called before work_free. */
void background_calls_stop_all(void);
