#include "core/store/sandboxes.h"

#include <stdlib.h>

#include "base/json.h"
#include "core/store/state.h"

const char *const box_state_names[4] = {"creating", "ready", "suspended", "deleting"};
const char *const suspend_mode_names[3] = {"disk", "memory", "frozen"};
const char *const asset_kind_names[ASSET_KIND_COUNT] = {"image", "snapshot", "volume"};
const char *const volume_mode_names[3] = {"shared", "exclusive", "directory"};

#define MEMBER(member) .name = #member, .offset = offsetof(struct box_group, member)

static const struct field group_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO | NOT_IN_JSON},
	{MEMBER(revision), .type = FIELD_INT64, .flags = NOT_IN_JSON},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(vm), .type = FIELD_TEXT},
	{MEMBER(token), .type = FIELD_TEXT, .flags = NOT_IN_JSON},
	{MEMBER(state), .type = FIELD_ENUM, ENUM_NAMES(box_state_names)},
	{MEMBER(members), .type = FIELD_LIST},
	{MEMBER(runtime), .type = FIELD_TEXT},
	{MEMBER(needs_ulimits), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(enforces), .type = FIELD_JSON},
	{MEMBER(engine), .type = FIELD_TEXT},
	{MEMBER(max_boxes), .type = FIELD_INT64},
	{MEMBER(max_cores), .type = FIELD_INT64},
	{MEMBER(max_memory_gib), .type = FIELD_INT64},
	{MEMBER(max_images), .type = FIELD_INT64},
	{MEMBER(max_snapshots), .type = FIELD_INT64},
	{MEMBER(max_volumes), .type = FIELD_INT64},
	{MEMBER(idle_seconds), .type = FIELD_INT64},
	{MEMBER(delete_after_seconds), .type = FIELD_INT64},
	{MEMBER(suspend_mode), .type = FIELD_ENUM, ENUM_NAMES(suspend_mode_names)},
	{MEMBER(private_network), .type = FIELD_BOOL},
	{MEMBER(registries), .type = FIELD_LIST},
	{MEMBER(options), .type = FIELD_JSON, .flags = NOT_IN_JSON},
	{MEMBER(created_by), .type = FIELD_TEXT},
	{MEMBER(created_at), .type = FIELD_TIME},
};

#undef MEMBER
#define MEMBER(member) .name = #member, .offset = offsetof(struct box, member)

static const struct field box_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO | NOT_IN_JSON},
	{MEMBER(group_id), .type = FIELD_INT64, .flags = NOT_IN_JSON},
	{MEMBER(revision), .type = FIELD_INT64, .flags = NOT_IN_JSON},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(handle), .type = FIELD_TEXT, .flags = NOT_IN_JSON},
	{MEMBER(state), .type = FIELD_ENUM, ENUM_NAMES(box_state_names)},
	{MEMBER(suspend_mode), .type = FIELD_ENUM, ENUM_NAMES(suspend_mode_names)},
	{MEMBER(tier), .type = FIELD_TEXT},
	{MEMBER(image), .type = FIELD_TEXT},
	{MEMBER(snapshot), .type = FIELD_TEXT},
	{MEMBER(has_bash), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(admin_image), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(mounts), .type = FIELD_JSON},
	{MEMBER(created_by), .type = FIELD_TEXT},
	{MEMBER(idle_seconds), .type = FIELD_INT64},
	{MEMBER(delete_after_seconds), .type = FIELD_INT64},
	{MEMBER(options), .type = FIELD_JSON, .flags = NOT_IN_JSON},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(used_at), .type = FIELD_TIME},
	{MEMBER(suspended_at), .type = FIELD_TIME},
	{MEMBER(is_private), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
};

#undef MEMBER
#define MEMBER(member) .name = #member, .offset = offsetof(struct box_asset, member)

static const struct field asset_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO | NOT_IN_JSON},
	{MEMBER(group_id), .type = FIELD_INT64, .flags = NOT_IN_JSON},
	{MEMBER(kind), .type = FIELD_ENUM, ENUM_NAMES(asset_kind_names)},
	{MEMBER(name), .type = FIELD_TEXT},
	{MEMBER(handle), .type = FIELD_TEXT, .flags = NOT_IN_JSON},
	{MEMBER(state), .type = FIELD_ENUM, ENUM_NAMES(box_state_names)},
	{MEMBER(source), .type = FIELD_TEXT},
	{MEMBER(bytes), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(has_bash), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(by_admin), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(mode), .type = FIELD_ENUM, ENUM_NAMES(volume_mode_names), .flags = NOT_IN_JSON},
	{MEMBER(read_only), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(is_private), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(created_by), .type = FIELD_TEXT},
	{MEMBER(created_at), .type = FIELD_TIME},
};

static const struct {
	struct table table;
	size_t size;
} tables[] = {
	[TABLE_GROUPS] = {{"box_groups", NULL, group_fields, ARRAY_LEN(group_fields)},
                          sizeof(struct box_group)},
	[TABLE_BOXES] = {{"boxes", NULL, box_fields, ARRAY_LEN(box_fields)}, sizeof(struct box)},
	[TABLE_ASSETS] = {{"box_assets", NULL, asset_fields, ARRAY_LEN(asset_fields)},
                          sizeof(struct box_asset)},
};

bool store_boxes_load(struct store *store, enum box_table table,
                      void (*take)(void *context, void *record), void *context, struct error *err)
{
	sqlite3_stmt *query = record_query_all(&store->db, &tables[table].table, "id");

	while (db_next(&store->db, query)) {
		void *record = xcalloc(1, tables[table].size);

		record_read(&tables[table].table, query, record);
		take(context, record);
	}
	return store_check_reads(store, err);
}

bool store_box_save(struct store *store, enum box_table table, void *record, struct error *err)
{
	int64_t *id = record; /* the first member of each */
	int64_t number =
		record_write(store_enter(store), &tables[table].table, record, *id == 0, 0);

	return store_leave_with_id(store, id, number, err);
}

bool store_box_delete(struct store *store, enum box_table table, int64_t id, struct error *err)
{
	struct db *db = store_enter(store);

	db_scriptf(db, "DELETE FROM %s WHERE id = %lld", tables[table].table.name, (long long)id);
	if (table == TABLE_GROUPS) {
		db_run(db, "DELETE FROM boxes WHERE group_id = ?", db_number(id));
		db_run(db, "DELETE FROM box_assets WHERE group_id = ?", db_number(id));
		vault_drop(db, vault_owner("group", id).text);
	}
	return store_leave(store, err);
}

json_t *box_record_to_json(enum box_table table, const void *record)
{
	return record_to_json(&tables[table].table, record, false);
}

void box_record_free(enum box_table table, void *record)
{
	if (!record)
		return;
	if (table == TABLE_GROUPS)
		buf_free(&((struct box_group *)record)->egress_secrets);
	record_clear(&tables[table].table, record);
	free(record);
}

bool store_workspace_is_successor(struct store *store, const struct box *workspace)
{
	const json_t *owner = json_object_get(workspace->options, "workspace");
	struct error unreadable;
	bool found = db_get(&store->db,
	                    "SELECT 1 FROM chat_workspaces "
	                    "WHERE user = ? AND on_behalf_of = ? AND chat = ? AND name != ?",
	                    db_text(field_text(owner, "user")),
	                    db_text(field_text_or(owner, "on_behalf_of", "")),
	                    db_text(field_text(owner, "chat")), db_text(workspace->name));

	return store_check_reads(store, &unreadable) && found;
}

bool store_workspace_note_use(struct store *store, const struct box *workspace, struct error *err)
{
	const json_t *owner = json_object_get(workspace->options, "workspace");
	struct db *db = store_enter(store);

	db_run(db, "INSERT OR REPLACE INTO chat_workspaces VALUES (?, ?, ?, ?)",
	       db_text(field_text(owner, "user")),
	       db_text(field_text_or(owner, "on_behalf_of", "")),
	       db_text(field_text(owner, "chat")), db_text(workspace->name));
	return store_leave(store, err);
}

bool store_group_secret_save(struct store *store, int64_t group_id, const char *name,
                             const struct buf *secret, struct error *err)
{
	struct db *db = store_enter(store);
	struct owner owner = vault_owner("group", group_id);

	db_run(db, "DELETE FROM secrets WHERE owner = ? AND field = ?", db_text(owner.text),
	       db_text(name));
	if (secret)
		vault_put(db, &store->master, owner.text, name, secret);
	return store_leave(store, err);
}

bool store_group_secret_load(struct store *store, int64_t group_id, const char *name,
                             struct buf *secret, struct error *err)
{
	vault_get(&store->db, &store->master, vault_owner("group", group_id).text, name, secret);
	return store_check_reads(store, err);
}
