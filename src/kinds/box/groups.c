#include "kinds/box/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/policy/checks.h"
#include "kinds/box/access.h"
#include "kinds/box/box_draft.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/reconcile.h"

enum {
	MAX_QUOTA = 1000000,
	PROBE_SECONDS = 300,
};

#define NUMBER(member) #member, offsetof(struct box_group, member)

static const struct {
	const char *key;
	size_t offset;
	int64_t usual, max;
} numbers[] = {
	{NUMBER(max_boxes), 200, MAX_QUOTA},
	{NUMBER(max_cores), 0, MAX_QUOTA},
	{NUMBER(max_memory_gib), 0, MAX_QUOTA},
	{NUMBER(max_images), 50, MAX_QUOTA},
	{NUMBER(max_snapshots), 100, MAX_QUOTA},
	{NUMBER(max_volumes), 100, MAX_QUOTA},
	{NUMBER(idle_seconds), 30 * 60, MAX_TIMER_SECONDS},
	{NUMBER(delete_after_seconds), 0, MAX_TIMER_SECONDS},
};

static int64_t *number_in(struct box_group *group, size_t index)
{
	return (int64_t *)(void *)((char *)group + numbers[index].offset);
}

/* Changes only members that own nothing. */
static bool apply_settings(struct box_group *group, const json_t *params, struct error *err)
{
	const char *mode =
		field_text_or(params, "suspend_mode", suspend_mode_names[group->suspend_mode]);

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (!draft_number(params, numbers[i].key, numbers[i].max, number_in(group, i), err))
			return false;
	if (strcmp(mode, "disk") != 0 && strcmp(mode, "memory") != 0)
		return failure(err, REASON_INVALID, "The mode is disk or memory, not %s.",
		               clip(mode, 40));
	group->suspend_mode = strcmp(mode, "disk") == 0 ? SUSPEND_DISK : SUSPEND_MEMORY;
	return true;
}

struct box_group *group_admit_admin(struct sandboxes *sandboxes, const struct asker *asker,
                                    const char *name)
{
	struct rights rights = accounts_rights(sandboxes->inventory, asker->actor);
	struct error err;
	struct box_group *group = group_find(sandboxes, &rights, name, &err);

	if (group && group_is_administered(sandboxes, &rights, group))
		return group;
	if (group)
		rights_refuse(&rights, PERM_ADMIN, group->name, &err);
	asker_answer(asker, NULL, &err);
	return NULL;
}

static void start_probe(struct task *task, struct box_group *group,
                        void (*settle)(struct task *, const struct error *))
{
	group->checking = true;
	group_engine(group)->probe(&task->script, group_for_engine(group));
	task->order->timeout_seconds = PROBE_SECONDS;
	task->settle = settle;
	task_start(task);
}

static void take_findings(const struct task *task, struct box_group *group)
{
	struct probe_reply probe = reply_probe(buf_str(&task->printed));

	json_decref(group->enforces);
	group->enforces = json_object();
	for (size_t i = 0; i < ABILITY_COUNT; i++)
		set_bool(group->enforces, ability_names[i], probe.can[i]);
	network_take_probe(group, &probe);
	set_bool(group->options, "gvisor", probe.uses_gvisor);
	group->needs_ulimits = probe.needs_ulimits;
	replace_string(&group->engine, probe.description);
	if (!group->runtime)
		group->runtime = xstrdup(probe.runtime);
	probe_reply_free(&probe);
}

static bool record_added(const struct task *task, struct box_group *group, struct error *err)
{
	take_findings(task, group);
	group->state = BOX_READY;

	struct audit_note note = {task->actor.user, "group.add", NULL,
	                          group_to_json(task->sandboxes, group)};

	return group_save(task->sandboxes, group, &note, err);
}

static void settle_add(struct task *task, const struct error *failed)
{
	struct sandboxes *sandboxes = task->sandboxes;
	struct box_group *group = task_group(task);
	struct error unsaved, ignored;

	if (!group) {
		task_answer(task, failed);
		return;
	}
	group->checking = false;
	if (!failed && !record_added(task, group, &unsaved))
		failed = &unsaved;
	if (failed) {
		group->state = BOX_DELETING;
		group_drop(sandboxes, group, NULL, &ignored);
		task_answer(task, failed);
		return;
	}
	control_rights_changed(sandboxes->control);
	asker_answer(&task->asker, group_to_json(sandboxes, group), NULL);
}

static bool complete_new(struct sandboxes *sandboxes, const struct actor *actor,
                         struct box_group *group, const json_t *params, struct error *err)
{
	const struct registry *registry = &sandboxes->inventory->registry;
	struct rights rights = accounts_rights(sandboxes->inventory, actor);

	if (!name_check("group name", group->name, err))
		return false;
	if (!name_check("VM name", group->vm, err))
		return false;
	if (group->runtime && !name_check("runtime", group->runtime, err))
		return false;
	if (!group_vm(sandboxes, group))
		return refuse_no_such_vm(group->vm, registry_nearest(registry, &rights, group->vm),
		                         err);
	if (!group_is_administered(sandboxes, &rights, group))
		return rights_refuse(&rights, PERM_ADMIN, group->vm, err);
	if (group_named(sandboxes, group->name))
		return failure(err, REASON_INVALID,
		               "There is a group %s already. Choose another name, or change that "
		               "one with `sandboxvm group edit`.",
		               group->name);
	return apply_settings(group, params, err);
}

void group_add(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct box_group *group = xmalloc(sizeof(*group));
	struct error err;

	*group = (struct box_group){
		.name = xstrdup(field_text(params, "name")),
		.vm = xstrdup(field_text(params, "vm")),
		.runtime = xstrdup(field_text(params, "runtime")),
		.token = random_hex(6),
		.state = BOX_CREATING,
		.enforces = json_object(),
		.options = json_object(),
		.created_by = xstrdup(asker->actor->user),
		.created_at = clock_wall_ms(),
	};
	set_text(group->options, "engine", engine_named(NULL)->name);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		*number_in(group, i) = numbers[i].usual;
	if (!complete_new(sandboxes, asker->actor, group, params, &err)) {
		box_record_free(TABLE_GROUPS, group);
	} else if (group_save(sandboxes, group, NULL, &err)) {
		struct task *task = task_new(sandboxes, asker, &box_change_kind, "probe %s",
		                             group_engine(group)->title);

		task->group_id = group->id;
		start_probe(task, group, settle_add);
		return;
	}
	asker_answer(asker, NULL, &err);
}

void group_edit(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "name"));
	struct error err;

	if (!group)
		return;

	struct box_group before = *group;
	bool ok = apply_settings(group, params, &err);

	if (ok)
		ok = group_save(sandboxes, group,
		                &(struct audit_note){asker->actor->user, "group.edit",
		                                     box_record_to_json(TABLE_GROUPS, &before),
		                                     box_record_to_json(TABLE_GROUPS, group)},
		                &err);
	if (!ok)
		*group = before;
	asker_answer(asker, ok ? group_to_json(sandboxes, group) : NULL, &err);
}

static json_t *set_member(struct sandboxes *sandboxes, const char *user, struct box_group *group,
                          const char *subject, bool is_member, struct error *err)
{
	struct strlist before = group->members;
	json_t *described = json_pack("{ss}", "subject", subject);
	struct audit_note note = {user, is_member ? "group.grant" : "group.revoke",
	                          is_member ? NULL : described, is_member ? described : NULL};

	group->members = strlist_without(&before, subject);
	if (is_member)
		strlist_add(&group->members, subject);
	strlist_sort(&group->members);
	if (!group_save(sandboxes, group, &note, err)) {
		strlist_free(&group->members);
		group->members = before;
		return NULL;
	}
	strlist_free(&before);
	control_rights_changed(sandboxes->control);
	return group_to_json(sandboxes, group);
}

void group_grant(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *subject = field_text(params, "subject");
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "name"));
	json_t *result = NULL;
	struct error err;

	if (!group)
		return;
	if (subject_check(subject, &err))
		result = set_member(sandboxes, asker->actor->user, group, subject, true, &err);
	asker_answer(asker, result, &err);
}

void group_revoke(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *subject = field_text(params, "subject");
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "name"));
	json_t *result = NULL;
	struct error err;

	if (!group)
		return;
	if (strlist_has(&group->members, subject))
		result = set_member(sandboxes, asker->actor->user, group, subject, false, &err);
	else
		error_set(&err, REASON_NOT_FOUND,
		          "%s has no grant on %s. `sandboxvm group show %s` lists them.",
		          clip(subject, 80), group->name, group->name);
	asker_answer(asker, result, &err);
}

static void settle_check(struct task *task, const struct error *failed)
{
	struct box_group *group = task_group(task);
	struct error unsaved;

	if (group)
		group->checking = false;
	if (group && !failed) {
		take_findings(task, group);
		if (!group_save(task->sandboxes, group, NULL, &unsaved))
			failed = &unsaved;
	}
	if (failed)
		asker_answer(&task->asker, NULL, failed);
	else
		reconcile(task->sandboxes, &task->asker, group);
}

void group_check(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "name"));

	if (!group)
		return;
	/* A check takes seconds, and often begins with the service, so it is waited for. */
	if (group->checking) {
		task_postpone(sandboxes, asker, params, group_check);
		return;
	}

	struct task *task = task_new(sandboxes, asker, &box_change_kind, "probe %s",
	                             group_engine(group)->title);

	if (task_admit_group(task, group->name))
		start_probe(task, group, settle_check);
}

static bool may_delete(const struct sandboxes *sandboxes, const struct box_group *group,
                       const json_t *params, struct error *err)
{
	size_t boxes = 0, assets = 0;

	if (group->tasks)
		return failure(
			err, REASON_BUSY,
			"An operation is under way in the group %s. Try again when it is over.",
			group->name);
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		boxes += box->group == group;
	EACH_RECORD (const struct box_asset, asset, sandboxes->assets)
		assets += asset->group_id == group->id;
	if ((!boxes && !assets) || field_bool(params, "force") || group->state == BOX_DELETING)
		return true;
	return failure(err, REASON_INVALID,
	               "The group %s is not empty (sandboxes: %zu; images, snapshots and volumes: "
	               "%zu). --force deletes them with it.",
	               group->name, boxes, assets);
}

static void start_delete(struct task *task, struct box_group *group, bool force)
{
	struct sandboxes *sandboxes = task->sandboxes;
	struct audit_note note = {task->actor.user, "group.delete", group_to_json(sandboxes, group),
	                          NULL};
	enum box_state before = group->state;
	struct error err;

	if (force || before != BOX_DELETING)
		set_bool(group->options, ONLY_IF_EMPTY, !force);
	group->state = BOX_DELETING;
	if (!group_save(sandboxes, group, &note, &err)) {
		group->state = before;
		task_refuse(task, &err);
		return;
	}
	error_set(&err, REASON_CANCELLED, "Stopped because %s deleted the group.",
	          task->actor.user);
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group)
			box_stop_runs(sandboxes, box, &err);
	reconcile(sandboxes, &task->asker, group);
	task_free(task);
}

static void forget(struct sandboxes *sandboxes, const struct asker *asker, struct box_group *group)
{
	json_t *result = group_to_json(sandboxes, group);
	struct audit_note note = {asker->actor->user, "group.forget", json_deep_copy(result), NULL};
	struct error err;

	if (!group_drop(sandboxes, group, &note, &err))
		json_decrefp(&result);
	asker_answer(asker, result, &err);
}

void group_delete(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "name"));
	struct error err;

	if (!group)
		return;
	if (field_bool(params, "forget")) {
		forget(sandboxes, asker, group);
		return;
	}
	if (group->checking) {
		task_postpone(sandboxes, asker, params, group_delete);
		return;
	}
	if (!may_delete(sandboxes, group, params, &err)) {
		asker_answer(asker, NULL, &err);
		return;
	}

	struct task *task = task_new(sandboxes, asker, &box_change_kind, "delete the group");

	if (task_admit(task, group))
		start_delete(task, group, field_bool(params, "force"));
}
