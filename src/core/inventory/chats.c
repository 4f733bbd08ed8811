#include "core/inventory/chats.h"

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/scheduler/queue.h"

/* As in the list of chats, user is the account or the person that its agent works for. */
static bool covers(const char *chat, const char *user, const char *their_chat,
                   const char *their_user, const char *their_person)
{
	return text_equal(chat, their_chat) &&
	       (!user || text_equal(user, their_user) || text_equal(user, their_person));
}

bool chat_id_is_stopped(const struct executor *executor, const char *chat, const char *user,
                        const char *on_behalf_of)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (executor->stopped_chats, i, entry)
		if (covers(field_text(entry, "chat"), field_text(entry, "user"), chat, user,
		           on_behalf_of))
			return true;
	return false;
}

bool chat_is_stopped(const struct executor *executor, const struct actor *actor)
{
	return chat_id_is_stopped(executor, actor->chat, actor->user, actor->on_behalf_of);
}

static bool is_in_chat(const struct job *job, const void *argument)
{
	const struct chat_change *change = argument;

	return covers(change->chat, change->user, job->run->chat, job->run->user,
	              job->run->on_behalf_of);
}

static void end_its_work(struct executor *executor, struct chat_change *change, const char *by)
{
	struct error why, unsaved;

	error_set(&why, REASON_CHAT_STOPPED, "%s stopped this chat.", by);
	change->cancelled = queue_stop_matching(executor, is_in_chat, change, &why);
	for (size_t i = executor->open_count; i--;) {
		const struct approval *approval = executor->open_approvals[i];

		if (approval->state == APPROVAL_PENDING &&
		    covers(change->chat, change->user, approval->chat, approval->requested_by,
		           approval->on_behalf_of))
			change->withdrawn += approvals_close(
				executor, approval->id, APPROVAL_WITHDRAWN, why.message, &unsaved);
	}
}

/* Resuming lifts every stop that the change covers. */
static bool write_change(struct executor *executor, const struct chat_change *change,
                         struct error *err)
{
	const json_t *entry;
	bool lifted = false;
	size_t i;

	if (change->stopped)
		return store_chat_set_stopped(executor->store, change->chat, change->user, true,
		                              err);
	json_array_foreach (executor->stopped_chats, i, entry) {
		const char *user = field_text(entry, "user");

		if (!covers(change->chat, change->user, field_text(entry, "chat"), user, NULL))
			continue;
		if (!store_chat_set_stopped(executor->store, change->chat, user, false, err))
			return false;
		lifted = true;
	}
	return lifted ||
	       failure(err, REASON_NOT_FOUND,
	               "Chat %s was not stopped%s. `sandboxvm chats list` shows those that are.",
	               change->chat, change->user ? " for that user alone" : "");
}

bool chat_change_apply(struct executor *executor, struct chat_change *change, const char *by,
                       struct error *err)
{
	struct store *store = executor->store;
	json_t *stopped = NULL;
	bool ok = store_begin(store, err) && write_change(executor, change, err) &&
	          store_audit_add(store, by, change->stopped ? "chat.stop" : "chat.resume",
	                          change->chat, NULL, json_pack("{ss?}", "user", change->user),
	                          err) &&
	          (stopped = store_stopped_chats_load(store, err));

	if (!store_end(store, ok, err)) {
		json_decref(stopped);
		return false;
	}
	json_decref(executor->stopped_chats);
	executor->stopped_chats = stopped;
	if (change->stopped)
		end_its_work(executor, change, by);
	executor->hooks.rights_changed(executor->hooks.context);
	return true;
}
