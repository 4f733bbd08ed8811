#include "core/inventory/chats.h"

#include "base/json.h"
#include "base/text.h"

/* As in the list of chats, user is the account or the person that its agent works for. */
static bool covers(const char *chat, const char *user, const char *their_chat,
                   const char *their_user, const char *their_person)
{
	return text_equal(chat, their_chat) &&
	       (!user || text_equal(user, their_user) || text_equal(user, their_person));
}

bool chat_id_is_stopped(const struct inventory *inventory, const char *chat, const char *user,
                        const char *on_behalf_of)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (inventory->stopped_chats, i, entry)
		if (covers(field_text(entry, "chat"), field_text(entry, "user"), chat, user,
		           on_behalf_of))
			return true;
	return false;
}

bool chat_is_stopped(const struct inventory *inventory, const struct actor *actor)
{
	return chat_id_is_stopped(inventory, actor->chat, actor->user, actor->on_behalf_of);
}

bool chat_change_covers(const struct chat_change *change, const char *chat, const char *user,
                        const char *on_behalf_of)
{
	return covers(change->chat, change->user, chat, user, on_behalf_of);
}

/* Resuming lifts every stop that the change covers. */
static bool write_change(struct inventory *inventory, const struct chat_change *change,
                         struct error *err)
{
	const json_t *entry;
	bool lifted = false;
	size_t i;

	if (change->stopped)
		return store_chat_set_stopped(inventory->store, change->chat, change->user, true,
		                              err);
	json_array_foreach (inventory->stopped_chats, i, entry) {
		const char *user = field_text(entry, "user");

		if (!covers(change->chat, change->user, field_text(entry, "chat"), user, NULL))
			continue;
		if (!store_chat_set_stopped(inventory->store, change->chat, user, false, err))
			return false;
		lifted = true;
	}
	if (lifted)
		return true;
	return failure(err, REASON_NOT_FOUND,
	               "Chat %s was not stopped%s. `sandboxvm chats list` shows those that are.",
	               change->chat, change->user ? " for that user alone" : "");
}

bool chat_change_save(struct inventory *inventory, const struct chat_change *change, const char *by,
                      struct error *err)
{
	struct store *store = inventory->store;
	json_t *stopped = NULL;
	bool ok = store_begin(store, err);

	if (ok)
		ok = write_change(inventory, change, err);
	if (ok)
		ok = store_audit_add(store, by, change->stopped ? "chat.stop" : "chat.resume",
		                     change->chat, NULL, json_pack("{ss?}", "user", change->user),
		                     err);
	if (ok)
		stopped = store_stopped_chats_load(store, err);
	if (!store_end(store, stopped != NULL, err)) {
		json_decref(stopped);
		return false;
	}
	json_decref(inventory->stopped_chats);
	inventory->stopped_chats = stopped;
	return true;
}
