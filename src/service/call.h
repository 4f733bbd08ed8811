/*
 * One request being answered; for the main thread only. A handler sends any items and output, and
 * ends the call exactly once with call_reply or call_fail*, which free it. Until then it stays
 * valid, even if its client has gone. These functions take over the JSON that they are given, and
 * never run a callback before they return.
 */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "base/stream.h"

struct connection;
struct request;
struct service;
struct session;

struct call {
	struct service *service;
	struct session *session; /* lives at least as long as the call */
	const char *method;
	const struct request *request; /* its row; set by service_dispatch */
	json_t *params;                /* always an object */

	/* For a handler that answers later; each may end the call. */
	void *data;
	/* The client has caught up, after call_is_congested was true. */
	void (*on_drain)(struct call *call);
	/* The client has gone or lost interest; with interrupt, it wants the work stopped instead.
	 */
	void (*on_abort)(struct call *call, bool interrupt);
	/* Takes an input frame, and must not end the call. False closes the connection. */
	bool (*on_input)(struct call *call, enum input_kind kind, const char *data, size_t len);
};

void call_item(struct call *call, json_t *item);
/* Also takes over fd, which the client gets with the item. */
void call_item_with_fd(struct call *call, json_t *item, int fd);
void call_output(struct call *call, int64_t run_id, enum stream stream, const char *data,
                 size_t len);
/* NULL stands for an empty object. */
void call_reply(struct call *call, json_t *result);
void call_fail(struct call *call, const struct error *err);
/* Adds reason and message to details. */
void call_fail_with(struct call *call, const struct error *err, json_t *details);
void call_failf(struct call *call, enum reason reason, const char *format, ...) PRINTF_LIKE(3, 4);

/* Too much is waiting for this client: send no more until on_drain. */
bool call_is_congested(struct call *call);
/* Aborted without interrupt, or disconnected: items and output are dropped. */
bool call_is_abandoned(const struct call *call);
