#include "core/approvals/cover.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/runbooks.h"
#include "core/approvals/standing.h"
#include "core/policy/order_stored.h"
#include "core/policy/verdicts.h"
#include "protocol/directory.h"

/* The place of the job's VM among the approval's targets, or SIZE_MAX. */
static size_t target_index(const struct approval *approval, const struct job *job)
{
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target)
		if (field_is(target, "name", job->run->vm))
			return i;
	return SIZE_MAX;
}

static const json_t *findings_in(const struct approval *approval)
{
	return json_object_get(approval->exact, STORED_FINDINGS);
}

static void authorise(const struct approval *approval, struct job *job)
{
	approvals_authorise(approval, target_index(approval, job), job);
	field_list(approval->standing_basis, "approved_by", &job->run->approved_by);
	job->run->repeat = !approval->runbook;
}

/* So that its scripts are checked against what the approvers were shown. */
static void take_findings(const struct approval *approval, struct order *order)
{
	for (; order; order = order->check_order) {
		json_decref(order->findings);
		order->findings = json_deep_copy(findings_in(approval));
	}
}

/* Without what may differ, or is compared in another way. */
static json_t *essence(json_t *stored)
{
	static const char *const loose[] = {
		"timeout_seconds", "timeout_asked", "parallel",
		"stop_on_failure", "cwd",           "cwds",
		"ticket",          "chat",          "scope",
		"trigger",         STORED_FINDINGS,
	};
	json_t *rest = json_copy(stored);

	for (size_t i = 0; i < ARRAY_LEN(loose); i++)
		json_object_del(rest, loose[i]);
	return rest;
}

static bool is_same_requester(const struct approval *approval, const struct batch *batch)
{
	bool was_agent = !field_is(approval->exact, "trigger", trigger_names[TRIGGER_MANUAL]);

	if (approval->runbook || !text_equal(approval->requested_by, batch->actor.user))
		return false;
	return was_agent == (batch->actor.trigger != TRIGGER_MANUAL);
}

static bool is_same_order(const struct approval *approval, const struct batch *batch)
{
	if (!is_same_requester(approval, batch))
		return false;

	json_t *stored = order_store(batch->order, &batch->actor);
	json_t *asked = essence(stored), *approved = essence(approval->exact);
	bool same = json_equal(asked, approved);

	json_decref(stored);
	json_decref(asked);
	json_decref(approved);
	return same;
}

static bool is_no_bolder(const struct submission *submission, const struct order *approved)
{
	const struct order *order = submission->batch->order;
	size_t at_once = submission->len;

	if (order->parallel && (size_t)order->parallel < at_once)
		at_once = (size_t)order->parallel;
	if (approved->parallel && at_once > (size_t)approved->parallel)
		return false;
	return submission->len == 1 || order->stop_on_failure || !approved->stop_on_failure;
}

enum need {
	NEEDS_NOTHING, /* it runs anyway, or is refused anyway */
	NEEDS_GUARD,
	NEEDS_APPROVAL,
};

static enum need need_of(const struct job *job)
{
	struct gate_question question = job_question(job);
	struct error why;
	enum gate_action action = gate_decide(&question, &why);

	if (action == GATE_HOLD)
		return NEEDS_APPROVAL;
	if (action == GATE_RUN && question.order->kind->tries_guard && runs_guarded(&question))
		return NEEDS_GUARD;
	return NEEDS_NOTHING;
}

/* NULL is wherever a login begins. Where ".." leads depends on links, so text can't tell. */
static bool is_same_directory(const char *one, const char *other)
{
	if (!one || !other || strstr(one, "..") || strstr(other, ".."))
		return text_equal(one, other);

	char *first = directory_resolve(NULL, one), *second = directory_resolve(NULL, other);
	bool same = text_equal(first, second);

	free(first);
	free(second);
	return same;
}

static bool covers(const struct approval *approval, const struct order *approved,
                   const struct job *job)
{
	const char *vm = job->run->vm;

	if (target_index(approval, job) == SIZE_MAX)
		return false;
	return job->run->timeout_seconds <= approval->timeout_seconds &&
	       is_same_directory(order_cwd(approved, vm), order_cwd(job->batch->order, vm));
}

/* If any job would be held all the same, they all wait under one request, as ever. */
static bool covers_enough(const struct approval *approval, const struct order *approved,
                          const struct submission *submission)
{
	bool is_of_use = false;

	for (size_t i = 0; i < submission->len; i++) {
		enum need need = need_of(submission->jobs[i]);

		if (covers(approval, approved, submission->jobs[i]))
			is_of_use |= need != NEEDS_NOTHING;
		else if (need == NEEDS_APPROVAL)
			return false;
	}
	return is_of_use;
}

/* Returns whether it did. */
static bool repeat(struct approvals *approvals, struct approval *kept,
                   struct submission *submission)
{
	struct order *approved = approvals_order(approvals, kept);
	struct error ended;
	bool repeats = false;

	if (!is_no_bolder(submission, approved) || !covers_enough(kept, approved, submission))
		goto out;
	if (!standing_is_usable(approvals, kept, &ended))
		goto out;
	for (size_t i = 0; i < submission->len; i++) {
		struct job *job = submission->jobs[i];

		if (covers(kept, approved, job) && need_of(job) != NEEDS_NOTHING)
			authorise(kept, job);
	}
	take_findings(kept, submission->batch->order);
	repeats = true;
out:
	order_free(approved);
	return repeats;
}

static void cover_by_repeat(struct approvals *approvals, struct submission *submission)
{
	const struct order *order = submission->batch->order;

	if (!order->kind->repeats || order->streamed || order->break_glass || order->refusal)
		return;
	for (size_t i = approvals->kept_count; i--;) {
		if (!is_same_order(approvals->kept[i], submission->batch))
			continue;
		if (repeat(approvals, approvals->kept[i], submission))
			return;
	}
}

static bool differ_in(const json_t *one, const json_t *other, const char *key)
{
	const json_t *first = json_object_get(one, key), *second = json_object_get(other, key);

	return first != second && !json_equal(first, second);
}

static bool is_same_command(const struct approval *approval, const struct batch *batch,
                            const json_t *asked)
{
	static const char *const keys[] = {"kind", "text", "on_behalf_of"};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (differ_in(approval->exact, asked, keys[i]))
			return false;
	return is_same_requester(approval, batch);
}

static void list_job_differences(const struct approval *approval, const struct order *approved,
                                 const struct job *job, struct strlist *names)
{
	const char *vm = job->run->vm;

	if (run_is_over(job->run) || need_of(job) == NEEDS_NOTHING)
		return;
	if (target_index(approval, job) == SIZE_MAX)
		strlist_add_once(names, "VM");
	else if (!is_same_directory(order_cwd(approved, vm), order_cwd(job->batch->order, vm)))
		strlist_add_once(names, "directory");
	if (job->run->timeout_seconds > approval->timeout_seconds)
		strlist_add_once(names, "time limit");
}

static void list_differences(struct approvals *approvals, const struct approval *kept,
                             const struct submission *submission, const json_t *asked,
                             struct strlist *names)
{
	static const struct {
		const char *key, *name;
	} parts[] = {
		{"check", "check"}, {"rolls", "pace"},           {"pause_seconds", "pace"},
		{"input", "input"}, {"spooled_sha256", "input"}, {"follow", "--follow"},
	};
	struct order *approved = approvals_order(approvals, kept);

	for (size_t i = 0; i < submission->len; i++)
		list_job_differences(kept, approved, submission->jobs[i], names);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (differ_in(kept->exact, asked, parts[i].key))
			strlist_add_once(names, parts[i].name);
	if (!is_no_bolder(submission, approved))
		strlist_add_once(names, "pace");
	if (!names->len && !is_same_order(kept, submission->batch))
		strlist_add(names, "options");
	order_free(approved);
}

char *cover_explain_hold(struct approvals *approvals, const struct submission *submission,
                         const char *cause)
{
	const struct batch *batch = submission->batch;
	const struct approval *nearest = NULL;
	struct strlist fewest = {0};

	if (!approvals->kept_count || !batch->order->kind->repeats || batch->order->break_glass)
		return xstrdup(cause);

	json_t *asked = order_store(batch->order, &batch->actor);

	for (size_t i = approvals->kept_count; i--;) {
		const struct approval *kept = approvals->kept[i];
		struct strlist names = {0};

		if (is_same_command(kept, batch, asked))
			list_differences(approvals, kept, submission, asked, &names);
		if (!names.len || (nearest && names.len >= fewest.len)) {
			strlist_free(&names);
			continue;
		}
		strlist_free(&fewest);
		fewest = names;
		nearest = kept;
	}
	json_decref(asked);
	if (!nearest)
		return xstrdup(cause);

	char *list = strlist_join(&fewest, ", ");
	char *whole = xasprintf("%s; it differs from the standing approval %s in: %s", cause,
	                        nearest->id, list);

	free(list);
	strlist_free(&fewest);
	return whole;
}

/* A value may bring the line under a site rule that nobody has approved an exception from. */
static bool meets_new_hold(const struct approval *runbook, const struct submission *submission)
{
	for (size_t i = 0; i < submission->len; i++) {
		struct gate_question question = job_question(submission->jobs[i]);
		const struct judgement *judgement = gate_judgement(&question);

		if (judgement->site == SITE_HOLD &&
		    !field_is(findings_in(runbook), FINDING_SITE_HOLD, judgement->site_why))
			return true;
	}
	return false;
}

static void refuse_target(const struct approval *runbook, struct job *job)
{
	struct error why;

	error_set(
		&why, REASON_FORBIDDEN,
		"The runbook %s was not approved for %s. It covers only the VMs that its approver "
		"saw, and none that got their tag later. To add one, %s asks again with `sandboxvm "
		"runbook add`.",
		runbook->runbook, job->run->vm, runbook->requested_by);
	job_set_end(job, RUN_BLOCKED, &why);
}

/* It is looked up again, since anything may have happened while the judge had the line. */
static struct approval *find_runbook(struct approvals *approvals, const struct batch *batch,
                                     struct error *why)
{
	struct rights rights = accounts_rights(approvals->inventory, &batch->actor);
	const struct order *order = batch->order;
	struct approval *runbook = runbook_to_run(approvals, &rights, order->runbook, why);

	if (!runbook || text_equal(runbook->id, order->runbook_version))
		return runbook;
	error_set(why, REASON_FORBIDDEN,
	          "The runbook %s has just changed. Read it, and run it again.", order->runbook);
	return NULL;
}

static void cover_by_runbook(struct approvals *approvals, struct submission *submission)
{
	struct order *order = submission->batch->order;
	struct error why;

	if (order->refusal)
		return;

	struct approval *runbook = find_runbook(approvals, submission->batch, &why);

	if (!runbook) {
		order_set_refusal(order, &why);
		return;
	}

	bool is_held = meets_new_hold(runbook, submission);

	take_findings(runbook, order);
	for (size_t i = 0; i < submission->len; i++) {
		struct job *job = submission->jobs[i];

		if (target_index(runbook, job) == SIZE_MAX)
			refuse_target(runbook, job);
		else if (!is_held)
			authorise(runbook, job);
	}
}

void cover_submission(struct approvals *approvals, struct submission *submission)
{
	if (submission->batch->order->runbook_version)
		cover_by_runbook(approvals, submission);
	else
		cover_by_repeat(approvals, submission);
}

void cover_announce(const struct approvals *approvals, const struct submission *submission)
{
	const struct run_listener *listener = &approvals->scheduler->listener;

	for (size_t i = 0; i < submission->len; i++) {
		const struct run *run = submission->jobs[i]->run;

		if (!run->repeat || run_is_over(run))
			continue;

		char *approvers = strlist_join(&run->approved_by, " and ");
		char *message = xasprintf(
			"Repeating under approval %s by %s, which stands until %s.", run->approval,
			approvers,
			time_format(standing_find(approvals, run->approval)->standing_until).text);

		/* It is about the whole order, so it names no VM. */
		listener->run_notice(listener->context, &(struct run){.id = run->id}, message);
		free(message);
		free(approvers);
		return;
	}
}
