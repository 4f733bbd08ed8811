#include "kinds/box/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/script.h"
#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/halt.h"
#include "kinds/box/operation.h"
#include "kinds/box/podman.h"
#include "kinds/box/task.h"
#include "kinds/box/terminal.h"
#include "kinds/file/scripts.h"
#include "kinds/ingress/kind.h"
#include "kinds/kinds.h"

/* What podman exec gives when it is itself at fault. */
enum {
	PODMAN_FAILED = 125,
	CONTAINER_STATE_IMPROPER = 255
};

/*
 * The command comes on standard input, ahead of its own, which keeps it out of argument lists and
 * Podman's database. This much is an argument, and short, since ps shows it: it reads a count of
 * lines, and those lines.
 */
static const char start_text[] = "s=;read n;while [ $((n-=1)) -ge 0 ];do IFS= read -r "
				 "l||exit;s=$s$l${IFS#??};done;eval \"$s\"";

static const char filters_text[] =
#include "remote/run/filters.sh.inc"
	;

static const char command_text[] =
#include "remote/box/command.sh.inc"
	;

static const char stop_text[] =
#include "remote/box/stop.sh.inc"
	;

/*
 * Ending podman exec leaves its command running, so another one ends that. If it can't, as in a
 * sandbox that is out of processes, the whole sandbox is stopped; its next use starts it again.
 */
char *target_stop_script(const struct box *box, const char *user, const char *mark)
{
	struct buf script = {0};

	podman_begin(&script, box->group);
	script_set(&script, "box", box->handle);
	script_set(&script, "text", stop_text);
	buf_addf(&script,
	         "timeout -s KILL 10 podman ${runtime:+--runtime \"$runtime\"} exec "
	         "--user %s --workdir / \"$box\" /bin/sh -c \"$text\" sh %s ||\n"
	         "{\n",
	         user, mark);
	/* Stopping would lose the work of one that was halted meanwhile. */
	buf_adds(&script,
	         "case $(state) in paused*) exit 1 ;; esac\n"
	         "pm stop \"$box\" || { pm container exists \"$box\"; [ $? -eq 1 ]; }\n}\n");
	return buf_take(&script);
}

static void move_script_to_input(struct permit_terms *terms)
{
	struct buf input = SECRET_BUF;
	struct buf script = SECRET_BUF;
	size_t lines = 0;

	buf_addf(&script, "unset n l s\n" SCRIPT_START_VARIABLE "=. sv_substitutes=%s\n%s",
	         strstr(terms->script, ">(") ? "yes" : "", filters_text);
	script_set(&script, "sv_run", terms->script);
	buf_adds(&script, command_text);
	for (const char *at = script.data; *at; at++)
		lines += *at == '\n';
	buf_addf(&input, "%zu\n", lines);
	buf_adds(&input, script.data);
	buf_free(&script);
	buf_add(&input, terms->input.data, terms->input.len);
	buf_free(&terms->input);
	free_wiped(terms->script);
	terms->input = input;
	terms->script = NULL;
}

static void wrap_command(const struct box_target *box_target, const char *mark,
                         struct permit_terms *terms)
{
	const struct box *box = box_target->box;
	const char *shell = box_target->dialect == DIALECT_BASH ? "bash" : "/bin/sh";
	struct buf script = {0};

	move_script_to_input(terms);
	podman_begin(&script, box->group);
	podman_wake(&script, box);
	script_set(&script, "text", start_text);
	buf_addf(&script,
	         "pm exec --interactive --detach-keys= %s\"$box\" %s -c \"$text\" %s "
	         "sandboxvm-run-%s\n",
	         box_target->workspace ? AS_WORKSPACE_USER " " : "", shell, shell, mark);
	terms->script = buf_take(&script);
}

static void add_stop_script(const struct box_target *box_target, const char *mark,
                            struct permit_terms *terms)
{
	/* Even root can't read the environment of another user's processes in there. */
	terms->stop_script = target_stop_script(
		box_target->box, box_target->workspace ? WORKSPACE_USER : "0:0", mark);
}

void box_wrap_command(const struct box_target *box_target, struct permit_terms *terms)
{
	char *mark = random_hex(8);

	wrap_command(box_target, mark, terms);
	add_stop_script(box_target, mark, terms);
	free(mark);
}

void box_wrap_terminal(const struct box_target *box_target, struct permit_terms *terms)
{
	char *mark = random_hex(8);

	terminal_wrap(box_target->box, mark, terms);
	add_stop_script(box_target, mark, terms);
	free(mark);
}

void box_complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	if (question->box_target.host)
		box_wrap_command(&question->box_target, terms);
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
	bool proved = exited && result->exit_code != PODMAN_FAILED &&
	              result->exit_code != CONTAINER_STATE_IMPROPER;

	box->users--;
	box->awake = proved || (was_awake && !exited);
	box_touch(sandboxes, box);
	if (!proved && (exited || !was_awake || result->outcome == SSH_FAILED))
		box_timers_check_soon(sandboxes, box->group);
	box_timers_wake(sandboxes);
	if (job->batch->order->kind == &ingress_kind)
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
	const struct vm *home = group ? group_vm(sandboxes, group) : NULL;

	return home && text_equal(home->host, vm->host) && home->port == vm->port &&
	       text_equal(home->user, vm->user) && text_equal(home->via, vm->via);
}

static bool has_workspaces(struct kind_state *state, const struct vm *vm)
{
	const struct sandboxes *sandboxes = state->sandboxes;
	const char *name = config_text(sandboxes->config, SETTING_WORKSPACE_GROUP);

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box_owner(box) && group_is_on(sandboxes, box->group, vm))
			return true;
	return name && group_is_on(sandboxes, group_named(sandboxes, name), vm);
}

const struct target_type box_target_type = {
	.find = find,
	.group_on = group_on,
	.has_workspaces = has_workspaces,
	.enter = enter,
	.leave = leave,
};
