#include "core/scheduler/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/inventory/question.h"
#include "core/scheduler/aside.h"
#include "core/scheduler/outcome.h"
#include "core/scheduler/queue.h"
#include "core/scheduler/terminal_log.h"

struct gate_question job_question(const struct job *job)
{
	struct gate_question question = inventory_question(
		job->scheduler->inventory, &job->batch->actor, job->batch->order, job->run->vm);

	question.approved = job->approved_binding != NULL;
	return question;
}

struct kind_state *job_kind_state(const struct job *job)
{
	return job->scheduler->inventory->kinds.state;
}

static const struct run_kind *kind_of(const struct job *job)
{
	return job->batch->order->kind;
}

static const struct mask_spec *site_masks(const struct job *job)
{
	return masks_site(job->scheduler->inventory->masks);
}

static void describe_order(struct job *job)
{
	struct batch *batch = job->batch;
	const struct order *order = batch->order;
	const struct actor *actor = &batch->actor;
	struct run *run = job->run;
	const struct summary *summary = order_summary(batch->order, site_masks(job));

	run->kind = xstrdup(order->kind->name);
	if (!order->kind->only_grants)
		run->runbook = xstrdup(order->runbook);
	run->command = xstrdup(summary->command);
	run->masked = summary->masked;
	run->justification = xstrdup(summary->justification);
	run->cwd =
		xstrdup(order_mask_label(batch->order, site_masks(job), order_cwd(order, run->vm)));
	run->ticket = xstrdup(order_mask_label(batch->order, site_masks(job), order->ticket));
	run->user = xstrdup(actor->user);
	run->on_behalf_of = xstrdup(actor->on_behalf_of);
	run->trigger = xstrdup(trigger_names[actor->trigger]);
	run->chat = xstrdup(actor->chat);
	run->destructive = order->kind->destructive;
	run->guarded = order->kind->always_guarded;
	if (batch->input_sha256) {
		run->input_bytes = order_input_bytes(order);
		run->input_sha256 = xstrdup(batch->input_sha256);
	}
}

static void describe_target(struct job *job, const struct gate_question *question)
{
	const struct judgement *judgement = gate_judgement(question);
	const struct vm *vm = route_target(&question->route);
	struct run *run = job->run;

	run->timeout_seconds = gate_timeout_seconds(question);
	run->follow = job->cap == RUN_CAP_FOLLOWS;
	if (judgement) {
		free(run->why);
		run->why = job_mask_cause(job, judgement->why);
		replace_string(&run->verdict, verdict_name(judgement->verdict));
		run->destructive =
			judgement->verdict == VERDICT_DESTRUCTIVE && !kind_of(job)->always_guarded;
	}
	/* A refusal must not tell where a VM is. */
	if (!vm || !rights_on(&question->rights, vm))
		return;
	run->port = vm->port;
	replace_string(&run->host, vm->host);
	replace_string(&run->account, vm->user);
	replace_string(&run->fingerprint, vm->fingerprint);
}

char *job_mask_cause(const struct job *job, const char *cause)
{
	return xstrdup(order_mask_cause(job->batch->order, site_masks(job), cause));
}

/* What the service carries out itself leaves the workspace asleep. */
static int64_t entered_box_target(const struct gate_question *question)
{
	return question->order->kind->perform ? 0 : question->box_target.id;
}

struct job *job_new(struct scheduler *scheduler, struct batch *batch, const char *target)
{
	struct job *job = xmalloc(sizeof(*job));

	*job = (struct job){
		.scheduler = scheduler, .batch = batch, .run = run_new(), .printed = SECRET_BUF};
	batch->references++;
	batch->targets++;
	job->run->vm = xstrdup(target);

	struct gate_question question = job_question(job);

	job->run->target = question_target(&question);
	job->host_id = question.route.len ? route_target(&question.route)->id : 0;
	job->box_target_id = entered_box_target(&question);
	if (kind_of(job)->cap)
		job->cap = kind_of(job)->cap(&question);
	job->is_long = !job->cap && asks_for_long_read(&question);
	describe_order(job);
	describe_target(job, &question);
	return job;
}

void job_free(struct job *job)
{
	queue_leave(job);
	if (job->listed)
		TAILQ_REMOVE(&job->scheduler->jobs, job, link);
	attempt_free(job->attempt);
	feed_release(job->feed);
	terminal_log_free(job->terminal_log);
	if (job->state)
		kind_of(job)->free_state(job->state);
	batch_release(job->batch);
	run_free(job->run);
	free(job->approved_binding);
	free(job->tried_binding);
	free(job->stop);
	buf_free(&job->printed);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		backlog_clear(&job->further[stream]);
	free(job);
}

struct job *job_find(const struct scheduler *scheduler, int64_t run_id)
{
	struct job *job;

	TAILQ_FOREACH (job, &scheduler->jobs, link)
		if (job->run->id == run_id && !job->unrecorded)
			return job;
	return NULL;
}

bool job_involves(const struct job *job, int64_t vm_id)
{
	const struct permit_terms *terms = job->attempt ? attempt_terms(job->attempt) : NULL;

	for (size_t i = 0; terms && i < terms->route_len; i++)
		if (terms->route[i]->id == vm_id)
			return true;
	return job->host_id == vm_id;
}

static void on_checked(struct job *job)
{
	job->passed_check = true;
	if (job->checked)
		job->checked(job);
}

static struct recording recording_for(const struct job *job)
{
	struct batch *batch = job->batch;
	/* A digest writes the record's output itself, such as a report that names its VM. */
	bool records_stdout = !kind_of(job)->digest && kind_of(job)->most_stored;

	return (struct recording){
		.keeps_end_of_stdout = records_stdout,
		.sends_further = job->run->follow,
		.sameness = records_stdout && batch->targets > 1 ? &batch->sameness : NULL,
	};
}

/* A check that the guard stops has simply failed. */
static bool may_become_request(const struct job *job)
{
	return kind_of(job)->tries_guard && !job->checked_run && !job->stop;
}

static void on_ended(void *argument, const struct ssh_result *result)
{
	struct job *job = argument;
	const struct attempt *attempt = job->attempt;
	const struct output_summary *output = attempt_output(attempt);
	const struct kinds *kinds = &job->scheduler->inventory->kinds;

	terminal_log_save(job);
	job->attempt = NULL;
	if (job->box_target_id)
		kinds->box_targets->leave(kinds->state, job, result);
	outcome_note_health(job->scheduler, attempt_terms(attempt), result);
	outcome_note_guard(job->scheduler, attempt_terms(attempt), result);
	if (result->outcome == SSH_TOOLS_MISSING && !job->stop) {
		kind_of(job)->lacks_tool(job, result->missing_tools.items[0]);
		return;
	}
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		job_complete_output(job, stream, &output->streams[stream]);
	if (recording_for(job).sameness && !output->lost)
		sameness_assign(&job->batch->sameness, output, job->run);
	outcome_record(job, result, output);
	if (may_become_request(job) && outcome_needs_approval(result)) {
		aside_enter(job, outcome_guard_cause(job, result));
		return;
	}
	outcome_end(job, result);
	if (kind_of(job)->sees_output)
		kind_of(job)->sees_output(job, NULL, 0);
	outcome_take_trailer(job, attempt_terms(attempt), &output->trailer);
	if (job->feed) {
		char *sha256 = feed_digest(job->feed, &job->run->input_bytes);

		/* A hash of a few keystrokes could be guessed, and with it a password. */
		replace_string(&job->run->input_sha256, kind_of(job)->interactive ? NULL : sha256);
		free(sha256);
	}
	if (kind_of(job)->conclude)
		kind_of(job)->conclude(job, result);
	if (!kind_of(job)->digest) {
		job_conclude(job, result);
		return;
	}

	bool later = kind_of(job)->digests_later;

	kind_of(job)->digest(job, &job->printed);
	if (!later)
		job_digested(job, result);
}

bool job_has_same_target(const struct job *job, const struct gate_question *question)
{
	struct target target = question_target(question);
	const char *bound = job->held_because ? job->tried_binding : job->approved_binding;

	/* The gate has the words for one that is gone. */
	if (target.kind == TARGET_NONE)
		return true;

	bool same = target_equal(target, job->run->target) &&
	            entered_box_target(question) == job->box_target_id;

	if (same && bound) {
		char *binding = question_binding(question);

		same = strcmp(binding, bound) == 0;
		free(binding);
	}
	return same;
}

static bool is_still_that_vm(const struct job *job, const struct gate_question *question,
                             struct error *why)
{
	if (job_has_same_target(job, question))
		return true;
	return failure(why, REASON_VM_CHANGED,
	               "%s was changed while this run waited, so it did not start. Ask again.",
	               job->run->vm);
}

static void explain_late_hold(struct error *why)
{
	if (why->reason == REASON_NEEDS_APPROVAL)
		error_set(why, REASON_VM_CHANGED,
		          "While this run waited, it came to need approval: %s. Ask again.",
		          why->message);
}

static struct permit *get_permit(const struct job *job, const struct gate_question *question,
                                 struct error *why)
{
	if (!is_still_that_vm(job, question, why))
		return NULL;
	return gate_permit(question, why);
}

/* Takes over permit. */
static bool make_attempt(struct job *job, const struct gate_question *question,
                         struct permit *permit, struct error *why)
{
	const struct run_kind *kind = kind_of(job);

	job->attempt = attempt_new(
		job->scheduler, question->order, permit, question->rights.agent && !kind->digest,
		(struct attempt_hooks){job_take_output, on_checked, terminal_log_close_as_full,
	                               on_ended, job},
		why);
	if (!job->attempt)
		return false;
	if (job->run->id)
		describe_target(job, question);
	if (!kind->prepare || kind->prepare(job, why))
		return true;
	attempt_free(job->attempt);
	job->attempt = NULL;
	return false;
}

static void describe_guard(struct job *job, const struct gate_question *question)
{
	job->run->guarded = attempt_terms(job->attempt)->guarded;
	if (!job->run->guarded)
		return;
	job->run->destructive = false;
	free(job->tried_binding);
	job->tried_binding = question_binding(question);
}

bool job_prepare(struct job *job)
{
	struct gate_question question = job_question(job);
	struct error why;
	struct permit *permit = get_permit(job, &question, &why);

	if (!permit) {
		explain_late_hold(&why);
		job_set_end(job, RUN_BLOCKED, &why);
		return false;
	}
	if (!make_attempt(job, &question, permit, &why)) {
		job_set_end(job, RUN_FAILED, &why);
		return false;
	}
	describe_guard(job, &question);
	job->run->timeout_seconds = attempt_terms(job->attempt)->timeout_seconds;
	job_tap(job, job->tapped);
	if (question.order->credentials.len && !job->run->credential)
		job->run->credential = strlist_join(&question.order->credentials, ",");
	job->run->status = RUN_RUNNING;
	if (!job->run->started_at)
		job->run->started_at = clock_wall_ms();
	return true;
}

bool job_save(struct job *job, struct error *err)
{
	if (job->unrecorded)
		return true;
	return store_run_save(job->scheduler->store, job->run, err);
}

static void announce(const struct job *job)
{
	const struct run_listener *listener = &job->scheduler->listener;

	if (job->run->id)
		listener->run_changed(listener->context, job->run);
}

static void stop_attempt(struct job *job, const struct error *why)
{
	for (; job && !job->stop; job = job->delegate) {
		job->stop = memcpy(xmalloc(sizeof(*why)), why, sizeof(*why));
		if (job->attempt)
			attempt_cancel(job->attempt);
	}
}

static void launch(struct job *job)
{
	const struct kinds *kinds = &job->scheduler->inventory->kinds;

	if (job->box_target_id)
		job->parked = !kinds->box_targets->enter(kinds->state, job);
	if (!job->parked)
		attempt_launch(job->attempt, job->batch->order, job->feed, recording_for(job));
}

/* Its permit is as old as the wait. A job that is stopped now ends without reaching the VM. */
static void ask_gate_again(struct job *job)
{
	struct gate_question question = job_question(job);
	struct error why;
	bool may_run = is_still_that_vm(job, &question, &why);

	if (may_run)
		may_run = gate_decide(&question, &why) == GATE_RUN;
	if (may_run)
		return;
	explain_late_hold(&why);
	stop_attempt(job, &why);
}

void job_launch_parked(struct scheduler *scheduler)
{
	struct job *job;

	TAILQ_FOREACH (job, &scheduler->jobs, link) {
		if (!job->parked)
			continue;
		ask_gate_again(job);
		launch(job);
	}
}

void job_list(struct job *job)
{
	if (!job->listed)
		TAILQ_INSERT_TAIL(&job->scheduler->jobs, job, link);
	job->listed = true;
}

void job_publish(struct job *job)
{
	job_list(job);
	announce(job);
	if (!job->attempt)
		return;
	if (job->batch->order->streamed && !job->feed) {
		struct error why;

		error_set(&why, REASON_CANCELLED,
		          "Not started, because nobody was left to send its input. Ask again.");
		stop_attempt(job, &why);
	}
	launch(job);
}

void job_dispatch(struct job *job)
{
	struct error unsaved;

	if (!job_prepare(job)) {
		job_conclude(job, NULL);
	} else if (!job_save(job, &unsaved)) {
		/* No command starts before its record is durable. */
		job->run->started_at = 0;
		job_set_end(job, RUN_FAILED, &unsaved);
		job_conclude(job, NULL);
	} else {
		job_publish(job);
	}
}

void job_stop(struct job *job, const struct error *why)
{
	if (job->waiting || job->held_because) {
		bool by_the_gate = reason_exit_code(why->reason) == EXIT_REFUSED;

		job_set_end(job, by_the_gate ? RUN_BLOCKED : RUN_FAILED, why);
		job_conclude(job, NULL);
		return;
	}
	stop_attempt(job, why);
}

void job_set_end(struct job *job, enum run_status status, const struct error *why)
{
	struct run *run = job->run;

	run->status = status;
	run->reason = why->reason;
	run->finished_at = clock_wall_ms();
	free(run->message);
	run->message = why->message[0] ? job_mask_cause(job, why->message) : NULL;
	run->never_started =
		status != RUN_SUCCEEDED && run->duration_ms < 0 && !run->may_be_running;
	if (run->never_started && why->reason == REASON_INTERRUPTED)
		run_set_never_started(run);
}

/* The result is true, so it is told, marked as not yet durable, and kept to be saved later. */
static void announce_unsaved(struct job *job, const struct error *unsaved)
{
	struct run *run = job->run;
	enum reason reason = run->reason;
	char *message = run->message;

	if (reason != REASON_STORE_FAILED)
		run->message =
			xasprintf("%s%sThis result is not recorded yet: %s", message ? message : "",
		                  message ? " " : "", unsaved->message);
	run->reason = REASON_STORE_FAILED;
	announce(job);
	if (run->message != message)
		free(run->message);
	run->message = message;
	run->reason = reason;
}

void job_conclude(struct job *job, const struct ssh_result *result)
{
	struct scheduler *scheduler = job->scheduler;
	struct error unsaved;
	bool had_record = job->run->id != 0, saved = job_save(job, &unsaved);

	rollout_note_end(job);
	queue_leave(job);
	if (saved)
		announce(job);
	else if (had_record)
		announce_unsaved(job, &unsaved);
	if (job->over)
		job->over(job, result);
	if (!saved && had_record) {
		scheduler_save_later(scheduler, job->run);
		job->run = NULL;
	}
	job_free(job);
}

void job_tap(struct job *job, bool tapped)
{
	job->tapped = tapped;
	if (job->attempt)
		attempt_tap(job->attempt, tapped || kind_of(job)->digest);
}

void job_pause(struct job *job, bool paused)
{
	if (job->attempt)
		attempt_pause(job->attempt, paused);
}
