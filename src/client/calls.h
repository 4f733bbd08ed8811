/* The open calls of a front end that makes many at once, and outlasts its connections. */
#pragma once

#include "client/client.h"

/* Gets each message of a call. Unless it was forgotten, a call always ends, if only in failure. */
typedef void call_handler(void *owner, const struct message *message);

/* Zero-initialise it. */
struct calls {
	struct client *client; /* borrowed; while it is NULL, new calls are not sent */
	struct open_call *open;
	size_t len;
};

/*
 * Takes over params, which may be NULL. The handler is never called before this returns. Returns
 * the call's id, or 0 if it is not sent yet.
 */
uint32_t calls_start(struct calls *calls, const char *method, json_t *params, call_handler *handler,
                     void *owner);
/* Cancels the runs of the owner's calls, and withdraws their requests. The results still come. */
void calls_interrupt(struct calls *calls, const void *owner);
/* Nothing more of the owner's calls is delivered. Their runs go on. */
void calls_forget(struct calls *calls, const void *owner);

/* Sends the calls that were waiting for a connection. */
void calls_attach(struct calls *calls, struct client *client);
void calls_deliver(struct calls *calls, const struct message *message);
/* Lets go of the connection, and fails each call. Those that handlers start meanwhile wait. */
void calls_fail(struct calls *calls, const struct error *why);
/* Calls no handler. */
void calls_free(struct calls *calls);
