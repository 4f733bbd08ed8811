#include "core/approvals/approvals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/cover.h"
#include "core/approvals/justify.h"
#include "core/approvals/retry.h"
#include "core/approvals/standing.h"
#include "core/approvals/stops.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "core/policy/order_pace.h"
#include "core/policy/order_stored.h"
#include "core/store/unstarted.h"

static void keep_open(void *argument, struct approval *approval)
{
	struct approvals *approvals = argument;

	approvals->open =
		xreallocarray(approvals->open, approvals->open_count + 1, sizeof(approval));
	approvals->open[approvals->open_count++] = approval;
}

static void bring_expiry_forward(struct approvals *approvals, int64_t by_ms)
{
	struct error unsaved; /* it still holds until the service restarts */

	for (size_t i = 0; i < approvals->open_count; i++) {
		struct approval *approval = approvals->open[i];

		if (approval->state != APPROVAL_PENDING)
			continue;
		approval->expires_at -= by_ms;
		store_approval_save(approvals->store, approval, &unsaved);
		approvals->listener.changed(approvals->listener.context, approval, false);
	}
}

static int64_t expire(void *argument, int64_t now_ms, int64_t setback_ms)
{
	struct approvals *approvals = argument;
	struct error unsaved;
	int64_t next = 0;

	if (setback_ms)
		bring_expiry_forward(approvals, setback_ms);
	for (size_t i = approvals->open_count; i--;) {
		const struct approval *approval = approvals->open[i];

		if (approval->state != APPROVAL_PENDING)
			continue;
		if (approval->expires_at > now_ms ||
		    !approvals_close(approvals, approval->id, APPROVAL_EXPIRED,
		                     "Nobody decided in time.", &unsaved))
			next = clock_earlier(next, approval->expires_at);
	}
	return next;
}

static void close_abandoned(struct approvals *approvals)
{
	struct error unsaved; /* if it is approved all the same, nothing starts */

	for (size_t i = approvals->open_count; i--;) {
		const struct approval *approval = approvals->open[i];
		const struct run_kind *kind = approvals_kind(approvals, approval);

		if (approval->state == APPROVAL_PENDING && kind && kind->needs_its_caller)
			approvals_close(
				approvals, approval->id, APPROVAL_WITHDRAWN,
				"The service was restarted, so nobody waits for it any more.",
				&unsaved);
	}
}

bool approvals_load(struct approvals *approvals, struct event_base *base, struct error *err)
{
	approvals->expiry = (struct wall_timer){.due = expire, .context = approvals};
	wall_timer_init(&approvals->expiry, base);
	approvals->scheduler->hold = stops_hold;
	approvals->scheduler->hold_context = approvals;
	store_drop_spent_texts(approvals->store);
	if (!store_approvals_load_open(approvals->store, keep_open, approvals, err))
		return false;
	for (size_t i = 0; i < approvals->open_count; i++) {
		const struct approval *approval = approvals->open[i];
		const json_t *decision;
		size_t d;

		accounts_look_up_now(approvals->inventory, approval->requested_by);
		if (approval->on_behalf_of)
			accounts_look_up_now(approvals->inventory, approval->on_behalf_of);
		json_array_foreach (approval->decisions, d, decision)
			accounts_look_up_now(approvals->inventory, field_text(decision, "user"));
	}
	if (!standing_load(approvals, base, err))
		return false;
	close_abandoned(approvals);
	wall_timer_run(&approvals->expiry);
	return true;
}

void approvals_clear(struct approvals *approvals)
{
	while (approvals->open_count)
		approval_free(approvals->open[--approvals->open_count]);
	free(approvals->open);
	wall_timer_clear(&approvals->expiry);
	standing_clear(approvals);
}

bool approvals_are_idle(const struct approvals *approvals)
{
	return wall_timer_is_idle(&approvals->expiry) &&
	       wall_timer_is_idle(&approvals->standing_expiry);
}

struct approval *approvals_get(struct approvals *approvals, const char *id, struct error *err)
{
	expire(approvals, clock_wall_ms(), 0);
	return store_approval_load(approvals->store, id, err);
}

const struct run_kind *approvals_kind(const struct approvals *approvals,
                                      const struct approval *approval)
{
	return kinds_find_waiting(&approvals->inventory->kinds, approval->kind);
}

/* The sealed copy names the kind, since the record's other columns could be edited. */
struct order *approvals_order(const struct approvals *approvals, const struct approval *approval)
{
	const struct run_kind *kind = kinds_find_waiting(&approvals->inventory->kinds,
	                                                 field_text(approval->exact, "kind"));
	struct order *order = order_load(kind, approval->exact);

	order->justification = xstrdup(approval->justification);
	order->skips_guard = true;
	order->held_because = xstrdup(approval->why);
	return order;
}

static void add_target(struct approval *approval, const struct job *job, json_t *findings)
{
	struct gate_question question = job_question(job);
	const struct vm *vm = route_target(&question.route);
	char *binding = question_binding(&question);

	json_array_append_new(approval->targets,
	                      json_pack("{ss ss ss si ss ss ss? ss}", "name", job->run->vm,
	                                "target", target_format(job->run->target).text, "host",
	                                vm->host, "port", vm->port, "account", vm->user,
	                                "fingerprint", vm->fingerprint, "via", vm->via, "binding",
	                                binding));
	free(binding);
	if (question.order->cwds)
		set_text(json_array_get(approval->targets, json_array_size(approval->targets) - 1),
		         "cwd", job->run->cwd);
	if (vm->approvers > approval->required)
		approval->required = vm->approvers;
	if (question.order->kind->note_target)
		question.order->kind->note_target(&question, findings);
}

static char *mask_check(const struct submission *submission)
{
	const struct mask_spec *masks = masks_site(submission->scheduler->inventory->masks);
	struct order *check = order_check(submission->batch->order);

	return check ? xstrdup(order_summary(check, masks)->command) : NULL;
}

/* A request has the worse verdict of its command and its check. */
static void note_verdict(struct approval *approval, const struct job *job)
{
	struct gate_question question = job_question(job);
	const struct run *run = job->run;

	if (!approval->verdict || run->destructive)
		replace_string(&approval->verdict, run->verdict);
	if (!question.order->check ||
	    text_equal(approval->verdict, verdict_name(VERDICT_DESTRUCTIVE)))
		return;

	enum verdict of_command = gate_judgement(&question)->verdict;

	question.order = order_check(question.order);

	enum verdict of_check = gate_judgement(&question)->verdict;

	if (of_check > of_command)
		replace_string(&approval->verdict, verdict_name(of_check));
}

static struct approval *draft(const struct submission *submission, const char *cause)
{
	const struct order *order = submission->batch->order;
	struct approval *approval = approval_new();
	json_t *findings = json_object();

	for (size_t i = 0; i < submission->len; i++) {
		const struct job *job = submission->jobs[i];
		const struct run *run = job->run;

		if (run_is_over(run))
			continue;
		add_target(approval, job, findings);
		note_verdict(approval, job);
		if (run->timeout_seconds > approval->timeout_seconds)
			approval->timeout_seconds = run->timeout_seconds;
		if (approval->kind)
			continue;
		approval->kind = xstrdup(run->kind);
		approval->command = xstrdup(run->command);
		approval->cwd = order->cwds ? NULL : xstrdup(run->cwd);
		approval->ticket = xstrdup(run->ticket);
		approval->why = job_mask_cause(job, cause);
		approval->requested_by = xstrdup(run->user);
		approval->on_behalf_of = xstrdup(run->on_behalf_of);
		approval->trigger = xstrdup(run->trigger);
		approval->chat = xstrdup(run->chat);
		approval->justification = xstrdup(run->justification);
	}
	if (order->kind->only_grants) {
		approval->runbook = xstrdup(order->runbook);
		approval->runbook_terms = json_deep_copy(order->runbook_terms);
	}
	approval->pause_seconds = order->pause_seconds;
	approval->check_command = mask_check(submission);
	approval->parallel = order->parallel;
	approval->stop_on_failure = order->stop_on_failure;
	approval->input_bytes = order_input_bytes(order);
	approval->input_sha256 = xstrdup(order->spooled_sha256);
	approval->exact = order_store(order, &submission->batch->actor);
	if (json_object_size(findings))
		json_object_set(approval->exact, STORED_FINDINGS, findings);
	json_decref(findings);
	approval->expires_at =
		approval->created_at +
		config_int(submission->scheduler->config, SETTING_APPROVAL_TTL) * 1000;
	return approval;
}

static bool ask_the_same(const struct approval *a, const struct approval *b)
{
	json_t *first = json_copy(a->exact), *second = json_copy(b->exact);

	json_object_del(first, STORED_FINDINGS);
	json_object_del(second, STORED_FINDINGS);

	bool same = json_equal(first, second);

	json_decref(first);
	json_decref(second);
	return same;
}

static struct approval *find_identical(const struct approvals *approvals,
                                       const struct approval *approval)
{
	for (size_t i = 0; i < approvals->open_count; i++) {
		struct approval *open = approvals->open[i];

		if (open->state == APPROVAL_PENDING && open->expires_at > approval->created_at &&
		    json_equal(open->targets, approval->targets) && ask_the_same(open, approval))
			return open;
	}
	return NULL;
}

void approvals_authorise(const struct approval *approval, size_t index, struct job *job)
{
	job->approved_binding =
		xstrdup(field_text(json_array_get(approval->targets, index), "binding"));
	job->run->approval = xstrdup(approval->id);
	job->run->break_glass = approval->break_glass;
}

static bool save_held(struct submission *submission, const struct approval *approval,
                      struct error *err)
{
	for (size_t i = 0; i < submission->len; i++) {
		struct job *job = submission->jobs[i];
		const char *cause = job->held_because ? job->held_because : approval->why;
		struct error why;

		if (run_is_over(job->run))
			continue;
		error_set(&why, REASON_NEEDS_APPROVAL,
		          "Needs approval: %s. It waits as request %s.", clip(cause, 700),
		          approval->id);
		job->run->approval = xstrdup(approval->id);
		job_set_end(job, RUN_BLOCKED, &why);
	}
	return submission_save(submission, err);
}

static bool save_break_glass(const struct approvals *approvals, struct submission *submission,
                             struct approval *approval, struct error *err)
{
	struct store *store = submission->scheduler->store;
	struct job *job = submission->jobs[0];

	approval->break_glass = approval->needs_review = true;
	approvals_set_closed(approvals, approval, APPROVAL_APPROVED,
	                     "Run without approval, by break-glass.");
	approvals_authorise(approval, 0, job);
	if (!submission_save(submission, err))
		return false;
	json_array_append_new(approval->runs, json_integer(job->run->id));
	if (!store_approval_save(store, approval, err))
		return false;
	return store_audit_add(
		store, approval->requested_by, "approval.break_glass", approval->id, NULL,
		json_pack("{ss sI so}", "vm", job->run->vm, "run", (json_int_t)job->run->id, "why",
	                  json_text(approval->justification)),
		err);
}

/* An agent must not use up its person's requests, nor those of its account's other people. */
static bool count_together(const struct approvals *approvals, const struct approval *a,
                           const struct approval *b)
{
	const char *manual = trigger_names[TRIGGER_MANUAL];

	if (!text_equal(a->requested_by, b->requested_by) ||
	    text_equal(a->trigger, manual) != text_equal(b->trigger, manual))
		return false;
	/* On a personal service an agent can name anyone. */
	return !approvals->inventory->shared || text_equal(a->on_behalf_of, b->on_behalf_of);
}

static bool may_add_request(const struct approvals *approvals, const struct approval *approval,
                            struct error *err)
{
	int64_t most = config_int(approvals->config, SETTING_USER_PENDING_REQUESTS), pending = 0;

	for (size_t i = 0; i < approvals->open_count; i++) {
		const struct approval *open = approvals->open[i];

		pending += open->state == APPROVAL_PENDING &&
		           count_together(approvals, open, approval);
	}
	if (pending < most)
		return true;
	return failure(err, REASON_BUSY,
	               "%s already has %" PRId64
	               " requests pending, the limit (max_pending_requests_per_user). Wait for a "
	               "decision, or withdraw one.",
	               approval->requested_by, most);
}

static bool save_new(const struct approvals *approvals, struct submission *submission,
                     struct approval *approval, struct error *err)
{
	bool break_glass = submission->batch->order->break_glass;

	if (!break_glass && !may_add_request(approvals, approval, err))
		return false;
	if (!store_approval_save(approvals->store, approval, err))
		return false;
	if (break_glass)
		return save_break_glass(approvals, submission, approval, err);
	return save_held(submission, approval, err);
}

struct approval *approvals_request(struct approvals *approvals, struct submission *submission,
                                   const char *cause, bool *is_new, struct error *err)
{
	char *explained = cover_explain_hold(approvals, submission, cause);
	struct approval *approval = draft(submission, explained);

	free(explained);

	bool break_glass = submission->batch->order->break_glass;
	struct approval *identical = break_glass ? NULL : find_identical(approvals, approval);

	if (identical) {
		approval_free(approval);
		if (!save_held(submission, identical, err))
			return NULL;
		if (submission->batch->order->kind->tries_guard)
			justify_by_run(approvals, identical, submission->jobs[0]->run);
		return identical;
	}

	bool ok = store_begin(approvals->store, err);

	if (ok)
		ok = save_new(approvals, submission, approval, err);
	if (!store_end(approvals->store, ok, err)) {
		approval_free(approval);
		return NULL;
	}
	keep_open(approvals, approval);
	wall_timer_wake(&approvals->expiry);
	*is_new = true;
	return approval;
}

void approvals_set_closed(const struct approvals *approvals, struct approval *approval,
                          enum approval_state state, const char *message)
{
	approval->state = state;
	approval->closed_at = clock_wall_ms();
	replace_string(&approval->message, message);
	if (!retry_needs_text(approvals, approval)) {
		json_decref(approval->exact);
		approval->exact = NULL;
	}
}

void approvals_adopt(struct approvals *approvals, struct approval *approval)
{
	struct approval **open = approvals->open;
	bool stays = false;

	for (size_t i = 0; i < approvals->open_count; i++) {
		if (strcmp(open[i]->id, approval->id) != 0)
			continue;
		approval_free(open[i]);
		open[i] = approval;
		stays = approval->state == APPROVAL_PENDING || approval->needs_review;
		if (!stays)
			memmove(open + i, open + i + 1,
			        (--approvals->open_count - i) * sizeof(*open));
		break;
	}
	approvals->listener.changed(approvals->listener.context, approval, false);
	if (!stays)
		standing_adopt(approvals, approval);
}

bool approvals_close(struct approvals *approvals, const char *id, enum approval_state state,
                     const char *message, struct error *err)
{
	struct approval *approval = store_approval_load(approvals->store, id, err);

	if (!approval)
		return false;
	approvals_set_closed(approvals, approval, state, message);
	if (!store_approval_save(approvals->store, approval, err)) {
		approval_free(approval);
		return false;
	}
	approvals_adopt(approvals, approval);
	return true;
}

/* A workspace takes no right on its VM, and stays its chat's. */
static bool may_run_on(const struct gate_question *question, const struct vm *vm)
{
	if (question->box_target.workspace)
		return rights_anywhere(&question->rights) & PERM_EXEC;
	return (rights_on(&question->rights, vm) & PERM_EXEC) &&
	       (!question->box_target.host || question->box_target.granted);
}

static bool target_still_holds(const struct gate_question *question, const json_t *target,
                               struct error *why)
{
	const struct vm *vm = route_target(&question->route);
	const char *name = question->target;

	if (!vm)
		return failure(why, REASON_VM_CHANGED, "%s was deleted.", name);

	char *binding = question_binding(question);
	bool same = field_is(target, "binding", binding);

	free(binding);
	if (!same)
		return failure(why, REASON_VM_CHANGED,
		               "The address, credential or protections of %s changed.", name);
	if (question->rights.person_lacks_role)
		return failure(why, REASON_PERMISSION_DENIED,
		               "%s, for whom it was asked, no longer holds a role.",
		               question->rights.actor->on_behalf_of);
	if (!may_run_on(question, vm))
		return failure(why, REASON_PERMISSION_DENIED,
		               "%s may no longer run commands on %s.", question->rights.actor->user,
		               name);
	return true;
}

bool approvals_still_hold(struct approvals *approvals, const struct approval *approval,
                          enum membership membership, struct error *why)
{
	struct actor actor = {.user = approval->requested_by,
	                      .on_behalf_of = approval->on_behalf_of};
	const struct run_kind *kind = approvals_kind(approvals, approval);
	struct order anything = {.kind = kind};
	const json_t *target;
	size_t i;

	if (!approval->exact || !kind)
		return failure(why, REASON_VM_CHANGED, "Its text was erased.");
	json_array_foreach (approval->targets, i, target) {
		struct gate_question question =
			inventory_question_by(approvals->inventory, &actor, &anything,
		                              field_text(target, "name"), membership);

		if (!target_still_holds(&question, target, why))
			return false;
	}
	return true;
}

void approvals_void_outdated(struct approvals *approvals)
{
	struct error why, unsaved; /* a decision checks again */

	for (size_t i = approvals->open_count; i--;) {
		const struct approval *approval = approvals->open[i];

		if (approval->state == APPROVAL_PENDING &&
		    !approvals_still_hold(approvals, approval, MEMBERSHIP_LIKELY, &why))
			approvals_close(approvals, approval->id, APPROVAL_VOID, why.message,
			                &unsaved);
	}
	standing_end_outdated(approvals);
}

static void explain_end(const struct approvals *approvals, const struct approval *approval,
                        const char *result, struct error *err)
{
	const struct run_kind *kind = approvals_kind(approvals, approval);
	const char *id = approval->id, *message = approval->message ? approval->message : "";

	switch (approval->state) {
	case APPROVAL_DENIED:
		error_set(err, REASON_DENIED, "Request %s was not approved. %s", id, message);
		break;
	case APPROVAL_EXPIRED:
		if (kind && kind->after_expiry)
			error_set(err, REASON_EXPIRED, "Request %s expired, and %s", id,
			          kind->after_expiry);
		else
			error_set(err, REASON_EXPIRED,
			          "Request %s expired%s. %s can ask again: sandboxvm "
			          "approvals retry %s",
			          id, result, approval->requested_by, id);
		break;
	case APPROVAL_WITHDRAWN:
		error_set(err, REASON_CANCELLED, "Request %s was withdrawn%s. %s", id, result,
		          message);
		break;
	case APPROVAL_VOID:
		/* It may have run on other targets before one proved to be changed. */
		error_set(err, REASON_VM_CHANGED,
		          "Request %s is void%s. %s Run the command again if it is still needed.",
		          id, json_array_size(approval->runs) > 1 ? "" : result, message);
		break;
	case APPROVAL_APPROVED:
	case APPROVAL_PENDING:
		error_set(
			err, REASON_NOT_PENDING,
			"Request %s is %s already. `sandboxvm approvals show %s` has the details.",
			id, approval_state_names[approval->state], id);
		break;
	}
}

void approvals_explain_end(const struct approvals *approvals, const struct approval *approval,
                           struct error *err)
{
	explain_end(approvals, approval, ", and nothing ran", err);
}

void approvals_explain_end_of_try(const struct approvals *approvals,
                                  const struct approval *approval, struct error *err)
{
	explain_end(approvals, approval, ", and nothing was changed", err);
}
