/* What the process and its socket need from the service proper, and what handlers share. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "core/config/config.h"
#include "core/store/store.h"
#include "core/store/visibility.h"
#include "core/work/work.h"
#include "service/call.h"

struct service {
	/* Filled before service_start, and still the caller's after service_stop. */
	struct event_base *base;
	struct config *config;
	const char *home; /* the directory of the store and the master key */
	const char *config_path;
	const char *socket_path;
	bool shared;

	struct work *work;
	struct store *store;
	struct inventory *inventory;
	struct scheduler *scheduler;
	struct approvals *approvals;
	struct control *control;
	struct sandboxes *sandboxes;
	struct ingress *ingress;
	struct pulls *pulls;
	struct kind_state *kinds;
	struct events *events;
	struct notifier *notifier;
	struct upkeep *upkeep;
	struct event_log *event_log;
	struct account *owner;
	LIST_HEAD(, session) sessions;
	LIST_HEAD(, watch) watches;
	LIST_HEAD(, replay) replays;
	TAILQ_HEAD(, judging) judgings; /* each session's first, in the order of their turns */
	int64_t started_at;
};

bool service_start(struct service *service, struct error *err);
/* After the loop has ended: interrupts runs, ends every call and closes the store. */
void service_stop(struct service *service);
/* No run, pending request or timed change needs the service to stay. */
bool service_is_idle(const struct service *service);

/* One connection's identity. Fails with busy past the user's limit. */
struct session *session_open(struct service *service, uid_t uid, struct error *err);
/* Once the connection has closed and its last call has ended. */
void session_close(struct session *session);
/* Checks permission and parameters against the table of requests, and runs the handler. */
void service_dispatch(struct call *call);

/* For handlers. */
/* Like call_fail, for a request that changes something: permission_denied is audited. */
void call_refuse(struct call *call, const struct error *err);
/* Replies with result or, if that is NULL, fails as the request's row says: see WRITES. */
void call_end(struct call *call, json_t *result, const struct error *err);
/* Whether the caller holds the permission that the request's row names. */
bool call_is_permitted(const struct call *call, struct error *err);
const char *call_user(const struct call *call);
/* NULL if it names none. */
const char *call_ticket(const struct call *call);
struct rights call_rights(const struct call *call);
void call_visibility(const struct call *call, struct visibility *visibility);
