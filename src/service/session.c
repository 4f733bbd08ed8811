#include "service/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/control/groups.h"
#include "core/inventory/chats.h"
#include "core/scheduler/queue.h"
#include "kinds/box/access.h"
#include "service/events.h"
#include "service/handlers.h"
#include "service/requests.h"

enum {
	GROUPS_FRESH_MS = 1000
};

static void adopt_account(struct session *session, struct account *account)
{
	session->looked_up_at = clock_steady_ms();
	if (session->account == account)
		return;
	if (session->account)
		session->account->connections--;
	session->account = account;
	account->connections++;
	replace_string(&session->actor.user, account->name);
}

struct session *session_open(struct service *service, uid_t uid, struct error *err)
{
	int64_t most = config_int(service->config, SETTING_USER_CONNECTIONS), open = 0;
	struct session *session;

	LIST_FOREACH (session, &service->sessions, link)
		open += session->uid == uid;
	if (open >= most) {
		error_set(err, REASON_BUSY,
		          "You have %" PRId64
		          " connections to the service open, the limit (max_connections_per_user). "
		          "Close some consoles or commands first.",
		          open);
		return NULL;
	}
	session = xcalloc(1, sizeof(*session));
	session->service = service;
	session->uid = uid;
	STAILQ_INIT(&session->judgings);
	LIST_INSERT_HEAD(&service->sessions, session, link);
	if (uid == geteuid())
		adopt_account(session, service->owner);
	return session;
}

void session_close(struct session *session)
{
	/* The accounts are gone once the service has stopped. */
	struct scheduler *scheduler = session->service->scheduler;

	if (session->account && scheduler)
		session->account->connections--;
	if (session->person && scheduler) {
		session->person->agents--;
		queue_wake(scheduler);
	}
	LIST_REMOVE(session, link);
	actor_clear(&session->actor);
	free(session->deferred);
	free(session);
}

static void on_abort_deferred(struct call *call, bool interrupt)
{
	if (interrupt)
		call->data = call;
}

static void defer(struct call *call)
{
	struct session *session = call->session;

	call->on_abort = on_abort_deferred;
	session->deferred =
		xreallocarray(session->deferred, session->deferred_count + 1, sizeof(call));
	session->deferred[session->deferred_count++] = call;
}

/* Goes on with the calls that waited. The first goes to `first`, and may make the rest wait again.
 */
static void resume(struct session *session, void (*first)(struct call *call))
{
	struct call **calls = session->deferred;
	size_t count = session->deferred_count;

	session->deferred = NULL;
	session->deferred_count = 0;
	for (size_t i = 0; i < count; i++) {
		bool withdrawn = calls[i]->data;

		calls[i]->data = NULL;
		calls[i]->on_abort = NULL;
		if (withdrawn)
			call_failf(calls[i], REASON_CANCELLED, "Interrupted before it began.");
		else if (session->deferred_count)
			defer(calls[i]);
		else
			(i ? requests_proceed : first)(calls[i]);
	}
	free(calls);
}

static void on_account(void *session, struct account *account)
{
	adopt_account(session, account);
	resume(session, requests_proceed);
}

void session_identify(struct call *call, bool requesters)
{
	struct session *session = call->session;
	struct service *service = call->service;
	bool fresh =
		session->account && (session->account->built_in_admin ||
	                             clock_steady_ms() - session->looked_up_at < GROUPS_FRESH_MS);

	if (fresh && !(requesters && service->shared) && !session->deferred_count) {
		requests_proceed(call);
		return;
	}
	defer(call);
	if (session->deferred_count == 1)
		control_look_up_uid(service->control, session->uid, requesters, on_account,
		                    session);
}

static void on_person(void *argument, struct account *person)
{
	struct session *session = argument;

	session->person = person ? person : session->account;
	session->person->agents++;
	events_rights_changed(session->service->events, session);
	resume(session, handle_status);
}

void session_open_chat(struct call *call)
{
	struct session *session = call->session;
	const char *person = session->actor.on_behalf_of;

	defer(call);
	if (person && session->service->shared)
		control_look_up_name(session->service->control, person, on_person, session);
	else
		on_person(session, NULL);
}

struct rights session_rights(const struct session *session)
{
	return accounts_rights(session->service->inventory, &session->actor);
}

void session_visibility(const struct session *session, struct visibility *visibility)
{
	const unsigned reading = PERM_EXEC | PERM_AUDIT;
	const struct registry *registry = &session->service->inventory->registry;
	const struct scopes *scopes = &session->service->inventory->scopes;
	struct rights rights = session_rights(session);

	*visibility = (struct visibility){.agent = rights.agent};
	if (!rights_anywhere(&rights))
		return;
	visibility->user = xstrdup(session->actor.user);
	visibility->on_behalf_of = xstrdup(session->actor.on_behalf_of);
	visibility->chat = xstrdup(session->actor.chat);
	visibility->chat_stopped = chat_is_stopped(session->service->inventory, &session->actor);
	visibility->everything = !rights.agent && (rights_everywhere(&rights) & reading);
	if (rights.agent || (rights_everywhere(&rights) & PERM_AUDIT))
		return;
	visibility->except_ungranted = true;
	for (size_t i = 0; i < scopes->len; i++)
		if (rights_in(&rights, scopes->items[i]) & reading)
			visibility_add(visibility, scope_target(scopes->items[i]));
	for (size_t i = 0; !visibility->everything && i < registry->len; i++)
		if (rights_on(&rights, registry->vms[i]) & reading)
			visibility_add(visibility, vm_target(registry->vms[i]));
	sandboxes_add_visible(session->service->sandboxes, &rights, visibility);
}

const char *call_user(const struct call *call)
{
	return call->session->actor.user;
}

const char *call_ticket(const struct call *call)
{
	return field_is(call->params, "ticket", "") ? NULL : field_text(call->params, "ticket");
}

struct rights call_rights(const struct call *call)
{
	return session_rights(call->session);
}

void call_visibility(const struct call *call, struct visibility *visibility)
{
	session_visibility(call->session, visibility);
}
