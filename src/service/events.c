#include "service/events.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/approvals/decisions.h"
#include "core/inventory/chats.h"
#include "core/ssh/ssh.h"
#include "core/store/held.h"
#include "kinds/box/access.h"
#include "kinds/workspace/workspace.h"
#include "service/handlers.h"
#include "service/session.h"

/* News of runs is gathered this long, so that open consoles cost a busy service little. */
enum {
	GATHER_MICROSECONDS = 60000,
	MOST_GATHERED_RUNS = 200,
	/* Anyone may subscribe, and each subscription costs the main thread at every event. */
	MOST_SUBSCRIPTIONS_A_CONNECTION = 8,
};

struct subscriber {
	LIST_ENTRY(subscriber) link;
	struct call *call;
	bool only_status;
	bool lagging; /* events were dropped; it gets a resync when it has caught up */
	json_t *status;
	struct visibility visibility;
	bool visibility_known;
};

/* The latest state of a run, with just the fields that decide who sees it. */
struct gathered_run {
	struct run *owner;
	json_t *summary;
};

struct events {
	LIST_HEAD(, subscriber) subscribers;
	struct store *store;
	struct event *flush;
	struct gathered_run runs[MOST_GATHERED_RUNS];
	size_t run_count;
};

static json_t *role_list(const struct rights *rights)
{
	json_t *roles = json_array();

	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (rights_hold_role(rights, role))
			json_array_append_new(roles, json_string(role_names[role]));
	return roles;
}

static json_t *permission_list(unsigned permissions)
{
	json_t *names = json_array();

	for (size_t bit = 0; bit < ARRAY_LEN(permission_names); bit++)
		if (permissions & 1U << bit)
			json_array_append_new(names, json_string(permission_names[bit]));
	return names;
}

static int64_t count_pending(const struct approvals *approvals, const struct visibility *visibility)
{
	int64_t count = 0;

	for (size_t i = 0; i < approvals->open_count; i++)
		count += approvals->open[i]->state == APPROVAL_PENDING &&
		         visibility_has_approval(visibility, approvals->open[i]);
	return count;
}

static json_t *describe_status(const struct session *session, const struct visibility *visibility)
{
	const struct service *service = session->service;
	struct rights rights = session_rights(session);
	json_t *status = json_object();

	set_int(status, "pid", getpid());
	set_text(status, "version", SANDBOXVM_VERSION);
	set_bool(status, "shared", service->shared);
	set_time(status, "started_at", service->started_at);
	set_text(status, "user", session->actor.user);
	json_object_set_new(status, "roles", role_list(&rights));
	json_object_set_new(status, "permissions", permission_list(rights_anywhere(&rights)));
	set_bool(status, "agent", rights.agent);
	set_bool(status, "read_only", rights.read_only);
	set_bool(status, "tools_enabled", config_bool(service->config, SETTING_TOOLS_ENABLED));
	set_bool(status, "allow_self_approval",
	         config_bool(service->config, SETTING_ALLOW_SELF_APPROVAL));
	set_bool(status, "workspaces",
	         workspaces_are_set_up(service->config) && !session->actor.scope);
	set_int(status, "sessions_running",
	        (int64_t)scheduler_sessions(service->scheduler, LANE_VM));
	set_int(status, "sessions_max", config_int(service->config, SETTING_MAX_SESSIONS));
	set_int(status, "box_sessions_running",
	        (int64_t)scheduler_sessions(service->scheduler, LANE_BOX));
	set_int(status, "box_sessions_max", config_int(service->config, SETTING_BOX_SESSIONS));
	set_int(status, "queued", (int64_t)service->scheduler->queued);
	set_int(status, "idle_connections", (int64_t)ssh_pool_idle_count(service->scheduler->pool));
	set_int(status, "pending_approvals", count_pending(service->approvals, visibility));
	set_int(status, "command_timeout_seconds",
	        config_int(service->config, SETTING_COMMAND_TIMEOUT));
	if (session->actor.chat) {
		set_text(status, "chat", session->actor.chat);
		set_bool(status, "chat_stopped",
		         chat_is_stopped(service->inventory, &session->actor));
		set_text(status, "policy", vm_policy_names[rights.policy]);
	}
	return status;
}

json_t *status_to_json(const struct session *session)
{
	struct visibility visibility;

	session_visibility(session, &visibility);

	json_t *status = describe_status(session, &visibility);

	visibility_clear(&visibility);
	return status;
}

static const struct visibility *visibility_of(struct subscriber *subscriber)
{
	const struct session *session = subscriber->call->session;

	if (!subscriber->visibility_known) {
		visibility_clear(&subscriber->visibility);
		/* A chat that was stopped hears only that. */
		if (!chat_is_stopped(session->service->inventory, &session->actor))
			session_visibility(session, &subscriber->visibility);
		subscriber->visibility_known = true;
	}
	return &subscriber->visibility;
}

/* Borrows value, which is NULL for an event without one. */
static void push(struct subscriber *subscriber, const char *event, json_t *value)
{
	subscriber->lagging |= call_is_congested(subscriber->call);
	if (!subscriber->lagging)
		call_item(subscriber->call, json_pack("{ss sO*}", "event", event, event, value));
}

static void push_status(struct subscriber *subscriber)
{
	json_t *status = describe_status(subscriber->call->session, visibility_of(subscriber));

	if (!json_equal(status, subscriber->status))
		push(subscriber, "status", status);
	json_decref(subscriber->status);
	subscriber->status = status;
}

static void push_resync(struct subscriber *subscriber)
{
	json_decref(subscriber->status);
	subscriber->status = NULL;
	push_status(subscriber);
	if (!subscriber->only_status)
		push(subscriber, "resync", NULL);
}

static void flush_runs(struct events *events)
{
	struct subscriber *subscriber;

	for (size_t i = 0; i < events->run_count; i++) {
		struct gathered_run *run = &events->runs[i];

		LIST_FOREACH (subscriber, &events->subscribers, link)
			if (!subscriber->only_status &&
			    visibility_has_run(visibility_of(subscriber), run->owner))
				push(subscriber, "run", run->summary);
		run_free(run->owner);
		json_decref(run->summary);
	}
	events->run_count = 0;
}

static void on_flush(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct events *events = argument;
	struct subscriber *subscriber;

	flush_runs(events);
	LIST_FOREACH (subscriber, &events->subscribers, link)
		push_status(subscriber);
}

void events_status(struct events *events)
{
	if (!LIST_EMPTY(&events->subscribers) && !evtimer_pending(events->flush, NULL))
		evtimer_add(events->flush, (&(struct timeval){0, GATHER_MICROSECONDS}));
}

void events_run(struct events *events, const struct run *run)
{
	if (LIST_EMPTY(&events->subscribers))
		return;
	if (events->run_count == MOST_GATHERED_RUNS)
		flush_runs(events);

	size_t at = 0;

	while (at < events->run_count && events->runs[at].owner->id != run->id)
		at++;
	if (at == events->run_count) {
		struct run *owner = run_new();

		owner->id = run->id;
		owner->target = run->target;
		owner->user = xstrdup(run->user);
		owner->on_behalf_of = xstrdup(run->on_behalf_of);
		owner->trigger = xstrdup(run->trigger);
		owner->chat = xstrdup(run->chat);
		events->runs[events->run_count++] = (struct gathered_run){.owner = owner};
	}
	json_decref(events->runs[at].summary);
	events->runs[at].summary = run_to_json(run, false);
	store_add_outcome(events->store, events->runs[at].summary);
	events_status(events);
}

static void announce_held_run(void *events, const struct run *run)
{
	events_run(events, run);
}

void events_approval(struct events *events, const struct approval *approval)
{
	struct subscriber *subscriber;

	LIST_FOREACH (subscriber, &events->subscribers, link) {
		if (subscriber->only_status ||
		    !visibility_has_approval(visibility_of(subscriber), approval))
			continue;

		struct rights rights = call_rights(subscriber->call);
		json_t *object =
			decision_describe(subscriber->call->service->approvals, &rights, approval);

		push(subscriber, "approval", object);
		json_decref(object);
	}
	if (approval->state != APPROVAL_PENDING && !LIST_EMPTY(&events->subscribers))
		store_each_held_run(events->store, approval->id, announce_held_run, events);
	events_status(events);
}

void events_vm(struct events *events, const struct vm *old, const struct vm *new)
{
	struct subscriber *subscriber;

	LIST_FOREACH (subscriber, &events->subscribers, link) {
		struct rights rights = call_rights(subscriber->call);
		bool saw = old && rights_on(&rights, old);
		bool sees = new != NULL &&rights_on(&rights, new);

		subscriber->visibility_known &= saw == sees;
		if (subscriber->only_status || (!saw && !sees))
			continue;

		json_t *value = sees ? vm_to_json(new) : json_string(old->name);

		push(subscriber, sees ? "vm" : "vm_removed", value);
		json_decref(value);
		/* A change of tags brings or takes the VM's history too. */
		if (saw != sees && old && new)
			push_resync(subscriber);
	}
}

void events_box(struct events *events, const struct box *box, bool removed)
{
	struct subscriber *subscriber;

	LIST_FOREACH (subscriber, &events->subscribers, link) {
		const struct sandboxes *sandboxes = subscriber->call->service->sandboxes;
		struct rights rights = call_rights(subscriber->call);

		if (subscriber->only_status || !box_is_visible(sandboxes, &rights, box))
			continue;

		json_t *value = removed ? json_string(box->name) : box_to_json(sandboxes, box);

		push(subscriber, removed ? "box_removed" : "box", value);
		json_decref(value);
	}
}

void events_audit(struct events *events, json_t *entry, const struct vm *about)
{
	struct subscriber *subscriber;

	LIST_FOREACH (subscriber, &events->subscribers, link) {
		struct rights rights = call_rights(subscriber->call);
		unsigned held = about ? rights_on(&rights, about) : rights_everywhere(&rights);

		if (!subscriber->only_status && (held & PERM_AUDIT))
			push(subscriber, "audit", entry);
	}
}

void events_rights_changed(struct events *events, const struct session *only)
{
	struct subscriber *subscriber;

	LIST_FOREACH (subscriber, &events->subscribers, link) {
		if (only && subscriber->call->session != only)
			continue;
		subscriber->visibility_known = false;
		push_resync(subscriber);
	}
}

static void unsubscribe(struct subscriber *subscriber)
{
	LIST_REMOVE(subscriber, link);
	json_decref(subscriber->status);
	visibility_clear(&subscriber->visibility);
	free(subscriber);
}

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	unsubscribe(call->data);
	call_reply(call, NULL);
}

static void on_drain(struct call *call)
{
	struct subscriber *subscriber = call->data;

	if (subscriber->lagging) {
		subscriber->lagging = false;
		push_resync(subscriber);
	}
}

static size_t count_subscriptions(const struct session *session)
{
	const struct subscriber *subscriber;
	size_t count = 0;

	LIST_FOREACH (subscriber, &session->service->events->subscribers, link)
		count += subscriber->call->session == session;
	return count;
}

void handle_subscribe(struct call *call)
{
	if (count_subscriptions(call->session) >= MOST_SUBSCRIPTIONS_A_CONNECTION) {
		call_failf(call, REASON_BUSY,
		           "This connection has %d subscriptions. End one first.",
		           MOST_SUBSCRIPTIONS_A_CONNECTION);
		return;
	}
	if (call_is_abandoned(call)) {
		call_reply(call, NULL);
		return;
	}

	struct subscriber *subscriber = xcalloc(1, sizeof(*subscriber));

	subscriber->call = call;
	subscriber->only_status = field_bool(call->params, "only_status");
	call->data = subscriber;
	call->on_abort = on_abort;
	call->on_drain = on_drain;
	LIST_INSERT_HEAD(&call->service->events->subscribers, subscriber, link);
	push_status(subscriber);
}

struct events *events_new(struct service *service)
{
	struct events *events = xcalloc(1, sizeof(*events));

	events->store = service->store;
	events->flush = evtimer_new(service->base, on_flush, events);
	return events;
}

void events_free(struct events *events)
{
	flush_runs(events);
	for (struct subscriber *subscriber = LIST_FIRST(&events->subscribers), *next; subscriber;
	     subscriber = next) {
		next = LIST_NEXT(subscriber, link);
		call_failf(subscriber->call, REASON_SERVICE_UNAVAILABLE,
		           "The service has stopped.");
		unsubscribe(subscriber);
	}
	event_free(events->flush);
	free(events);
}
