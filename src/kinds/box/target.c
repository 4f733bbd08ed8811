#include "kinds/box/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/halt.h"
#include "kinds/box/inside.h"
#include "kinds/box/operation.h"
#include "kinds/box/task.h"
#include "kinds/common/state.h"

void box_complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	if (question->box_target.host)
		inside_wrap_command(question->box_target.box, terms);
}

static struct box_target describe_group(const struct sandboxes *sandboxes,
                                        const struct rights *rights, const struct box_group *group)
{
	return (struct box_target){
		.host = group_vm(sandboxes, group),
		.group = group->name,
		.revision = group->revision,
		.target = target_of_group(group),
		.granted = rights && group_admits(sandboxes, rights, group),
		.unusable = "it is a group",
	};
}

static void describe_workspace(const struct sandboxes *sandboxes, const struct rights *rights,
                               const struct box *box, struct box_target *box_target)
{
	const json_t *owner = box_owner(box);
	bool is_person = rights && owner_is_person(owner, rights);

	box_target->workspace = true;
	box_target->own = is_person || (rights && owner_is_chat(owner, rights->actor));
	box_target->granted =
		is_person || (rights && group_is_administered(sandboxes, rights, box->group));
}

static const char *why_unusable(const struct sandboxes *sandboxes, const struct box *box)
{
	if (box->state == BOX_DELETING || box->group->state == BOX_DELETING)
		return "it is being deleted";
	if (box->state == BOX_CREATING)
		return "it is still being created";
	/* Any use would wake it. The gate refuses for the other causes before it looks here. */
	if (halt_cause(sandboxes, box))
		return "it is halted until an administrator resumes its chat";
	return NULL;
}

static struct box_target describe_box(const struct sandboxes *sandboxes,
                                      const struct rights *rights, const struct box *box)
{
	bool is_member = rights && group_admits(sandboxes, rights, box->group);

	return (struct box_target){
		.host = group_vm(sandboxes, box->group),
		.group = box->group->name,
		.id = box->id,
		.revision = box->revision + box->group->revision,
		.target = target_of_box(box),
		.granted = rights && box_admits(sandboxes, rights, box),
		.private_to = is_member && box->is_private ? box->created_by : NULL,
		.exposure = box_exposure(sandboxes, box),
		.unusable = why_unusable(sandboxes, box),
		.dialect = box->has_bash ? DIALECT_BASH : DIALECT_SH,
		.box = box,
	};
}

static struct box_target find(struct kind_state *state, const struct rights *rights,
                              const char *target, const char **nearest)
{
	const struct sandboxes *sandboxes = state->sandboxes;
	struct box_target box_target = {0};

	if (text_starts_with(target, GROUP_PREFIX)) {
		const struct box_group *group =
			group_named(sandboxes, target + strlen(GROUP_PREFIX));

		return group ? describe_group(sandboxes, rights, group) : box_target;
	}

	const char *name = target + strlen(BOX_PREFIX);
	const struct box *box = box_named(sandboxes, name);

	if (box)
		box_target = describe_box(sandboxes, rights, box);
	if (box && box_owner(box))
		describe_workspace(sandboxes, rights, box, &box_target);
	if (!box && nearest)
		*nearest = box_nearest(sandboxes, rights, name);
	return box_target;
}

/* An operation has the sandbox to itself, but for commands that were running already. */
static bool enter(struct kind_state *state, struct job *job)
{
	struct sandboxes *sandboxes = state->sandboxes;
	struct box *box = record_with_id(&sandboxes->boxes, job->box_target_id);
	const struct task *task = task_of(job);
	struct error why;

	if (!box)
		return true;
	if (box->locked)
		return false;
	if (task && task->may_launch && !task->may_launch(task, &why))
		job_stop(job, &why);
	if (order_is_box_operation(job->batch->order)) {
		box->locked = true;
		return true;
	}
	box->users++;
	if (box->state == BOX_SUSPENDED)
		box_set_running(sandboxes, box);
	box_touch(sandboxes, box);
	return true;
}

static void leave(struct kind_state *state, struct job *job, const struct ssh_result *result)
{
	struct sandboxes *sandboxes = state->sandboxes;
	struct box *box = record_with_id(&sandboxes->boxes, job->box_target_id);

	if (!box)
		return;
	if (order_is_box_operation(job->batch->order)) {
		box->locked = false;
		return;
	}

	bool was_awake = box->awake;
	bool exited = result->outcome == SSH_EXITED;
	bool proved = exited && !group_engine(box->group)->is_own_failure(result->exit_code);

	box->users--;
	box->awake = proved || (was_awake && !exited);
	box_touch(sandboxes, box);
	if (!proved && (exited || !was_awake || result->outcome == SSH_FAILED))
		box_timers_check_soon(sandboxes, box->group);
	box_timers_wake(sandboxes);
	if (job->batch->order->kind->for_visitor)
		task_resume_postponed(sandboxes);
}

static const char *group_on(struct kind_state *state, const struct vm *vm)
{
	const struct sandboxes *sandboxes = state->sandboxes;

	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		if (strcmp(group->vm, vm->name) == 0)
			return group->name;
	return NULL;
}

/* The same account may be registered under two names. */
static bool group_is_on(const struct sandboxes *sandboxes, const struct box_group *group,
                        const struct vm *vm)
{
	const struct vm *home = group_vm(sandboxes, group);

	return home && text_equal(home->host, vm->host) && home->port == vm->port &&
	       text_equal(home->user, vm->user) && text_equal(home->via, vm->via);
}

static bool holds_a_workspace(const struct sandboxes *sandboxes, const struct box_group *group)
{
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group && box_owner(box))
			return true;
	return false;
}

static bool has_workspaces(struct kind_state *state, const struct vm *vm)
{
	const struct sandboxes *sandboxes = state->sandboxes;
	const char *name = config_text(sandboxes->config, SETTING_WORKSPACE_GROUP);

	/* Agents ask this for every command, and most VMs have no group. */
	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		if (group_is_on(sandboxes, group, vm) &&
		    (text_equal(group->name, name) || holds_a_workspace(sandboxes, group)))
			return true;
	return false;
}

const struct target_type box_target_type = {
	.find = find,
	.group_on = group_on,
	.has_workspaces = has_workspaces,
	.enter = enter,
	.leave = leave,
};
