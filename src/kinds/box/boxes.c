#include "kinds/box/boxes.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/scheduler/job.h"
#include "core/scheduler/queue.h"
#include "kinds/box/access.h"
#include "kinds/box/assets.h"
#include "kinds/box/box_draft.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/halt.h"
#include "kinds/box/owner.h"
#include "kinds/box/recover.h"
#include "protocol/tiers.h"

enum {
	FIRST_CHECK_MS = 3600 * 1000,
	MAX_PROCESSES = 2048,
};

static const char furnish_text[] =
#include "remote/box/furnish.sh.inc"
	;

static void answer_with_box(const struct task *task, const struct error *failed)
{
	asker_answer(&task->asker, failed ? NULL : box_to_json(task->sandboxes, task_box(task)),
	             failed);
}

static void note_awake(struct box *box)
{
	box->awake = true;
	if (!box->group->check_at)
		box->group->check_at = clock_wall_ms() + FIRST_CHECK_MS;
}

static void settle_create(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);
	struct error unsaved, ignored;

	if (!failed) {
		box->state = BOX_READY;
		box->used_at = clock_wall_ms();
		note_awake(box);
		if (!box_save(task->sandboxes, box, NULL, &unsaved)) {
			box->state = BOX_DELETING;
			box_timers_check_soon(task->sandboxes, box->group);
			failed = &unsaved;
		}
	} else if (box) {
		/* If a container was made, a check removes it: see reconcile_abandon. */
		box_drop(task->sandboxes, box,
		         &(struct audit_note){task->actor.user, "box.abandon", NULL, NULL},
		         &ignored);
	}
	answer_with_box(task, failed);
}

/* The caller frees the array. */
static struct engine_mount *describe_mounts(const struct sandboxes *sandboxes,
                                            const struct box *box)
{
	struct engine_mount *mounts = xcalloc(json_array_size(box->mounts) + 1, sizeof(*mounts));
	const json_t *mount;
	size_t i;

	json_array_foreach (box->mounts, i, mount) {
		const struct box_asset *volume = asset_named(sandboxes, box->group, ASSET_VOLUME,
		                                             field_text(mount, "volume"));

		mounts[i] = (struct engine_mount){.volume = volume->handle,
		                                  .directory = volume->source,
		                                  .path = field_text(mount, "path"),
		                                  .read_only = field_bool(mount, "read_only")};
	}
	return mounts;
}

static void write_creation(struct task *task, const struct box *box, const struct box_asset *origin)
{
	const struct tier *tier = tier_named(box->tier);
	struct engine_mount *mounts = describe_mounts(task->sandboxes, box);
	char *record = recover_record_of_box(box);
	struct engine_new_box new = {.hostname = box->name,
	                             .image = origin->handle,
	                             .record = record,
	                             .millicores = tier->millicores,
	                             .memory_mib = tier->memory_mib,
	                             .processes = MAX_PROCESSES,
	                             .disk_gib = tier->disk_gib,
	                             .mounts = mounts,
	                             .mount_count = json_array_size(box->mounts)};

	task_engine(task)->create(&task->script, box_for_engine(box), &new);
	if (box_owner(box))
		script_call(&task->script, "box_exec", "", "/", "", "/bin/sh", "-c", furnish_text,
		            "sh", WORKSPACE_USER, WORKSPACE_ROOT, WORKSPACE_HOME, WORKSPACE_EXPORTS,
		            NULL);
	free(record);
	free(mounts);
}

void box_create(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const struct run_kind *kind =
		field_given(params, "workspace") ? &workspace_change_kind : &box_change_kind;
	struct task *task = task_new(sandboxes, asker, kind, "create the sandbox %s",
	                             clip(field_text(params, "name"), 63));
	struct box_group *group = task_admit_group(task, field_text(params, "group"));

	if (!group)
		return;

	struct rights rights = task_rights(task);
	const struct box_asset *origin;
	struct error err;
	struct box *box = box_draft(sandboxes, &rights, group, params, &origin, &err);

	if (!box) {
		task_refuse(task, &err);
		return;
	}

	struct audit_note note = {task->actor.user, "box.create", NULL,
	                          box_to_json(sandboxes, box)};

	if (!box_save(sandboxes, box, &note, &err)) {
		task_refuse(task, &err);
		return;
	}
	task->box_id = box->id;
	write_creation(task, box, origin);
	task->settle = settle_create;
	task_start(task);
}

static bool is_settled(const struct box *box, struct error *err)
{
	if (box->state == BOX_READY || box->state == BOX_SUSPENDED)
		return true;
	return failure(err, REASON_BUSY,
	               "The sandbox %s is being %s. `sandboxvm box list` shows when that is done.",
	               box->name, box->state == BOX_CREATING ? "created" : "deleted");
}

/* Admits an operation on a sandbox that exists. */
static struct box *begin(struct task *task, const char *name)
{
	struct box *box = task_admit_box(task, name);
	struct error err;

	if (!box)
		return NULL;
	if (!is_settled(box, &err)) {
		task_refuse(task, &err);
		return NULL;
	}
	return box;
}

static bool is_unused(const struct task *task, struct error *why)
{
	const struct box *box = task_box(task);

	if (!is_settled(box, why))
		return false;
	if (!box->users)
		return true;
	return failure(why, REASON_BUSY,
	               "The sandbox %s is in use. Wait, or cancel what `sandboxvm "
	               "runs list --vm box:%s --status running` shows.",
	               box->name, box->name);
}

static bool is_still_due(const struct task *task, struct error *why)
{
	const struct box *box = task_box(task);
	int64_t due = box_suspend_time(box);

	if (due && due <= clock_wall_ms() && !box->users)
		return true;
	return failure(why, REASON_CANCELLED, "Not needed: the sandbox was used meanwhile.");
}

static void settle_suspend(struct task *task, const struct error *failed)
{
	static const enum suspend_mode modes[] = {[KEPT_FILES] = SUSPEND_DISK,
	                                          [KEPT_CHECKPOINT] = SUSPEND_MEMORY,
	                                          [KEPT_FROZEN] = SUSPEND_FROZEN};
	struct box *box = task_box(task);
	struct outcome_reply outcome = task_outcome(task);

	if (!box) {
		task_answer(task, failed);
		return;
	}
	if (task->touched_vm)
		box->awake = false;
	if (failed) {
		if (failed->reason == REASON_CANCELLED)
			box->retry_at = 0;
	} else if (outcome.is_busy) {
		box->retry_at = clock_wall_ms() + box->idle_seconds * 1000;
	} else if (box->state != BOX_DELETING) {
		/* One that is stopped has nothing left to go on. */
		if (outcome.kept != KEPT_FROZEN)
			json_object_del(box->options, "halted");
		box_set_suspended(task->sandboxes, box, modes[outcome.kept]);
	}
	answer_with_box(task, failed);
}

static bool can_keep_memory(const struct box_group *group)
{
	return group_can(group, CAN_CHECKPOINT) || group_can(group, CAN_FREEZE);
}

static bool usually_keeps_memory(const struct box_group *group)
{
	return group->suspend_mode != SUSPEND_DISK && can_keep_memory(group);
}

static bool choose_mode(const struct box_group *group, const char *mode, bool *keep_memory,
                        struct error *err)
{
	*keep_memory = mode ? text_equal(mode, "memory") : usually_keeps_memory(group);
	if (mode && !*keep_memory && !text_equal(mode, "disk"))
		return failure(err, REASON_INVALID, "The mode is disk or memory, not %s.",
		               clip(mode, 40));
	if (*keep_memory && !can_keep_memory(group))
		return failure(err, REASON_FAILED,
		               "%s can neither checkpoint nor freeze a sandbox. Use --mode disk, "
		               "which keeps its files and ends its processes.",
		               group->vm);
	return true;
}

static void start_suspend(struct task *task, const struct box *box, struct engine_suspension how)
{
	task_engine(task)->suspend(&task->script, box_for_engine(box), how);
	task->order->timeout_seconds = how.keep_memory ? LONG_TASK_SECONDS : TASK_SECONDS;
	task->settle = settle_suspend;
	task_start(task);
}

static bool is_visit(const struct job *job, const void *argument)
{
	const struct box *box = argument;

	return job->box_target_id == box->id && job->batch->order->kind->for_visitor &&
	       job->attempt && !job->parked;
}

static int count_visits(const struct sandboxes *sandboxes, const struct box *box, bool only_ending)
{
	const struct job *job;
	int count = 0;

	TAILQ_FOREACH (job, &sandboxes->scheduler->jobs, link)
		count += is_visit(job, box) && (job->stop || !only_ending);
	return count;
}

static void suspend(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params,
                    bool may_hang_up);

static void suspend_after_visits(struct sandboxes *sandboxes, const struct asker *asker,
                                 const json_t *params)
{
	suspend(sandboxes, asker, params, false);
}

/* A browser keeps its connection for minutes, which must not make the sandbox busy. */
static bool waits_for_visits(struct task *task, const json_t *params, bool may_hang_up)
{
	const struct box *box = task_box(task);
	struct sandboxes *sandboxes = task->sandboxes;
	struct error why;

	if (!box->users || box->users != count_visits(sandboxes, box, !may_hang_up))
		return false;
	error_set(&why, REASON_CANCELLED, "Stopped because %s suspended the sandbox.",
	          task->actor.user);
	task_postpone(sandboxes, &task->asker, params, suspend_after_visits);
	task_free(task);
	queue_stop_matching(sandboxes->scheduler, is_visit, box, &why);
	return true;
}

static void suspend(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params,
                    bool may_hang_up)
{
	const char *mode = field_text(params, "mode");
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "suspend the sandbox");
	const struct box *box = begin(task, field_text(params, "name"));
	bool keep_memory;
	struct error err;

	if (!box)
		return;
	if (!choose_mode(box->group, mode, &keep_memory, &err)) {
		task_refuse(task, &err);
		return;
	}
	if (waits_for_visits(task, params, may_hang_up))
		return;
	task->may_launch = is_unused;

	bool must_stop_frozen = mode && !keep_memory && box->suspend_mode == SUSPEND_FROZEN;

	if (!is_unused(task, &err))
		task_refuse(task, &err);
	else if (box->state == BOX_SUSPENDED && !box->tasks && !must_stop_frozen)
		task_skip(task, box_to_json(sandboxes, box));
	else
		start_suspend(task, box, (struct engine_suspension){.keep_memory = keep_memory});
}

void box_suspend(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	suspend(sandboxes, asker, params, true);
}

void box_suspend_idle(struct sandboxes *sandboxes, const struct asker *asker, struct box *box)
{
	bool keep_memory = usually_keeps_memory(box->group);
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "suspend the sandbox%s",
	                             keep_memory ? "" : " unless a process is left in it");

	if (!begin(task, box->name))
		return;
	task->may_launch = is_still_due;
	start_suspend(task, box,
	              (struct engine_suspension){.keep_memory = keep_memory,
	                                         .unless_busy = !keep_memory});
}

static void settle_resume(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);

	if (!failed && box->state != BOX_DELETING) {
		json_object_del(box->options, "halted");
		note_awake(box);
		box_set_running(task->sandboxes, box);
	} else if (box && task->touched_vm && box->state == BOX_SUSPENDED &&
	           box->suspend_mode != SUSPEND_DISK) {
		/* Its processes may be running again, and a halt must not pass them over. */
		box_set_running(task->sandboxes, box);
	}
	answer_with_box(task, failed);
}

void box_resume(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "resume the sandbox");
	const struct box *box = begin(task, field_text(params, "name"));

	if (!box)
		return;
	if (halt_cause(sandboxes, box)) {
		struct error err;

		error_set(&err, REASON_CHAT_STOPPED,
		          "%s is halted while its chat is stopped. An administrator can undo that "
		          "with `sandboxvm chats resume`.",
		          box->name);
		task_refuse(task, &err);
		return;
	}
	box_script_start(&task->script, box);
	task->settle = settle_resume;
	task_start(task);
}

static void settle_snapshot(struct task *task, const struct error *failed)
{
	if (failed && task_box(task))
		task_box(task)->awake = false;
	asset_settle(task, failed);
}

void box_snapshot(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *name = field_text(params, "snapshot");
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "take the snapshot %s",
	                             clip(name, 63));
	const struct box *box = begin(task, field_text(params, "name"));

	if (!box)
		return;
	if (box_owner(box)) {
		struct error err;

		error_set(&err, REASON_PERMISSION_DENIED,
		          "%s is a private workspace, and a snapshot would open it to others. "
		          "Have its agent export the files that you need.",
		          box->name);
		task_refuse(task, &err);
		return;
	}

	struct box_asset *snapshot = asset_draft(task, ASSET_SNAPSHOT, name, box->name);

	snapshot->has_bash = box->has_bash;
	snapshot->by_admin = false;
	snapshot->is_private = box->is_private;
	if (!asset_intend(task, snapshot))
		return;

	char *record = recover_record_of_asset(snapshot);

	task_engine(task)->snapshot(&task->script, box_for_engine(box), snapshot->handle, record);
	free(record);
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	task->settle = settle_snapshot;
	task_start(task);
}

static void settle_delete(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);
	struct error err;

	if (failed && box) {
		error_set(&err, failed->reason,
		          "%s The sandbox stays marked as deleting, and goes once the VM allows.",
		          failed->message);
		box_timers_check_soon(task->sandboxes, box->group);
		failed = &err;
	}
	if (failed) {
		task_answer(task, failed);
		return;
	}

	json_t *result = box_to_json(task->sandboxes, box);

	set_text(result, "state", "deleted");
	if (!box_drop(task->sandboxes, box, NULL, &err))
		json_decrefp(&result);
	asker_answer(&task->asker, result, &err);
}

static void start_delete(struct sandboxes *sandboxes, const struct asker *asker, const char *name)
{
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "delete the sandbox");
	struct box *box = task_admit_box(task, name);
	struct error err;

	if (!box)
		return;
	if (box->state == BOX_CREATING && !is_settled(box, &err)) {
		task_refuse(task, &err);
		return;
	}

	struct audit_note note = {task->actor.user, "box.delete", box_to_json(sandboxes, box),
	                          NULL};
	enum box_state before = box->state;

	box->state = BOX_DELETING;
	if (!box_save(sandboxes, box, &note, &err)) {
		box->state = before;
		task_refuse(task, &err);
		return;
	}
	error_set(&err, REASON_CANCELLED, "Stopped because %s deleted the sandbox.",
	          task->actor.user);
	box_stop_runs(sandboxes, box, &err);

	struct engine_things things = {0};

	strlist_add(&things.boxes, box->handle);
	task_engine(task)->remove(&task->script, group_for_engine(box->group), &things);
	engine_things_free(&things);
	task->settle = settle_delete;
	task_start(task);
}

void box_delete(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	start_delete(sandboxes, asker, field_text(params, "name"));
}

void box_delete_stale(struct sandboxes *sandboxes, const struct asker *asker, struct box *box)
{
	start_delete(sandboxes, asker, box->name);
}
