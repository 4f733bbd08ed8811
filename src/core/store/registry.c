/* The present state: VMs, cloud scopes, their secrets, grants, settings and stopped chats. */
#include "core/store/state.h"

#include "base/json.h"

#define MEMBER(member) .name = #member, .offset = offsetof(struct vm, member)

static const struct field vm_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(revision), .type = FIELD_INT64},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(host), .type = FIELD_TEXT},
	{MEMBER(port), .type = FIELD_INT},
	{MEMBER(user), .type = FIELD_TEXT},
	{MEMBER(via), .type = FIELD_TEXT},
	{MEMBER(tags), .type = FIELD_LIST},
	{MEMBER(auth), .type = FIELD_ENUM, ENUM_NAMES(vm_auth_names)},
	{MEMBER(public_key), .type = FIELD_TEXT},
	{MEMBER(has_certificate), .type = FIELD_BOOL},
	{MEMBER(has_sudo_password), .type = FIELD_BOOL},
	{MEMBER(strict), .type = FIELD_BOOL},
	{MEMBER(strict_off_until), .type = FIELD_TIME},
	{MEMBER(allow_sudo), .type = FIELD_BOOL},
	{MEMBER(policy), .type = FIELD_ENUM, ENUM_NAMES(vm_policy_names)},
	{MEMBER(approvers), .type = FIELD_INT},
	{MEMBER(disabled), .type = FIELD_BOOL},
	{MEMBER(spare_shells), .type = FIELD_BOOL},
	{MEMBER(fingerprint), .type = FIELD_TEXT},
	{MEMBER(host_key_type), .type = FIELD_TEXT},
	{MEMBER(was_pinned), .type = FIELD_BOOL},
	{MEMBER(facts), .type = FIELD_JSON},
	{MEMBER(health), .type = FIELD_ENUM, ENUM_NAMES(vm_health_names)},
	{MEMBER(last_error), .type = FIELD_TEXT},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(updated_at), .type = FIELD_TIME},
	{MEMBER(tested_at), .type = FIELD_TIME},
};

#undef MEMBER
#define MEMBER(member) .name = #member, .offset = offsetof(struct grant, member)

static const struct field grant_fields[] = {
	{MEMBER(subject), .type = FIELD_TEXT},
	{MEMBER(role), .type = FIELD_ENUM, ENUM_NAMES(role_names)},
	{MEMBER(tags), .type = FIELD_LIST},
	{MEMBER(policy), .type = FIELD_ENUM, ENUM_NAMES(vm_policy_names)},
	{MEMBER(read_only), .type = FIELD_BOOL},
};

#undef MEMBER
#define MEMBER(member) .name = #member, .offset = offsetof(struct scope, member)

static const struct field scope_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(tenant), .type = FIELD_TEXT},
	{MEMBER(subscription), .type = FIELD_TEXT},
	{MEMBER(resource_group), .type = FIELD_TEXT},
	{MEMBER(client_id), .type = FIELD_TEXT},
	{MEMBER(helper), .type = FIELD_TEXT},
	{MEMBER(granted), .type = FIELD_LIST},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(updated_at), .type = FIELD_TIME},
};

static const struct table scope_table = {"scopes", NULL, scope_fields, ARRAY_LEN(scope_fields)};
static const struct table vm_table = {"vms", NULL, vm_fields, ARRAY_LEN(vm_fields)};
static const struct table grant_table = {"grants", NULL, grant_fields, ARRAY_LEN(grant_fields)};

bool store_vms_load(struct store *store, void (*take)(void *context, struct vm *vm), void *context,
                    struct error *err)
{
	sqlite3_stmt *query = record_query_all(&store->db, &vm_table, "rowid");

	while (db_next(&store->db, query)) {
		struct vm *vm = vm_new("");

		record_read(&vm_table, query, vm);
		take(context, vm);
	}
	return store_check_reads(store, err);
}

bool store_vm_save(struct store *store, struct vm *vm, struct error *err)
{
	int64_t id = record_write(store_enter(store), &vm_table, vm, vm->id == 0, 0);

	return store_leave_with_id(store, &vm->id, id, err);
}

bool store_vm_delete(struct store *store, int64_t vm_id, struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM vms WHERE id = ?", db_number(vm_id));
	vault_drop(db, vault_owner("vm", vm_id).text);
	return store_leave(store, err);
}

bool store_credential_save(struct store *store, int64_t vm_id, const struct credential *credential,
                           struct error *err)
{
	struct db *db = store_enter(store);
	struct owner owner = vault_owner("vm", vm_id);

	vault_drop(db, owner.text);
	for (size_t i = 0; i < SECRET_COUNT; i++)
		if (credential->secrets[i].len)
			vault_put(db, &store->master, owner.text, secret_names[i],
			          &credential->secrets[i]);
	return store_leave(store, err);
}

bool store_credential_load(struct store *store, int64_t vm_id, struct credential *credential,
                           struct error *err)
{
	struct owner owner = vault_owner("vm", vm_id);

	credential_wipe(credential);
	for (size_t i = 0; i < SECRET_COUNT; i++)
		vault_get(&store->db, &store->master, owner.text, secret_names[i],
		          &credential->secrets[i]);
	if (store_check_reads(store, err))
		return true;
	credential_wipe(credential);
	return false;
}

bool store_scopes_load(struct store *store, struct scopes *scopes, struct error *err)
{
	sqlite3_stmt *query = record_query_all(&store->db, &scope_table, "rowid");

	while (db_next(&store->db, query)) {
		struct scope *scope = scope_new("");

		record_read(&scope_table, query, scope);
		scopes_put(scopes, scope);
	}
	return store_check_reads(store, err);
}

bool store_scope_save(struct store *store, struct scope *scope, const struct buf *secret,
                      struct error *err)
{
	struct db *db = store_enter(store);
	int64_t id = record_write(db, &scope_table, scope, scope->id == 0, 0);

	if (secret)
		vault_drop(db, vault_owner("scope", id).text);
	if (secret && secret->len)
		vault_put(db, &store->master, vault_owner("scope", id).text, "client_secret",
		          secret);
	return store_leave_with_id(store, &scope->id, id, err);
}

bool store_scope_delete(struct store *store, int64_t scope_id, struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM scopes WHERE id = ?", db_number(scope_id));
	vault_drop(db, vault_owner("scope", scope_id).text);
	return store_leave(store, err);
}

bool store_scope_secret_load(struct store *store, int64_t scope_id, struct buf *secret,
                             struct error *err)
{
	vault_get(&store->db, &store->master, vault_owner("scope", scope_id).text, "client_secret",
	          secret);
	return store_check_reads(store, err);
}

bool store_grants_load(struct store *store, struct grants *grants, struct error *err)
{
	sqlite3_stmt *query = record_query_all(&store->db, &grant_table, "rowid");

	while (db_next(&store->db, query)) {
		struct grant grant = {0};

		record_read(&grant_table, query, &grant);
		grants_put(grants, &grant);
	}
	return store_check_reads(store, err);
}

bool store_grant_save(struct store *store, const struct grant *grant, struct error *err)
{
	struct db *db = store_enter(store);

	store_grant_delete(store, grant, err);
	record_write(db, &grant_table, grant, true, 0);
	return store_leave(store, err);
}

bool store_grant_delete(struct store *store, const struct grant *grant, struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM grants WHERE CAST(subject AS TEXT) = ? AND role = ?",
	       db_text(grant->subject), db_text(role_names[grant->role]));
	return store_leave(store, err);
}

static json_t *loaded(struct store *store, json_t *result, struct error *err)
{
	if (store_check_reads(store, err))
		return result;
	json_decref(result);
	return NULL;
}

json_t *store_settings_load(struct store *store, struct error *err)
{
	sqlite3_stmt *query = db_query(&store->db, "SELECT name, value FROM settings");
	json_t *settings = json_object();

	while (db_next(&store->db, query))
		set_text(settings, db_column_text(query, 0), db_column_text(query, 1));
	return loaded(store, settings, err);
}

bool store_setting_save(struct store *store, const char *name, const char *value, struct error *err)
{
	struct db *db = store_enter(store);

	if (value)
		db_run(db, "REPLACE INTO settings (name, value) VALUES (?, ?)", db_text(name),
		       db_text(value));
	else
		db_run(db, "DELETE FROM settings WHERE name = ?", db_text(name));
	return store_leave(store, err);
}

json_t *store_stopped_chats_load(struct store *store, struct error *err)
{
	sqlite3_stmt *query = db_query(&store->db, "SELECT chat, user FROM stopped_chats");
	json_t *chats = json_array();

	while (db_next(&store->db, query)) {
		json_t *chat = json_object();

		set_text(chat, "chat", db_column_text(query, 0));
		set_text(chat, "user", (const char *)sqlite3_column_text(query, 1));
		json_array_append_new(chats, chat);
	}
	return loaded(store, chats, err);
}

bool store_chat_set_stopped(struct store *store, const char *chat, const char *user, bool stopped,
                            struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM stopped_chats WHERE chat = ? AND user IS ?", db_text(chat),
	       db_text(user));
	if (stopped)
		db_run(db, "INSERT INTO stopped_chats (chat, user) VALUES (?, ?)", db_text(chat),
		       db_text(user));
	return store_leave(store, err);
}
