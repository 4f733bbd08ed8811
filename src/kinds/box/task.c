#include "kinds/box/task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/approvals/submit.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "kinds/box/access.h"
#include "kinds/box/box_timers.h"
#include "kinds/box/owner.h"
#include "kinds/box/reconcile.h"

enum {
	MAX_PRINTED_BYTES = 4 * 1024 * 1024,
	KEPT_ERROR_BYTES = 4096,
};

struct postponed {
	struct postponed *next;
	struct asker asker;
	struct actor actor;
	json_t *params;
	sandbox_operation *operation;
};

struct task *task_new(struct sandboxes *sandboxes, const struct asker *asker,
                      const struct run_kind *kind, const char *format, ...)
{
	struct task *task = xmalloc(sizeof(*task));
	va_list args;

	va_start(args, format);
	*task = (struct task){.sandboxes = sandboxes,
	                      .asker = *asker,
	                      .actor = actor_copy(asker->actor),
	                      .order = order_new(kind, TASK_SECONDS),
	                      .text = xvasprintf(format, args),
	                      .clock = sandboxes->clock};
	va_end(args);
	task->order->text = xstrdup(task->text);
	task->order->justification = xstrdup(asker->why);
	task->asker.actor = &task->actor;
	task->asker.why = NULL;
	/* A task that follows from this one has it too. */
	task->ticket = xstrdup(asker->ticket);
	task->asker.ticket = task->ticket;
	task->order->ticket = xstrdup(task->ticket);
	return task;
}

void task_free(struct task *task)
{
	actor_clear(&task->actor);
	order_free(task->order);
	free(task->ticket);
	buf_free(&task->script);
	buf_free(&task->printed);
	buf_free(&task->errors);
	json_decref(task->notes);
	free(task->text);
	free(task);
}

struct rights task_rights(const struct task *task)
{
	return accounts_rights(task->sandboxes->inventory, &task->actor);
}

struct box_group *task_group(const struct task *task)
{
	return record_with_id(&task->sandboxes->groups, task->group_id);
}

const struct engine *task_engine(const struct task *task)
{
	return group_engine(task_group(task));
}

struct box *task_box(const struct task *task)
{
	return record_with_id(&task->sandboxes->boxes, task->box_id);
}

struct box_asset *task_asset(const struct task *task)
{
	return record_with_id(&task->sandboxes->assets, task->asset_id);
}

void asker_answer(const struct asker *asker, json_t *result, const struct error *err)
{
	asker->done(asker->context, result, result ? NULL : err);
}

void task_refuse(struct task *task, const struct error *err)
{
	asker_answer(&task->asker, NULL, err);
	task_free(task);
}

void task_answer(struct task *task, const struct error *failed)
{
	asker_answer(&task->asker, failed ? NULL : json_object(), failed);
}

void task_skip(struct task *task, json_t *result)
{
	asker_answer(&task->asker, result, NULL);
	task_free(task);
}

static char *target_of(const struct task *task)
{
	const struct box *box = task_box(task);

	return box ? xasprintf(BOX_PREFIX "%s", box->name)
	           : xasprintf(GROUP_PREFIX "%s", task_group(task)->name);
}

bool task_admit(struct task *task, struct box_group *group)
{
	task->group_id = group->id;

	char *target = target_of(task);
	struct gate_question question =
		inventory_question(task->sandboxes->inventory, &task->actor, task->order, target);
	struct error why;
	bool admitted = gate_decide(&question, &why) == GATE_RUN;

	free(target);
	if (!admitted) {
		task->settle = task_answer;
		task_start(task);
	}
	return admitted;
}

static bool admit_if_ready(struct task *task, struct box_group *group)
{
	struct error err;

	if (!task_admit(task, group))
		return false;
	if (group->state == BOX_READY)
		return true;
	error_set(&err, REASON_BUSY,
	          "The group %s is being %s. `sandboxvm group list` shows when that is done.",
	          group->name, group->state == BOX_CREATING ? "created" : "deleted");
	task_refuse(task, &err);
	return false;
}

struct box_group *task_admit_group(struct task *task, const char *name)
{
	struct rights rights = task_rights(task);
	struct error err;
	struct box_group *group = group_find(task->sandboxes, &rights, name, &err);

	if (!group) {
		task_refuse(task, &err);
		return NULL;
	}
	if (!admit_if_ready(task, group))
		return NULL;
	return group;
}

struct box *task_admit_box(struct task *task, const char *name)
{
	struct rights rights = task_rights(task);
	struct error err;
	struct box *box = box_find(task->sandboxes, &rights, name, &err);

	if (!box) {
		task_refuse(task, &err);
		return NULL;
	}
	task->box_id = box->id;
	if (!admit_if_ready(task, box->group))
		return NULL;
	return box;
}

static void count_as_busy(const struct task *task, int change)
{
	struct box_group *group = task_group(task);
	struct box *box = task_box(task);
	struct box_asset *asset = task_asset(task);
	uint64_t now = ++task->sandboxes->clock;

	if (group)
		group->tasks += change;
	if (box) {
		box->tasks += change;
		box->changed = now;
	}
	if (asset) {
		asset->tasks += change;
		asset->changed = now;
	}
}

static void on_output(struct job *job, enum stream stream, const char *data, size_t len)
{
	struct task *task = job->context;

	if (task->prints_private && task_group(task))
		job->run->target = private_target(task_group(task), NULL);
	if (stream == STREAM_OUT) {
		if (task->printed.len <= MAX_PRINTED_BYTES)
			buf_add(&task->printed, data, len);
		return;
	}
	buf_add(&task->errors, data, len);
	if (task->errors.len > KEPT_ERROR_BYTES)
		buf_drop_front(&task->errors, task->errors.len - KEPT_ERROR_BYTES);
	if (task->asker.progress)
		task->asker.progress(task->asker.context, job->run->id, data, len);
}

/* An engine begins the line that matters with "Error: ". */
static char *last_error(const struct task *task)
{
	static const char mark[] = "Error: ";
	struct strlist lines = {0};
	const char *best = "it gave no reason";
	bool marked = false;

	strlist_split(&lines, buf_str(&task->errors), "\r\n");
	for (size_t i = 0; i < lines.len; i++)
		if (text_starts_with(lines.items[i], mark)) {
			best = lines.items[i] + strlen(mark);
			marked = true;
		} else if (!marked) {
			best = lines.items[i];
		}

	char *last_line = masks_apply_or_withhold(task->sandboxes->inventory->masks, best);

	strlist_free(&lines);
	return last_line;
}

static bool succeeded(const struct task *task, const struct run *run, struct error *why)
{
	const struct box_group *group = task_group(task);

	if (!group || (task->box_id && !task_box(task)) || (task->asset_id && !task_asset(task)))
		return failure(why, REASON_NOT_FOUND, "Could not %s: it was deleted meanwhile.",
		               task->text);
	if (run->status == RUN_SUCCEEDED && task->printed.len <= MAX_PRINTED_BYTES)
		return true;
	if (run->status == RUN_SUCCEEDED)
		return failure(why, REASON_FAILED, "Could not %s: %s printed too much.", task->text,
		               group_engine(group)->title);
	if (run->status == RUN_TIMEOUT)
		return failure(why, REASON_TIMEOUT,
		               "Could not %s: %s on %s took over %d s. Check the VM's load.",
		               task->text, group_engine(group)->title, group->vm,
		               run->timeout_seconds);
	if (run->reason != REASON_NONE)
		return failure(why, run->reason, "%s", run->message ? run->message : "");

	char *last_line = last_error(task);

	error_set(why, REASON_FAILED,
	          "Could not %s on %s: %s (`sandboxvm runs show %" PRId64 "` has the details).",
	          task->text, group->vm, clip(last_line, 600), run->id);
	free(last_line);
	return false;
}

void task_postpone(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params,
                   sandbox_operation *operation)
{
	struct postponed *postponed = xmalloc(sizeof(*postponed));

	*postponed = (struct postponed){sandboxes->postponed, *asker, actor_copy(asker->actor),
	                                json_deep_copy(params), operation};
	postponed->asker.actor = &postponed->actor;
	postponed->asker.why = NULL;
	sandboxes->postponed = postponed;
}

void task_resume_postponed(struct sandboxes *sandboxes)
{
	struct postponed *postponed = sandboxes->postponed;

	sandboxes->postponed = NULL;
	for (struct postponed *next; postponed; postponed = next) {
		next = postponed->next;
		postponed->operation(sandboxes, &postponed->asker, postponed->params);
		actor_clear(&postponed->actor);
		json_decref(postponed->params);
		free(postponed);
	}
}

static void abandon_if_unmade(const struct task *task)
{
	const struct box *box = task_box(task);
	const struct box_asset *asset = task_asset(task);

	if (box && box->state == BOX_CREATING)
		reconcile_abandon(task->sandboxes, box->group, box->handle);
	if (asset && asset->state == BOX_CREATING && asset->handle)
		reconcile_abandon(task->sandboxes, task_group(task), asset->handle);
}

static void finish(struct task *task, const struct error *failed)
{
	struct sandboxes *sandboxes = task->sandboxes;

	count_as_busy(task, -1);
	if (failed && task->touched_vm)
		abandon_if_unmade(task);
	task->settle(task, failed);
	task_free(task);
	task_resume_postponed(sandboxes);
	box_timers_wake(sandboxes);
}

static void on_over(struct job *job, const struct ssh_result *result)
{
	struct task *task = job->context;
	struct scheduler *scheduler = job->scheduler;
	struct error why;
	bool ok = succeeded(task, job->run, &why);

	task->touched_vm = result && result->duration_ms >= 0;
	/* Nobody knows how far it got. */
	if (!ok && task->touched_vm && (task->box_id || task->asset_id) && task_group(task))
		box_timers_check_soon(task->sandboxes, task_group(task));
	finish(task, ok ? NULL : &why);
	job_launch_parked(scheduler);
}

static void on_recorded(void *argument, const struct submission *submission,
                        const struct approval *approval UNUSED)
{
	struct task *task = argument;
	struct job *job = submission->jobs[0];

	job->over = on_over;
	job->live = on_output;
	job->context = task;
	job_tap(job, true);
	if (task->asker.recorded)
		task->asker.recorded(task->asker.context, job);
}

void task_start(struct task *task)
{
	struct order *order = task->order;
	char *target = target_of(task);
	struct error err;

	order->script = buf_take(&task->script);
	task->order = NULL;
	count_as_busy(task, 1);
	if (!submit_one(task->sandboxes->approvals, &task->actor, order, target, on_recorded, task,
	                &err))
		finish(task, &err);
	free(target);
}

struct task *task_of(const struct job *job)
{
	return job->over == on_over ? job->context : NULL;
}

struct outcome_reply task_outcome(const struct task *task)
{
	return reply_outcome(buf_str(&task->printed));
}
