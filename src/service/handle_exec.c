/* Requests that start, judge, follow or cancel runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/approvals/justify.h"
#include "core/approvals/retry.h"
#include "core/inventory/masks.h"
#include "core/inventory/question.h"
#include "core/policy/order_directory.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/aside.h"
#include "core/store/held.h"
#include "kinds/command/command.h"
#include "kinds/command/lookup.h"
#include "kinds/common/state.h"
#include "kinds/file/list.h"
#include "kinds/file/put.h"
#include "kinds/file/uploads.h"
#include "service/cancel.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/replay.h"
#include "service/session.h"
#include "service/upload_call.h"
#include "service/watch.h"

static bool expand_targets(const struct call *call, struct strlist *names, struct error *err)
{
	struct rights rights = call_rights(call);

	return registry_expand(&call->service->inventory->registry, &rights,
	                       field_text(call->params, "targets"), names, err);
}

typedef struct order *order_parser(const struct config *config, const struct run_kind *kind,
                                   const json_t *params, struct error *err);

static void start(struct call *call, const struct run_kind *kind, order_parser *parse)
{
	struct strlist targets = {0};
	struct order *order = NULL;
	struct error err;

	if (expand_targets(call, &targets, &err))
		order = parse(call->service->config, kind, call->params, &err);
	if (!order)
		call_fail(call, &err);
	else if (field_given(call->params, "size"))
		call_submit_upload(call, order, &targets);
	else
		call_submit(call, order, &targets);
	strlist_free(&targets);
}

void handle_exec(struct call *call)
{
	start(call, &command_kind, order_parse);
}

void handle_lookup(struct call *call)
{
	start(call, &lookup_kind, order_parse);
}

void handle_file_read(struct call *call)
{
	start(call, &read_kind,
	      field_bool(call->params, "download") ? file_transfer_order : order_parse);
}

void handle_file_put(struct call *call)
{
	start(call, &put_kind, order_parse);
}

void handle_file_list(struct call *call)
{
	start(call, &list_kind, order_parse);
}

struct retry {
	struct call *call;
	const struct approval *earlier;
};

static void watch_retry(void *context, const struct submission *submission,
                        const struct approval *approval)
{
	const struct retry *retry = context;
	bool was_taken = approval != NULL;

	/* One that the gate refused outright can be tried later. */
	for (size_t i = 0; i < submission->len; i++)
		was_taken |= !run_is_over(submission->jobs[i]->run);
	if (was_taken)
		retry_note_made(retry->call->service->approvals, retry->earlier);
	watch_submission(retry->call, submission, approval);
}

/* The caller frees it. */
static struct approval *load_retryable(const struct call *call, struct strlist *targets,
                                       struct error *err)
{
	struct approvals *approvals = call->service->approvals;
	struct approval *approval = approvals_get(approvals, field_text(call->params, "id"), err);
	struct rights rights = call_rights(call);

	if (!approval)
		return NULL;
	if (retry_is_allowed(&rights, approval, err) &&
	    retry_targets(approvals, approval, targets, err))
		return approval;
	approval_free(approval);
	return NULL;
}

/* It is checked again, since another call may have retried it meanwhile. */
static void retry_judged(struct judging *judging)
{
	struct call *call = judging->call;
	struct order *order = judging->order;
	struct strlist targets = {0};
	struct error err;
	struct approval *approval = load_retryable(call, &targets, &err);
	bool ok = false;

	if (approval && upload_is_kept(call->service->kinds->uploads, order, &err)) {
		judging->order = NULL;
		ok = submit(call->service->approvals, &call->session->actor, order, &targets,
		            watch_retry, &(struct retry){call, approval}, &err);
	}
	if (!ok)
		call_fail(call, &err);
	strlist_free(&targets);
	approval_free(approval);
}

void handle_approvals_retry(struct call *call)
{
	static const struct judging_type type = {.may_join = true, .judged = retry_judged};
	struct strlist targets = {0};
	struct error err;
	struct approval *approval = load_retryable(call, &targets, &err);

	if (approval)
		judging_start(NULL, &type, call,
		              approvals_order(call->service->approvals, approval), &targets);
	else
		call_fail(call, &err);
	strlist_free(&targets);
	approval_free(approval);
}

static json_t *justify(const struct call *call, struct error *err)
{
	struct rights rights = call_rights(call);
	char *reason;

	if (!note_parse(call->params, "why", &reason, err))
		return NULL;
	if (!reason) {
		error_set(err, REASON_INVALID, "The reason is empty. Give one.");
		return NULL;
	}

	json_t *request = justify_request(call->service->approvals, &rights,
	                                  field_text(call->params, "id"), reason, err);

	free(reason);
	return request;
}

void handle_approvals_justify(struct call *call)
{
	struct error err;
	json_t *request = justify(call, &err);

	if (request)
		call_reply(call, request);
	else
		call_fail(call, &err);
}

static bool justify_stopped(const struct call *call, struct error *err)
{
	struct job *job = watches_find_asked(call, field_int(call->params, "id", 0));
	char *reason = NULL, *masked = NULL;
	bool ok = false;

	if (!job)
		return failure(err, REASON_PERMISSION_DENIED,
		               "That run is not waiting for a reason from you. It may have ended.");
	if (!note_parse(call->params, "why", &reason, err))
		goto out;
	if (reason && !masks_apply(call->service->inventory->masks, reason, &masked, err))
		goto out;
	aside_give_why(job, masked);
	ok = true;
out:
	free(masked);
	free(reason);
	return ok;
}

void handle_runs_justify(struct call *call)
{
	struct error err;

	if (justify_stopped(call, &err))
		call_reply(call, NULL);
	else
		call_fail(call, &err);
}

json_t *marks_to_json(const struct judgement *judgement)
{
	json_t *marks = json_array();

	for (size_t i = 0; i < judgement->mark_count; i++)
		json_array_append_new(marks,
		                      json_pack("[II]", (json_int_t)judgement->marks[i].start,
		                                (json_int_t)judgement->marks[i].end));
	return marks;
}

static json_t *judgement_to_json(const struct judgement *judgement)
{
	return json_pack("{ss so so sb sb}", "verdict", verdict_name(judgement->verdict), "why",
	                 json_text(judgement->why), "marks", marks_to_json(judgement), "escalates",
	                 judgement->escalates, "guarded", judgement->guarded);
}

/* The answer for the target that the gate restricts most. */
static json_t *ask_gate(const struct call *call, struct order *order, const struct strlist *targets)
{
	static const char *const actions[] = {"run", "hold", "refuse"};
	const struct judgement *worst = NULL;
	enum gate_action strictest = GATE_RUN;
	struct error cause = {0};
	bool guarded = false;

	for (size_t i = 0; i < targets->len; i++) {
		struct gate_question question = inventory_question(
			call->service->inventory, &call->session->actor, order, targets->items[i]);
		const struct judgement *judgement = gate_judgement(&question);
		struct error why;
		enum gate_action action = gate_decide(&question, &why);

		if (!worst || judgement->verdict > worst->verdict)
			worst = judgement;
		if (action == GATE_RUN && runs_guarded(&question))
			guarded = true;
		if (action > strictest) {
			strictest = action;
			cause = why;
		}
	}

	json_t *answer = judgement_to_json(
		worst ? worst
		      : order_judge(order, DIALECT_BASH, config_site_rules(call->service->config)));

	if (worst) {
		set_text(answer, "action", actions[strictest]);
		set_bool(answer, "guarded", guarded && strictest == GATE_RUN);
		set_text(answer, "reason", reason_name(cause.reason));
		set_text(answer, "message", cause.reason ? cause.message : NULL);
	}
	return answer;
}

static void classify_judged(struct judging *judging)
{
	if (judging->order->judge_failed)
		call_fail(judging->call, judging->order->refusal);
	else
		call_reply(judging->call,
		           ask_gate(judging->call, judging->order, &judging->targets));
}

/* Takes over line. */
static void start_classifying(struct call *call, char *line, const struct strlist *targets)
{
	static const struct judging_type type = {.only_judges = true, .judged = classify_judged};
	struct order *order = order_new(&command_kind, 0);
	struct error err;

	order->text = line;
	if (!order_parse_directory(order, call->params, &err)) {
		order_free(order);
		call_fail(call, &err);
		return;
	}
	order_settle_directories(order, targets);
	judging_start(NULL, &type, call, order, targets);
}

void handle_classify(struct call *call)
{
	struct strlist targets = {0};
	struct buf line = SECRET_BUF;
	struct error err;

	field_bytes(call->params, "command", &line);
	if (strlen(buf_str(&line)) != line.len) {
		call_failf(call, REASON_INVALID,
		           "The command contains a NUL byte, which a shell can't take. Remove it.");
	} else if (field_given(call->params, "targets") && !expand_targets(call, &targets, &err)) {
		call_fail(call, &err);
	} else {
		start_classifying(call, buf_take(&line), &targets);
	}
	buf_free(&line);
	strlist_free(&targets);
}

/* The caller frees it. */
static struct run *load_visible_run(const struct call *call, struct error *err)
{
	int64_t id = field_int(call->params, "id", 0);
	struct run *run = store_run_load(call->service->store, id, err);
	struct visibility visibility;

	if (!run)
		return NULL;
	call_visibility(call, &visibility);
	if (!visibility_has_run(&visibility, run)) {
		error_set(err, REASON_PERMISSION_DENIED,
		          "Run %" PRId64
		          " is not one that you may see. `sandboxvm runs list` shows those.",
		          id);
		run_free(run);
		run = NULL;
	}
	visibility_clear(&visibility);
	return run;
}

void handle_runs_get(struct call *call)
{
	struct error err;
	struct run *run = load_visible_run(call, &err);

	if (!run) {
		call_fail(call, &err);
		return;
	}

	const struct job *job = job_find(call->service->scheduler, run->id);
	json_t *object = run_to_json(job ? job->run : run, true);

	store_add_outcome(call->service->store, object);
	add_rollout(object, rollout_of_run(call->service->scheduler, run));
	reply_with_pulls_of_run(call, object, run);
	run_free(run);
}

void handle_runs_follow(struct call *call)
{
	struct error err;
	struct run *run = load_visible_run(call, &err);

	if (run && audit_open_terminal(call, run, "shell.watch", &err))
		watch_follow(call, run);
	else
		call_fail(call, &err);
	run_free(run);
}

void handle_runs_replay(struct call *call)
{
	struct error err;
	struct run *run = load_visible_run(call, &err);

	if (run)
		replay_start(call, run);
	else
		call_fail(call, &err);
}

static void cancel_whole_fleet(struct call *call)
{
	struct error err;
	struct run *run = load_visible_run(call, &err);

	if (run && cancel_fleet(call->service, &call->session->actor, run, &err))
		call_reply(call, json_object());
	else
		call_refuse(call, &err);
	run_free(run);
}

static void cancel_one_run(struct call *call)
{
	struct error err;
	struct run *run = load_visible_run(call, &err);

	if (!run)
		goto refused;

	int64_t id = cancel_subject(call->service, run);

	if (!cancel_run(call->service, &call->session->actor, run, &err))
		goto refused;
	if (!audit_open_terminal(call, run, "shell.end", &err))
		goto refused;
	/* A queued run is over by now. */
	run_free(run);
	run = store_run_load(call->service->store, id, &err);
	if (!run)
		goto refused;
	watch_until_over(call, run);
	run_free(run);
	return;
refused:
	call_refuse(call, &err);
	run_free(run);
}

void handle_runs_cancel(struct call *call)
{
	if (field_bool(call->params, "fleet"))
		cancel_whole_fleet(call);
	else
		cancel_one_run(call);
}
