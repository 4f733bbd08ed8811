#include "kinds/box/assets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/box_draft.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/recover.h"

struct box_asset *asset_draft(const struct task *task, enum asset_kind kind, const char *name,
                              const char *source)
{
	const struct box_group *group = task_group(task);
	struct rights rights = task_rights(task);
	struct box_asset *asset = xmalloc(sizeof(*asset));

	*asset = (struct box_asset){
		.group_id = group->id,
		.kind = kind,
		.name = xstrdup(name),
		.handle = engine_new_handle(group->token),
		.state = BOX_CREATING,
		.source = xstrdup(source),
		.by_admin = group_is_administered(task->sandboxes, &rights, group),
		.created_by = xstrdup(task->actor.user),
		.created_at = clock_wall_ms(),
	};
	return asset;
}

static bool has_room(const struct sandboxes *sandboxes, const struct box_group *group,
                     const struct box_asset *asset, struct error *err)
{
	const char *kind = asset_kind_names[asset->kind];
	const int64_t limits[] = {group->max_images, group->max_snapshots, group->max_volumes};
	int64_t count = 0, limit = limits[asset->kind];

	if (!name_check(kind, asset->name, err))
		return false;
	if (asset_named(sandboxes, group, asset->kind, asset->name))
		return failure(err, REASON_INVALID,
		               "The group %s has the %s %s already. Choose another name, or delete "
		               "that one.",
		               group->name, kind, asset->name);
	EACH_RECORD (const struct box_asset, other, sandboxes->assets)
		count += other->group_id == group->id && other->kind == asset->kind;
	if (!limit || count < limit)
		return true;
	return failure(err, REASON_QUOTA_EXCEEDED,
	               "Another %s would pass the quota of the group %s (--max-%ss %" PRId64
	               "). Delete one, or ask an administrator to raise it.",
	               kind, group->name, kind, limit);
}

/* A change to an asset is audited as, say, image.add. */
static bool save_as(const struct task *task, struct box_asset *asset, const char *verb,
                    struct error *err)
{
	char *action = xasprintf("%s.%s", asset_kind_names[asset->kind], verb);
	json_t *described = asset_to_json(task->sandboxes, asset);
	struct audit_note note = {task->actor.user, action, asset->id ? described : NULL,
	                          asset->id ? NULL : described};
	bool ok = asset_save(task->sandboxes, asset, &note, err);

	free(action);
	return ok;
}

bool asset_intend(struct task *task, struct box_asset *asset)
{
	struct error err;

	if (!has_room(task->sandboxes, task_group(task), asset, &err)) {
		box_record_free(TABLE_ASSETS, asset);
	} else if (save_as(task, asset, "add", &err)) {
		task->asset_id = asset->id;
		task->settle = asset_settle;
		return true;
	}
	task_refuse(task, &err);
	return false;
}

void asset_settle(struct task *task, const struct error *failed)
{
	struct box_asset *asset = task_asset(task);
	struct error err;

	if (failed) {
		if (asset)
			asset_drop(task->sandboxes, asset, NULL, &err);
		asker_answer(&task->asker, NULL, failed);
		return;
	}

	struct outcome_reply outcome = task_outcome(task);

	asset->bytes = outcome.bytes;
	asset->has_bash |= outcome.has_bash;
	asset->state = BOX_READY;
	if (asset_save(task->sandboxes, asset, NULL, &err)) {
		asker_answer(&task->asker, asset_to_json(task->sandboxes, asset), NULL);
		return;
	}
	asset->state = BOX_DELETING;
	box_timers_check_soon(task->sandboxes, task_group(task));
	asker_answer(&task->asker, NULL, &err);
}

static bool choose_mode(const struct task *task, struct box_asset *volume, const json_t *params,
                        struct error *err)
{
	struct rights rights = task_rights(task);

	volume->mode = field_bool(params, "exclusive") ? VOLUME_EXCLUSIVE : VOLUME_SHARED;
	volume->read_only = field_bool(params, "read_only");
	/* An administrator provides for the group, as with images. */
	volume->is_private = field_bool(params, "private") ||
	                     (!volume->by_admin && !field_bool(params, "shared"));
	if (field_bool(params, "private") && field_bool(params, "shared"))
		return failure(err, REASON_INVALID, "Give either --shared or --private.");
	if (!volume->source && volume->read_only)
		return failure(err, REASON_INVALID,
		               "--read-only is for a directory. Mount a volume as NAME:/PATH:ro.");
	if (!volume->source)
		return true;
	if (!volume->by_admin)
		return rights_refuse(&rights, PERM_ADMIN, "approving a directory of the VM", err);
	if (volume->mode == VOLUME_EXCLUSIVE)
		return failure(err, REASON_INVALID, "Give either --exclusive or --directory.");
	volume->mode = VOLUME_DIRECTORY;
	replace_string(&volume->handle, NULL);
	return draft_path_check("a directory of the VM", volume->source, err);
}

void volume_add(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *name = field_text(params, "name"), *directory = field_text(params, "directory");
	struct task *task =
		task_new(sandboxes, asker, &box_change_kind, "add the volume %s", clip(name, 63));
	const struct box_group *group = task_admit_group(task, field_text(params, "group"));

	if (!group)
		return;

	struct box_asset *volume = asset_draft(task, ASSET_VOLUME, name, directory);
	struct error err;

	if (!choose_mode(task, volume, params, &err)) {
		box_record_free(TABLE_ASSETS, volume);
		task_refuse(task, &err);
		return;
	}
	if (!asset_intend(task, volume))
		return;

	const struct engine *engine = group_engine(group);
	char *record = recover_record_of_asset(volume);

	if (directory)
		engine->check_directory(&task->script, group_for_engine(group), directory);
	else
		engine->add_volume(&task->script, group_for_engine(group), volume->handle, record);
	free(record);
	task_start(task);
}

static void settle_delete(struct task *task, const struct error *failed)
{
	struct box_asset *asset = task_asset(task);
	struct error err;

	if (failed) {
		if (asset)
			box_timers_check_soon(task->sandboxes, task_group(task));
		task_answer(task, failed);
		return;
	}

	json_t *result = asset_to_json(task->sandboxes, asset);

	set_text(result, "state", "deleted");
	if (!asset_drop(task->sandboxes, asset, NULL, &err))
		json_decrefp(&result);
	asker_answer(&task->asker, result, &err);
}

static bool may_delete(const struct task *task, const struct box_asset *asset, struct error *err)
{
	const char *kind = asset_kind_names[asset->kind];
	struct rights rights = task_rights(task);

	/* Otherwise a member could put their own in its place, under a name that others trust. */
	if (asset->by_admin && !group_is_administered(task->sandboxes, &rights, task_group(task)))
		return rights_refuse(&rights, PERM_ADMIN, "deleting what an administrator added",
		                     err);
	if (asset->tasks)
		return failure(err, REASON_BUSY, "The %s %s is being worked on. Try again shortly.",
		               kind, asset->name);
	EACH_RECORD (const struct box, box, task->sandboxes->boxes)
		if (box_uses(box, asset))
			return failure(err, REASON_BUSY,
			               "The %s %s is used by %s. Delete that sandbox first.", kind,
			               asset->name, box->name);
	return true;
}

static void delete_asset(struct sandboxes *sandboxes, const struct asker *asker,
                         enum asset_kind kind, const json_t *params)
{
	const char *name = field_text(params, "name");
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "delete the %s %s",
	                             asset_kind_names[kind], clip(name, 63));
	const struct box_group *group = task_admit_group(task, field_text(params, "group"));

	if (!group)
		return;

	struct error err;
	struct rights rights = task_rights(task);
	struct box_asset *asset = asset_find(sandboxes, &rights, group, kind, name, &err);

	if (!asset || !may_delete(task, asset, &err)) {
		task_refuse(task, &err);
		return;
	}

	enum box_state before = asset->state;

	asset->state = BOX_DELETING;
	if (!save_as(task, asset, "delete", &err)) {
		asset->state = before;
		task_refuse(task, &err);
		return;
	}
	task->asset_id = asset->id;
	task->settle = settle_delete;

	struct engine_things things = {0};

	if (asset->handle)
		strlist_add(kind == ASSET_VOLUME ? &things.volumes : &things.images, asset->handle);
	group_engine(group)->remove(&task->script, group_for_engine(group), &things);
	engine_things_free(&things);
	task_start(task);
}

void image_delete(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	delete_asset(sandboxes, asker, ASSET_IMAGE, params);
}

void snapshot_delete(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	delete_asset(sandboxes, asker, ASSET_SNAPSHOT, params);
}

void volume_delete(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	delete_asset(sandboxes, asker, ASSET_VOLUME, params);
}
