#include "kinds/box/sandboxes.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "core/approvals/approvals.h"
#include "core/scheduler/queue.h"
#include "core/store/keyring.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/describe.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/operation.h"

/* Activity reaches the store this seldom, so that a command costs no extra commit. */
enum {
	SAVE_ACTIVITY_MS = 60000
};

static void records_add(void *argument, void *record)
{
	struct records *records = argument;

	records->items = xreallocarray(records->items, records->len + 1, sizeof(record));
	records->items[records->len++] = record;
}

static void records_remove(struct records *records, const void *record)
{
	size_t at = 0;

	while (records->items[at] != record)
		at++;
	memmove(records->items + at, records->items + at + 1,
	        (--records->len - at) * sizeof(record));
}

static struct records *records_of(struct sandboxes *sandboxes, enum box_table table)
{
	if (table == TABLE_GROUPS)
		return &sandboxes->groups;
	return table == TABLE_BOXES ? &sandboxes->boxes : &sandboxes->assets;
}

void *record_with_id(const struct records *records, int64_t id)
{
	EACH_RECORD (int64_t, record, *records)
		if (*record == id)
			return record;
	return NULL;
}

/* Whoever asked for these was never told that they exist. */
static void give_up_unfinished(struct sandboxes *sandboxes)
{
	EACH_RECORD (struct box_group, group, sandboxes->groups)
		if (group->state == BOX_CREATING)
			group->state = BOX_DELETING;
	EACH_RECORD (struct box, box, sandboxes->boxes)
		if (box->state == BOX_CREATING)
			box->state = BOX_DELETING;
	EACH_RECORD (struct box_asset, asset, sandboxes->assets)
		if (asset->state == BOX_CREATING)
			asset->state = BOX_DELETING;
}

bool sandboxes_load(struct sandboxes *sandboxes, struct error *err)
{
	for (enum box_table table = TABLE_GROUPS; table <= TABLE_ASSETS; table++)
		if (!store_boxes_load(sandboxes->store, table, records_add,
		                      records_of(sandboxes, table), err))
			return false;
	EACH_RECORD (struct box, box, sandboxes->boxes) {
		box->group = record_with_id(&sandboxes->groups, box->group_id);
		box->saved_used_at = box->used_at;
		if (!box->group)
			return failure(err, REASON_STORE_FAILED,
			               "The store has a sandbox, %s, without a group. Restore a "
			               "backup with `sandboxvmd --restore FILE`.",
			               box->name);
	}
	EACH_RECORD (struct box_group, group, sandboxes->groups) {
		if (!group_engine(group))
			return failure(err, REASON_STORE_FAILED,
			               "The group %s needs an engine that this version lacks. "
			               "Install the version that made it.",
			               group->name);
		network_load_secrets(sandboxes, group);
	}
	give_up_unfinished(sandboxes);
	box_timers_start(sandboxes);
	return true;
}

void sandboxes_clear(struct sandboxes *sandboxes)
{
	struct error ignored;

	EACH_RECORD (struct box, box, sandboxes->boxes)
		if (box->used_at != box->saved_used_at)
			store_box_save(sandboxes->store, TABLE_BOXES, box, &ignored);
	for (enum box_table table = TABLE_GROUPS; table <= TABLE_ASSETS; table++) {
		struct records *records = records_of(sandboxes, table);

		EACH_RECORD (void, record, *records)
			box_record_free(table, record);
		free(records->items);
	}
	keyring_free(&sandboxes->keyring);
	if (sandboxes->timer)
		event_free(sandboxes->timer);
}

struct box_group *group_named(const struct sandboxes *sandboxes, const char *name)
{
	EACH_RECORD (struct box_group, group, sandboxes->groups)
		if (strcmp(group->name, name) == 0)
			return group;
	return NULL;
}

struct box *box_named(const struct sandboxes *sandboxes, const char *name)
{
	EACH_RECORD (struct box, box, sandboxes->boxes)
		if (strcmp(box->name, name) == 0)
			return box;
	return NULL;
}

struct box_asset *asset_named(const struct sandboxes *sandboxes, const struct box_group *group,
                              enum asset_kind kind, const char *name)
{
	EACH_RECORD (struct box_asset, asset, sandboxes->assets)
		if (asset->group_id == group->id && asset->kind == kind &&
		    strcmp(asset->name, name) == 0)
			return asset;
	return NULL;
}

const struct vm *group_vm(const struct sandboxes *sandboxes, const struct box_group *group)
{
	return registry_find(&sandboxes->inventory->registry, group->vm);
}

/* Ends the transaction that the caller began, with the note in it if all is ok. */
static bool commit(struct store *store, bool ok, const struct audit_note *note,
                   enum box_table table, const char *name, struct error *err)
{
	if (note && ok) {
		char *target =
			xasprintf("%s%s", table == TABLE_BOXES ? BOX_PREFIX : GROUP_PREFIX, name);

		ok = store_audit_add(store, note->user, note->action, target, note->old, note->new,
		                     err);
		free(target);
	} else if (note) {
		json_decref(note->old);
		json_decref(note->new);
	}
	return store_end(store, ok, err);
}

static bool save(struct sandboxes *sandboxes, enum box_table table, void *record, const char *name,
                 const struct audit_note *note, struct error *err)
{
	struct store *store = sandboxes->store;
	bool is_new = *(int64_t *)record == 0;
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_box_save(store, table, record, err);
	ok = commit(store, ok, note, table, name, err);
	if (is_new && ok)
		records_add(records_of(sandboxes, table), record);
	else if (is_new)
		box_record_free(table, record);
	box_timers_wake(sandboxes);
	return ok;
}

static const char *asset_group_name(const struct sandboxes *sandboxes,
                                    const struct box_asset *asset)
{
	const struct box_group *group = record_with_id(&sandboxes->groups, asset->group_id);

	return group->name;
}

bool group_save(struct sandboxes *sandboxes, struct box_group *group, const struct audit_note *note,
                struct error *err)
{
	return save(sandboxes, TABLE_GROUPS, group, group->name, note, err);
}

bool box_save(struct sandboxes *sandboxes, struct box *box, const struct audit_note *note,
              struct error *err)
{
	box->changed = ++sandboxes->clock;
	box->saved_used_at = box->used_at;
	if (!save(sandboxes, TABLE_BOXES, box, box->name, note, err))
		return false;
	sandboxes->box_changed(sandboxes->context, box, false);
	return true;
}

bool asset_save(struct sandboxes *sandboxes, struct box_asset *asset, const struct audit_note *note,
                struct error *err)
{
	asset->changed = ++sandboxes->clock;
	return save(sandboxes, TABLE_ASSETS, asset, asset_group_name(sandboxes, asset), note, err);
}

static bool is_inside(const struct job *job, const void *argument)
{
	const struct box *box = argument;

	return job->box_target_id == box->id && !order_is_box_operation(job->batch->order);
}

void box_stop_runs(struct sandboxes *sandboxes, const struct box *box, const struct error *why)
{
	queue_stop_matching(sandboxes->scheduler, is_inside, box, why);
}

static void forget(struct sandboxes *sandboxes, enum box_table table, void *record)
{
	records_remove(records_of(sandboxes, table), record);
	box_record_free(table, record);
}

static void forget_box(struct sandboxes *sandboxes, struct box *box)
{
	struct error why;

	records_remove(&sandboxes->boxes, box);
	error_set(&why, REASON_VM_NOT_FOUND, "Stopped because the sandbox %s is gone.", box->name);
	box_stop_runs(sandboxes, box, &why);
	sandboxes->box_changed(sandboxes->context, box, true);
	approvals_void_outdated(sandboxes->approvals);
	box_record_free(TABLE_BOXES, box);
}

static bool erase(struct store *store, enum box_table table, int64_t id, const char *name,
                  const struct audit_note *note, struct error *err)
{
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_box_delete(store, table, id, err);
	return commit(store, ok, note, table, name, err);
}

bool box_drop(struct sandboxes *sandboxes, struct box *box, const struct audit_note *note,
              struct error *err)
{
	if (!erase(sandboxes->store, TABLE_BOXES, box->id, box->name, note, err))
		return false;
	forget_box(sandboxes, box);
	return true;
}

bool asset_drop(struct sandboxes *sandboxes, struct box_asset *asset, const struct audit_note *note,
                struct error *err)
{
	if (!erase(sandboxes->store, TABLE_ASSETS, asset->id, asset_group_name(sandboxes, asset),
	           note, err))
		return false;
	forget(sandboxes, TABLE_ASSETS, asset);
	return true;
}

bool group_drop(struct sandboxes *sandboxes, struct box_group *group, const struct audit_note *note,
                struct error *err)
{
	if (!erase(sandboxes->store, TABLE_GROUPS, group->id, group->name, note, err))
		return false;
	for (size_t i = sandboxes->boxes.len; i--;) {
		struct box *box = sandboxes->boxes.items[i];

		if (box->group == group)
			forget_box(sandboxes, box);
	}
	for (size_t i = sandboxes->assets.len; i--;) {
		struct box_asset *asset = sandboxes->assets.items[i];

		if (asset->group_id == group->id)
			forget(sandboxes, TABLE_ASSETS, asset);
	}
	forget(sandboxes, TABLE_GROUPS, group);
	control_rights_changed(sandboxes->control);
	return true;
}

void box_set_running(struct sandboxes *sandboxes, struct box *box)
{
	struct error ignored;

	box->used_at = clock_wall_ms();
	box->state = BOX_READY;
	json_object_del(box->options, "has_work");
	box->suspended_at = box->retry_at = 0;
	box_save(sandboxes, box, NULL, &ignored);
}

void box_set_suspended(struct sandboxes *sandboxes, struct box *box, enum suspend_mode mode)
{
	struct error ignored;

	if (box->state != BOX_SUSPENDED)
		box->suspended_at = clock_wall_ms();
	box->state = BOX_SUSPENDED;
	box->suspend_mode = mode;
	box->awake = false;
	box->retry_at = 0;
	box_save(sandboxes, box, NULL, &ignored);
}

void box_touch(struct sandboxes *sandboxes, struct box *box)
{
	struct error ignored;

	box->used_at = clock_wall_ms();
	box->changed = ++sandboxes->clock;
	if (box->used_at - box->saved_used_at > SAVE_ACTIVITY_MS)
		box_save(sandboxes, box, NULL, &ignored);
}
