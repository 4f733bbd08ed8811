#include "kinds/box/recycle.h"

#include "base/json.h"
#include "kinds/box/access.h"
#include "kinds/box/owner.h"

enum {
	RECYCLE_AFTER_MS = 24 * 3600 * 1000
};

/* What remote/box/furnish.sh makes or changes, besides /etc. */
static char *const furnished[] = {
	"/tmp",         "/home",           "/var", "/var/lib", WORKSPACE_ROOT,
	WORKSPACE_HOME, WORKSPACE_EXPORTS, NULL,
};

int64_t recycle_time(const struct box *box)
{
	if (!box_owner(box) || box->delete_after_seconds || field_bool(box->options, "has_work"))
		return 0;
	if (box->state != BOX_SUSPENDED || box->suspend_mode != SUSPEND_DISK)
		return 0;
	return box->suspended_at + RECYCLE_AFTER_MS;
}

static bool is_still_unused(const struct task *task, struct error *why)
{
	if (recycle_time(task_box(task)))
		return true;
	return failure(why, REASON_CANCELLED, "Not needed: the workspace was used meanwhile.");
}

static void settle_recycle(struct task *task, const struct error *failed)
{
	struct sandboxes *sandboxes = task->sandboxes;
	struct box *box = task_box(task);
	struct error ignored;

	if (!failed && task_outcome(task).removed) {
		struct audit_note note = {task->actor.user, "box.recycle",
		                          box_to_json(sandboxes, box), NULL};

		box_drop(sandboxes, box, &note, &ignored);
	} else if (!failed) {
		set_bool(box->options, "has_work", true);
		box_save(sandboxes, box, NULL, &ignored);
	}
	task_answer(task, failed);
}

void recycle(struct sandboxes *sandboxes, const struct asker *asker, struct box *box)
{
	struct task *task =
		task_new(sandboxes, asker, &box_change_kind, "delete the workspace if it is empty");

	if (!task_admit_box(task, box->name))
		return;
	task_engine(task)->remove_if_unchanged(&task->script, box_for_engine(box), furnished);
	task->may_launch = is_still_unused;
	task->settle = settle_recycle;
	task_start(task);
}
