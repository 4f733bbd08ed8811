#include "core/store/keyring.h"

#include <stdlib.h>

#include "core/store/state.h"

#define SECRET_FIELD "credential"
#define MEMBER(member) .name = #member, .offset = offsetof(struct keyring_entry, member)

static const struct field fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO | NOT_IN_JSON},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(kind), .type = FIELD_ENUM, ENUM_NAMES(keyring_kind_names)},
	{MEMBER(forge), .type = FIELD_TEXT},
	{MEMBER(app_id), .type = FIELD_TEXT},
	{MEMBER(key_id), .type = FIELD_TEXT},
	{MEMBER(client_id), .type = FIELD_TEXT},
	{MEMBER(tenant), .type = FIELD_TEXT},
	{MEMBER(subscription), .type = FIELD_TEXT},
	{MEMBER(organization), .type = FIELD_TEXT},
	{MEMBER(project), .type = FIELD_TEXT},
	{MEMBER(region), .type = FIELD_TEXT},
	{MEMBER(host), .type = FIELD_TEXT},
	{MEMBER(granted), .type = FIELD_LIST},
	{MEMBER(created_by), .type = FIELD_TEXT},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(updated_at), .type = FIELD_TIME},
};

static const struct table table = {"credentials", NULL, fields, ARRAY_LEN(fields)};

/* The kind is part of it, so that editing a row can't turn a write credential into another. */
static struct owner owner_of(const struct keyring_entry *entry, int64_t id)
{
	return vault_owner(keyring_kind_names[entry->kind], id);
}

bool store_keyring_load(struct store *store, struct keyring *keyring, struct error *err)
{
	sqlite3_stmt *query = record_query_all(&store->db, &table, "name");

	*keyring = (struct keyring){0};
	while (db_next(&store->db, query)) {
		keyring->items =
			xreallocarray(keyring->items, keyring->len + 1, sizeof(*keyring->items));
		keyring->items[keyring->len] = (struct keyring_entry){0};
		record_read(&table, query, &keyring->items[keyring->len++]);
	}
	return store_check_reads(store, err);
}

bool store_keyring_save(struct store *store, struct keyring_entry *entry, const struct buf *secret,
                        struct error *err)
{
	struct db *db = store_enter(store);
	int64_t id = record_write(db, &table, entry, entry->id == 0, 0);

	if (secret)
		vault_put(db, &store->master, owner_of(entry, id).text, SECRET_FIELD, secret);
	return store_leave_with_id(store, &entry->id, id, err);
}

bool store_keyring_delete(struct store *store, const struct keyring_entry *entry, struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM credentials WHERE id = ?", db_number(entry->id));
	vault_drop(db, owner_of(entry, entry->id).text);
	return store_leave(store, err);
}

bool store_keyring_unseal(struct store *store, const struct keyring_entry *entry,
                          struct buf *secret, struct error *err)
{
	bool found = vault_get(&store->db, &store->master, owner_of(entry, entry->id).text,
	                       SECRET_FIELD, secret);

	if (!store_check_reads(store, err))
		return false;
	if (!found)
		return failure(err, REASON_STORE_FAILED,
		               "The credential %s has no secret: the store was altered. Remove it, "
		               "add it again, and run `sandboxvm doctor`.",
		               entry->name);
	return true;
}

json_t *keyring_entry_to_json(const struct keyring_entry *entry)
{
	return record_to_json(&table, entry, false);
}

void keyring_entry_clear(struct keyring_entry *entry)
{
	record_clear(&table, entry);
}

void keyring_free(struct keyring *keyring)
{
	for (size_t i = 0; i < keyring->len; i++)
		keyring_entry_clear(&keyring->items[i]);
	free(keyring->items);
	*keyring = (struct keyring){0};
}
