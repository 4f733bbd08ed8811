/* Requests that manage the credentials for forges and clouds. */
#include <openssl/crypto.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/control/control.h"
#include "core/inventory/accounts.h"
#include "core/scheduler/queue.h"
#include "core/store/keyring.h"
#include "service/background_call.h"
#include "service/credential_draft.h"
#include "service/handlers.h"

json_t *answer_credential_list(struct call *call, struct error *err)
{
	struct keyring keyring;
	bool ok = store_keyring_load(call->service->store, &keyring, err);

	for (size_t i = 0; ok && i < keyring.len; i++)
		call_item(call, keyring_entry_to_json(&keyring.items[i]));
	keyring_free(&keyring);
	return ok ? json_object() : NULL;
}

/* Loads keyring, and finds in it the one that the call names. */
static struct keyring_entry *named(const struct call *call, struct keyring *keyring,
                                   struct error *err)
{
	struct nearest nearest = {.typed = field_text(call->params, "name")};

	if (!store_keyring_load(call->service->store, keyring, err))
		return NULL;

	struct keyring_entry *entry = keyring_find(keyring, nearest.typed);

	if (entry)
		return entry;
	for (size_t i = 0; i < keyring->len; i++)
		nearest_offer(&nearest, keyring->items[i].name);
	if (nearest.best)
		error_set(err, REASON_NOT_FOUND, "There is no credential %s. Did you mean %s?",
		          clip(nearest.typed, 80), nearest.best);
	else
		error_set(err, REASON_NOT_FOUND,
		          "There is no credential %s. `sandboxvm credential list` shows them.",
		          clip(nearest.typed, 80));
	return NULL;
}

static bool uses(const struct job *job, const void *entry)
{
	return strlist_has(&job->batch->order->credentials,
	                   ((const struct keyring_entry *)entry)->name);
}

static bool uses_without_grant(const struct job *job, const void *entry)
{
	struct rights rights = accounts_rights(job->scheduler->inventory, &job->batch->actor);

	return uses(job, entry) && !keyring_entry_is_granted(entry, &rights);
}

/* An order holds its secret from when it was made, also while it is queued. */
static void stop_runs(struct scheduler *scheduler, const struct keyring_entry *entry,
                      bool (*matches)(const struct job *job, const void *entry))
{
	struct error why;

	error_set(&why, REASON_CANCELLED,
	          "The credential %s was replaced, revoked or removed. Ask again.", entry->name);
	queue_stop_matching(scheduler, matches, entry, &why);
}

/* Saves and audits entry, and returns the reply. Takes over old. */
static json_t *commit(const struct call *call, json_t *old, struct keyring_entry *entry,
                      const struct buf *secret, struct error *err)
{
	entry->updated_at = clock_wall_ms();
	if (!entry->created_at)
		entry->created_at = entry->updated_at;
	strlist_sort(&entry->granted);

	json_t *new = keyring_entry_to_json(entry);

	if (secret)
		set_bool(new, "credential_changed", true);

	bool ok = store_begin(call->service->store, err);

	if (ok)
		ok = store_keyring_save(call->service->store, entry, secret, err);
	if (ok)
		ok = store_audit_add(call->service->store, call_user(call), call->method,
		                     entry->name, json_incref(old), json_incref(new), err);
	json_decref(old);
	json_decref(new);
	if (!store_end(call->service->store, ok, err))
		return NULL;
	if (secret)
		masks_changed(call->service->inventory->masks);
	stop_runs(call->service->scheduler, entry, secret ? uses : uses_without_grant);
	control_rights_changed(call->service->control);
	return keyring_entry_to_json(entry);
}

static bool check_subject(const char *subject, struct error *err)
{
	if (text_equal(subject, EVERYONE))
		return true;
	return subject_check(subject, err);
}

static bool read_subjects(struct keyring_entry *entry, const struct keyring_entry *old,
                          const json_t *params, struct error *err)
{
	struct strlist given = {0};
	bool ok = true;

	field_list(params, "granted", &given);
	for (size_t i = 0; ok && i < given.len; i++) {
		ok = check_subject(given.items[i], err);
		strlist_add_once(&entry->granted, given.items[i]);
	}
	strlist_free(&given);
	if (field_given(params, "granted"))
		return ok;
	if (old)
		entry->granted = strlist_copy(&old->granted);
	else
		strlist_add(&entry->granted, entry->created_by);
	return true;
}

static bool take_place_of(struct keyring_entry *entry, const struct keyring_entry *old,
                          const json_t *params, struct error *err)
{
	if (!field_bool(params, "replace"))
		return failure(err, REASON_INVALID,
		               "A credential named %s exists already. Choose another name, or add "
		               "--replace.",
		               old->name);
	if (old->kind != entry->kind)
		return failure(err, REASON_INVALID,
		               "%s is of kind %s. Choose another name, or remove it first.",
		               old->name, keyring_kind_names[old->kind]);
	entry->id = old->id;
	entry->created_at = old->created_at;
	replace_string(&entry->created_by, old->created_by);
	return true;
}

static bool has_secret(struct store *store, const struct keyring_entry *entry,
                       const struct buf *secret)
{
	struct buf stored = SECRET_BUF;
	struct error unreadable; /* reported when that one is used */
	bool same = false;

	if (store_keyring_unseal(store, entry, &stored, &unreadable) && stored.len == secret->len)
		same = CRYPTO_memcmp(stored.data, secret->data, secret->len) == 0;
	buf_free(&stored);
	return same;
}

/* A write credential that was also one of another kind would enter sandboxes as that. */
static bool check_apart(struct store *store, const struct keyring *keyring,
                        const struct keyring_entry *entry, const struct buf *secret,
                        struct error *err)
{
	for (size_t i = 0; i < keyring->len; i++) {
		const struct keyring_entry *other = &keyring->items[i];

		if ((other->kind == KEYRING_FORGE_WRITE) == (entry->kind == KEYRING_FORGE_WRITE))
			continue;
		if (has_secret(store, other, secret))
			return failure(err, REASON_INVALID,
			               "That is the secret of %s too. What can write must never "
			               "enter a workspace: make a separate token that only reads.",
			               other->name);
	}
	return true;
}

struct key_check {
	struct background_call background;
	enum keyring_kind kind;
	struct buf secret;
};

static void add_credential(struct call *call, bool key_is_sound);

static bool check_key(struct background_call *background)
{
	const struct key_check *check = (struct key_check *)background;

	return credential_draft_check_key(check->kind, &check->secret, &background->error);
}

/* From the start, since the keyring may have changed meanwhile. */
static void on_key_checked(struct background_call *background)
{
	add_credential(background_call_leave(background), true);
}

static void clear_key_check(struct background_call *background)
{
	buf_free(&((struct key_check *)background)->secret);
}

static void start_key_check(struct call *call, enum keyring_kind kind, const struct buf *secret)
{
	static const struct background_call_type type = {
		.step = check_key, .stepped = on_key_checked, .clear = clear_key_check};
	struct key_check *check = xmalloc(sizeof(*check));

	*check = (struct key_check){.kind = kind, .secret = SECRET_BUF};
	buf_add(&check->secret, secret->data, secret->len);
	background_call_start(&check->background, &type, call);
}

static bool read_entry(struct call *call, const struct keyring_entry *old,
                       struct keyring_entry *entry, struct buf *secret, struct error *err)
{
	/* The caller's role may have gone while a key was checked. */
	if (!call_is_permitted(call, err))
		return false;
	if (!name_check("credential", entry->name, err))
		return false;
	if (!credential_draft_read(entry, call->service->config, call->params, err))
		return false;
	if (old && !take_place_of(entry, old, call->params, err))
		return false;
	if (!read_subjects(entry, old, call->params, err))
		return false;
	field_bytes(call->params, "secret", secret);
	return credential_draft_check_secret(entry, secret, err);
}

static void add_credential(struct call *call, bool key_is_sound)
{
	struct store *store = call->service->store;
	struct keyring_entry entry = {
		.name = xstrdup(field_text(call->params, "name")),
		.created_by = xstrdup(call_user(call)),
	};
	struct buf secret = SECRET_BUF;
	struct keyring keyring;
	struct error err;
	bool loaded = store_keyring_load(store, &keyring, &err);
	const struct keyring_entry *old = keyring_find(&keyring, entry.name);

	if (!loaded || !read_entry(call, old, &entry, &secret, &err)) {
		call_fail(call, &err);
	} else if (credential_draft_is_key(&entry) && !key_is_sound) {
		start_key_check(call, entry.kind, &secret);
	} else {
		json_t *reply = NULL;

		if (check_apart(store, &keyring, &entry, &secret, &err))
			reply = commit(call, old ? keyring_entry_to_json(old) : NULL, &entry,
			               &secret, &err);
		call_end(call, reply, &err);
	}
	buf_free(&secret);
	keyring_entry_clear(&entry);
	keyring_free(&keyring);
}

void handle_credential_add(struct call *call)
{
	add_credential(call, false);
}

static bool check_held(const struct keyring_entry *entry, const char *subject, struct error *err)
{
	if (strlist_has(&entry->granted, subject))
		return true;
	if (strlist_has(&entry->granted, EVERYONE))
		return failure(err, REASON_NOT_FOUND,
		               "%s is granted to everyone. Grant it to those who keep it, then run "
		               "`sandboxvm credential revoke %s '" EVERYONE "'`.",
		               entry->name, entry->name);
	return failure(err, REASON_NOT_FOUND,
	               "%s is not granted to %s. `sandboxvm credential list` says who has it.",
	               entry->name, clip(subject, 80));
}

static json_t *save_grant(const struct call *call, struct keyring_entry *entry, bool granting,
                          struct error *err)
{
	const char *subject = field_text(call->params, "subject");

	if (granting && !check_subject(subject, err))
		return NULL;
	if (!granting && !check_held(entry, subject, err))
		return NULL;

	json_t *old = keyring_entry_to_json(entry);
	struct strlist before = entry->granted;

	entry->granted = strlist_without(&before, subject);
	if (granting)
		strlist_add(&entry->granted, subject);
	strlist_free(&before);
	return commit(call, old, entry, NULL, err);
}

static json_t *change_grant(const struct call *call, bool granting, struct error *err)
{
	struct keyring keyring;
	struct keyring_entry *entry = named(call, &keyring, err);
	json_t *reply = entry ? save_grant(call, entry, granting, err) : NULL;

	keyring_free(&keyring);
	return reply;
}

json_t *answer_credential_grant(struct call *call, struct error *err)
{
	return change_grant(call, true, err);
}

json_t *answer_credential_revoke(struct call *call, struct error *err)
{
	return change_grant(call, false, err);
}

static json_t *delete_entry(const struct call *call, const struct keyring_entry *entry,
                            struct error *err)
{
	struct store *store = call->service->store;
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_keyring_delete(store, entry, err);
	if (ok)
		ok = store_audit_add(store, call_user(call), call->method, entry->name,
		                     keyring_entry_to_json(entry), NULL, err);
	if (!store_end(store, ok, err))
		return NULL;
	stop_runs(call->service->scheduler, entry, uses);
	control_rights_changed(call->service->control);
	return keyring_entry_to_json(entry);
}

json_t *answer_credential_delete(struct call *call, struct error *err)
{
	struct keyring keyring;
	const struct keyring_entry *entry = named(call, &keyring, err);
	json_t *reply = entry ? delete_entry(call, entry, err) : NULL;

	keyring_free(&keyring);
	return reply;
}
