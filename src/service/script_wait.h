/* Has a call wait while the scripts of a request are read. */
#pragma once

#include "service/service.h"

enum {
	/* For what can be answered without them. */
	SCRIPTS_BRIEF_WAIT_MS = 10000,
	/* Longer than a VM that is down takes to say so. */
	SCRIPTS_FULL_WAIT_MS = 60000,
};

/*
 * Calls proceed once no reading for the request is under way, perhaps at once, or after
 * patience_ms. It gets note back. If the caller leaves or the service stops, the call fails
 * instead.
 */
void call_await_scripts(struct call *call, const char *request, int patience_ms,
                        void (*proceed)(struct call *call, size_t note), size_t note);
/* Ends a call whose runs the request holds, after a brief wait. The reply has its diff, if any. */
void call_reply_once_read(struct call *call, const char *request);
