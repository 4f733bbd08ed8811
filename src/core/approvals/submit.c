#include "core/approvals/submit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/cover.h"
#include "core/approvals/runbooks.h"
#include "core/inventory/accounts.h"
#include "core/policy/order_pace.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/aside.h"
#include "core/scheduler/caps.h"
#include "core/scheduler/queue.h"

enum {
	REPEATED_COMMAND_BYTES = 512,
	RECORD_BYTES = 512, /* about what a run takes in the store, without its texts */
};

/* Ends the runs that the gate refuses. Returns how many are left, and why the first is held. */
static size_t judge(struct submission *submission, struct error *held)
{
	size_t left = 0;

	held->reason = REASON_NONE;
	for (size_t i = 0; i < submission->len; i++) {
		struct gate_question question = job_question(submission->jobs[i]);
		struct error why;
		enum gate_action action = gate_decide(&question, &why);

		if (action == GATE_REFUSE)
			job_set_end(submission->jobs[i], RUN_BLOCKED, &why);
		if (run_is_over(submission->jobs[i]->run))
			continue;
		left++;
		if (action == GATE_HOLD && held->reason == REASON_NONE)
			*held = why;
	}
	return left;
}

/* Whether the others would all run guarded, and so change nothing while those wait. */
static bool is_held_only_where_guard_lacks(const struct submission *submission)
{
	const struct order *order = submission->batch->order;
	size_t guarded = 0;

	if (!order->kind->tries_guard || order_goes_in_turn(order))
		return false;
	for (size_t i = 0; i < submission->len; i++) {
		struct gate_question question = job_question(submission->jobs[i]);
		struct error why;
		enum gate_action action = gate_decide(&question, &why);

		if (action == GATE_HOLD && !target_lacks_guard(&question))
			return false;
		if (action == GATE_RUN && !runs_guarded(&question))
			return false;
		guarded += action == GATE_RUN;
	}
	return guarded > 0;
}

/* They get their request together with any that the guard stops. */
static void set_held_aside(struct submission *submission)
{
	for (size_t i = 0; i < submission->len; i++) {
		struct job *job = submission->jobs[i];
		struct gate_question question = job_question(job);
		struct error why;

		if (!run_is_over(job->run) && gate_decide(&question, &why) == GATE_HOLD)
			aside_enter_untried(job, job_mask_cause(job, why.message));
	}
}

/* A comment takes its place, since a part of a command must never be run again by mistake. */
static void abridge_command(struct run *run)
{
	size_t len = strlen(run->command);

	if (len <= REPEATED_COMMAND_BYTES)
		return;
	free(run->command);
	run->command = xasprintf("# the same %zu bytes as in the first target's run", len);
}

/* An order that every target refuses costs its caller nothing, so their records are limited. */
static bool may_record_refusals(struct submission *submission, size_t admitted, struct error *err)
{
	const struct run *first = NULL;
	size_t bytes = 0;

	for (size_t i = 0; i < submission->len; i++) {
		struct run *run = submission->jobs[i]->run;

		if (!run_is_over(run))
			continue;
		if (i)
			abridge_command(run);
		if (!first)
			first = run;
		bytes += RECORD_BYTES + strlen(run->command);
		bytes += run->justification ? strlen(run->justification) : 0;
	}
	if (!first || admitted ||
	    account_may_record_refused_runs(submission->batch->account, bytes))
		return true;
	return failure(err, first->reason,
	               "%s Nothing ran, and after so many refusals this one is not recorded.",
	               clip(first->message, 700));
}

static bool within_limits(const struct submission *submission, size_t runnable, struct error *err)
{
	const struct scheduler *scheduler = submission->scheduler;
	struct account *account = submission->batch->account;
	struct rights rights = accounts_rights(scheduler->inventory, &submission->batch->actor);
	int64_t most = config_int(scheduler->config, SETTING_USER_QUEUED_RUNS);
	size_t room = runnable ? queue_room_for(submission->jobs[0]) : 0;

	if (!runnable && !(rights_anywhere(&rights) & PERM_EXEC) &&
	    !account_may_record_refusal(account))
		return rights_refuse(&rights, PERM_EXEC, "running commands", err);
	if (runnable > room && account->queued + runnable - room > (size_t)most)
		return failure(
			err, REASON_BUSY,
			"%s has %zu runs queued, and %zu more would pass the limit of %" PRId64
			" (max_queued_runs_per_user). Wait for them, or name fewer targets.",
			account->name, account->queued, runnable - room, most);
	if (submission->batch->order->break_glass && submission->len > 1)
		return failure(err, REASON_INVALID, "--break-glass is for one run. Name one VM.");
	return true;
}

static void check_runbook_name(struct approvals *approvals, const struct batch *batch)
{
	struct rights rights = accounts_rights(approvals->inventory, &batch->actor);
	struct error why;

	if (!runbook_may_ask(approvals, &rights, batch->order->runbook, &why))
		order_set_refusal(batch->order, &why);
}

static void tie(struct job *job, const struct approval *request)
{
	const json_t *target;
	size_t i;

	job->run->approval = xstrdup(request->id);
	json_array_foreach (request->targets, i, target)
		if (field_is(target, "name", job->run->vm))
			replace_string(&job->approved_binding, field_text(target, "binding"));
}

bool submit_about(struct approvals *approvals, const struct actor *actor, struct order *order,
                  const struct approval *request, const struct strlist *targets,
                  submit_recorded *recorded, void *context, struct error *err)
{
	struct submission submission = submission_new(approvals->scheduler, actor, order);
	struct approval *approval = NULL;
	bool is_new = false;
	struct error held;

	for (size_t i = 0; i < targets->len; i++) {
		struct job *job = submission_add(&submission, targets->items[i]);

		if (request)
			tie(job, request);
	}
	if (order->kind->only_grants)
		check_runbook_name(approvals, submission.batch);
	cover_submission(approvals, &submission);

	size_t left = judge(&submission, &held);

	/* No approver is woken for what has no room. */
	if (!caps_admit(&submission)) {
		left = 0;
		held.reason = REASON_NONE;
	}
	if (held.reason && is_held_only_where_guard_lacks(&submission)) {
		set_held_aside(&submission);
		held.reason = REASON_NONE;
	}

	bool ok = within_limits(&submission, held.reason ? 0 : left, err);

	if (ok)
		ok = may_record_refusals(&submission, left, err);
	if (ok && held.reason) {
		approval = approvals_request(approvals, &submission, held.message, &is_new, err);
		ok = approval != NULL;
	} else if (ok) {
		ok = submission_save(&submission, err);
	}
	if (!ok) {
		submission_discard(&submission);
		return false;
	}
	recorded(context, &submission, approval);
	cover_announce(approvals, &submission);
	if (is_new && approval->runbook)
		runbook_note_request(approvals, approval);
	if (is_new)
		approvals->listener.changed(approvals->listener.context, approval, true);
	submission_release(&submission);
	return true;
}

bool submit(struct approvals *approvals, const struct actor *actor, struct order *order,
            const struct strlist *targets, submit_recorded *recorded, void *context,
            struct error *err)
{
	return submit_about(approvals, actor, order, NULL, targets, recorded, context, err);
}

bool submit_one(struct approvals *approvals, const struct actor *actor, struct order *order,
                const char *target, submit_recorded *recorded, void *context, struct error *err)
{
	struct strlist targets = {(char *[]){(char *)target}, 1};

	return submit(approvals, actor, order, &targets, recorded, context, err);
}
