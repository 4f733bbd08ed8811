#include "kinds/box/halt.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "core/inventory/chats.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/boxes.h"
#include "kinds/box/owner.h"

enum {
	MOST_AT_ONCE = 4, /* in one group */
	SHORTEST_RETRY_MS = 1000,
	LONGEST_RETRY_MS = 45 * 1000,
	/* A disabled VM is often gone for good, and each try is a run in history. */
	LONGEST_RETRY_IF_DISABLED_MS = 3600 * 1000,
};

struct change {
	struct sandboxes *sandboxes;
	int64_t group_id, box_id;
};

static bool is_on_disabled_vm(const struct sandboxes *sandboxes, const struct box *box)
{
	const struct vm *vm = group_vm(sandboxes, box->group);

	return vm && vm->disabled;
}

static bool is_of_stopped_chat(const struct sandboxes *sandboxes, const struct box *box)
{
	const json_t *owner = box_owner(box);

	return owner &&
	       chat_id_is_stopped(sandboxes->inventory, field_text(owner, "chat"),
	                          field_text(owner, "user"), field_text(owner, "on_behalf_of"));
}

const char *halt_cause(const struct sandboxes *sandboxes, const struct box *box)
{
	if (!config_bool(sandboxes->config, SETTING_TOOLS_ENABLED))
		return "The kill switch is on.";
	if (is_on_disabled_vm(sandboxes, box))
		return "Its VM is disabled.";
	return is_of_stopped_chat(sandboxes, box) ? "Its chat is stopped." : NULL;
}

bool halt_was_sent(const struct box *box)
{
	return field_bool(box->options, "halted");
}

bool halt_is_pending(const struct sandboxes *sandboxes, const struct box *box)
{
	bool may_run = box->state == BOX_READY || (box->state == BOX_DELETING && !box->halt.done);

	return may_run && halt_cause(sandboxes, box);
}

static bool must_go_on(const struct sandboxes *sandboxes, const struct box *box)
{
	return halt_was_sent(box) && box->state != BOX_DELETING && box->group->state == BOX_READY &&
	       !halt_cause(sandboxes, box);
}

/* The longer it has been failing, the longer the wait. */
static void plan_retry(const struct sandboxes *sandboxes, struct box *box)
{
	int64_t now = clock_steady_ms();
	int64_t longest =
		is_on_disabled_vm(sandboxes, box) ? LONGEST_RETRY_IF_DISABLED_MS : LONGEST_RETRY_MS;

	if (!box->halt.failing_since)
		box->halt.failing_since = now;

	int64_t wait_ms = SHORTEST_RETRY_MS + (now - box->halt.failing_since) / 4;

	box->halt.retry_at = now + (wait_ms < longest ? wait_ms : longest);
}

static void on_done(void *argument, json_t *result, const struct error *err)
{
	struct change *change = argument;
	struct sandboxes *sandboxes = change->sandboxes;
	struct box_group *group = record_with_id(&sandboxes->groups, change->group_id);
	bool unreachable = err && reason_exit_code(err->reason) == EXIT_SSH;

	if (group)
		group->halts--;
	EACH_RECORD (struct box, box, sandboxes->boxes) {
		/* One try speaks for all the sandboxes of a VM that can't be reached. */
		if (box->id != change->box_id && !(unreachable && box->group == group))
			continue;
		if (err)
			plan_retry(sandboxes, box);
		else
			box->halt.failing_since = 0;
	}
	json_decref(result);
	free(change);
	box_timers_wake(sandboxes);
}

static void settle_halt(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);

	if (box)
		box->awake = false;
	if (box && !failed && box->state == BOX_DELETING)
		box->halt.done = true;
	else if (box && !failed)
		box_set_suspended(task->sandboxes, box,
		                  task_outcome(task).halted ? SUSPEND_FROZEN : SUSPEND_DISK);
	task_answer(task, failed);
}

static void start_halt(struct sandboxes *sandboxes, const struct asker *asker, struct box *box)
{
	struct task *task = task_new(sandboxes, asker, &box_halt_kind, "halt the sandbox");
	struct error ignored;

	/* Recorded first, so that a halt whose answer is lost is undone too. */
	if (!halt_was_sent(box)) {
		set_bool(box->options, "halted", true);
		box_save(sandboxes, box, NULL, &ignored);
	}
	task->group_id = box->group_id;
	task->box_id = box->id;
	task_engine(task)->halt(&task->script, box_for_engine(box));
	task->settle = settle_halt;
	task_start(task);
}

static void start(struct sandboxes *sandboxes, struct box *box, const char *cause)
{
	struct change *change = xmalloc(sizeof(*change));
	struct actor service = {.user = sandboxes->owner};
	struct asker asker = {.actor = &service,
	                      .done = on_done,
	                      .context = change,
	                      .why = cause ? cause : "It no longer has to be halted."};

	*change = (struct change){sandboxes, box->group_id, box->id};
	box->group->halts++;
	if (cause) {
		start_halt(sandboxes, &asker, box);
		return;
	}

	json_t *params = json_pack("{ss}", "name", box->name);

	box_resume(sandboxes, &asker, params);
	json_decref(params);
}

/* Such as a person's download, which stopping the chat leaves running. */
static void stop_runs(struct sandboxes *sandboxes, const struct box *box, const char *cause)
{
	struct error why;

	error_set(&why, REASON_CANCELLED, "Stopped because the sandbox must be halted. %s", cause);
	box_stop_runs(sandboxes, box, &why);
}

/* Returns how long it must wait for another try, or 0. */
static int64_t start_if_due(struct sandboxes *sandboxes, struct box *box)
{
	const char *cause = halt_cause(sandboxes, box);
	int64_t now = clock_steady_ms();

	if (cause != box->halt.cause) {
		box->halt = (struct box_halt){.cause = cause};
		sandboxes->box_changed(sandboxes->context, box, false);
		if (cause)
			stop_runs(sandboxes, box, cause);
	}
	if (!halt_is_pending(sandboxes, box) && !must_go_on(sandboxes, box))
		return 0;
	/* Commands are ended from the inside, which can't be done once it is halted. */
	if (box->users || box->tasks || box->group->halts >= MOST_AT_ONCE)
		return 0;
	if (box->halt.retry_at > now)
		return box->halt.retry_at - now;
	if (!box_timers_gate_is_open(sandboxes, box->group, cause != NULL))
		return LONGEST_RETRY_MS;
	start(sandboxes, box, cause);
	return 0;
}

int64_t halt_start_due(struct sandboxes *sandboxes)
{
	int64_t wait_ms = 0;

	EACH_RECORD (struct box, box, sandboxes->boxes)
		wait_ms = clock_earlier(wait_ms, start_if_due(sandboxes, box));
	return wait_ms ? clock_wall_ms() + wait_ms : 0;
}

bool halt_is_idle(const struct sandboxes *sandboxes)
{
	EACH_RECORD (const struct box, box, sandboxes->boxes) {
		if (is_on_disabled_vm(sandboxes, box))
			continue;
		if (halt_is_pending(sandboxes, box) || must_go_on(sandboxes, box))
			return false;
	}
	return true;
}
