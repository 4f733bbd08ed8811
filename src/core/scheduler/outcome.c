#include "core/scheduler/outcome.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "core/inventory/vms.h"
#include "core/policy/enter.h"
#include "core/policy/verdicts.h"

enum {
	MOST_QUOTED_BYTES = 500, /* of the guard's text, in a message */
};

bool outcome_needs_approval(const struct ssh_result *result)
{
	return result->outcome == SSH_GUARD_STOPPED || result->outcome == SSH_GUARD_UNABLE;
}

/* A file's name may hold a line break, with which it could pass for words of ours. */
static char *quote_guard(const char *text)
{
	struct buf line = {0};

	text_escape(&line, text, strlen(text), 0);

	char *quote = xasprintf("%s%s", clip(buf_str(&line), MOST_QUOTED_BYTES),
	                        line.len > MOST_QUOTED_BYTES ? "..." : "");

	buf_free(&line);
	return quote;
}

char *outcome_guard_cause(const struct job *job, const struct ssh_result *result)
{
	const struct run *run = job->run;
	char *quote, *cause;
	struct error why;

	if (run->stopped) {
		quote = quote_guard(field_text(run->stopped, "target"));
		cause = effect_sentence(result->guard.action, quote);
	} else {
		quote = quote_guard(result->guard.text);
		hold_for_lack_of_guard(run->why ? run->why : "it needs the guard", run->vm, quote,
		                       &why);
		cause = job_mask_cause(job, why.message);
	}
	free(quote);
	return cause;
}

/* For a run that makes no request. */
static enum run_status explain_guard(const struct job *job, const struct ssh_result *result,
                                     struct error *why)
{
	if (job->stop) {
		*why = *job->stop;
		return RUN_FAILED;
	}

	char *cause = outcome_guard_cause(job, result);

	error_set(why, REASON_FAILED, "Stopped: %s.", cause);
	free(cause);
	return RUN_FAILED;
}

static enum run_status explain_exit(const struct job *job, const struct ssh_result *result,
                                    struct error *why)
{
	const struct run_kind *kind = job->batch->order->kind;

	if (result->exit_code && result->signal[0]) {
		error_set(why, REASON_NONE, "Ended by signal %s.", result->signal);
		return RUN_FAILED;
	}
	if (result->exit_code)
		error_set(why, REASON_NONE, "%s", result->hint);
	if (kind->explain_exit)
		kind->explain_exit(job, result->exit_code, why);
	return result->exit_code ? RUN_FAILED : RUN_SUCCEEDED;
}

static void explain_timeout(const struct job *job, struct error *why)
{
	int seconds = job->run->timeout_seconds;

	if (job->run->follow)
		error_set(why, REASON_TIMEOUT,
		          "Timed out after %d s of following. Run it again to go on.", seconds);
	else
		error_set(why, REASON_TIMEOUT,
		          "Timed out after %d s. Narrow the command, or ask for more time with "
		          "--timeout.",
		          seconds);
}

/* A stop without a reason is a run's normal end. */
static enum run_status explain_stop(const struct job *job, const struct ssh_result *result,
                                    struct error *why)
{
	*why = *job->stop;
	if (why->reason)
		return RUN_FAILED;
	if (result->duration_ms >= 0)
		return RUN_SUCCEEDED;
	why->reason = REASON_CANCELLED;
	return RUN_FAILED;
}

static enum run_status explain(const struct job *job, const struct ssh_result *result,
                               struct error *why)
{
	switch (result->outcome) {
	case SSH_KEY_FETCHED:
		return RUN_SUCCEEDED;
	case SSH_EXITED:
		return explain_exit(job, result, why);
	case SSH_TIMED_OUT:
		explain_timeout(job, why);
		return RUN_TIMEOUT;
	case SSH_CANCELLED:
	case SSH_TOOLS_MISSING:
		return explain_stop(job, result, why);
	case SSH_GUARD_STOPPED:
	case SSH_GUARD_UNABLE:
		return explain_guard(job, result, why);
	case SSH_FAILED:
		break;
	}
	*why = result->error;
	return RUN_FAILED;
}

static void record_guard(struct job *job, const struct ssh_result *result)
{
	struct run *run = job->run;

	if (result->outcome == SSH_GUARD_UNABLE) {
		run->guarded = false;
		run->destructive = text_equal(run->verdict, verdict_name(VERDICT_DESTRUCTIVE));
	} else if (result->outcome == SSH_GUARD_STOPPED) {
		char *target = job_mask_cause(job, result->guard.text);

		run->stopped = json_object();
		set_text(run->stopped, "action", effect_action_names[result->guard.action]);
		set_text(run->stopped, "target", target);
		free(target);
	}
}

void outcome_record(struct job *job, const struct ssh_result *result,
                    const struct output_summary *output)
{
	struct run *run = job->run;

	record_guard(job, result);
	if (result->outcome == SSH_EXITED)
		run->exit_code = result->exit_code;
	replace_string(&run->signal, result->signal[0] ? result->signal : NULL);
	run->duration_ms = result->duration_ms;
	run->may_be_running = result->may_be_running;
	run->masked += output->masked;
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		run->output_bytes[stream] = output->streams[stream].bytes;
		run->truncated[stream] = output->streams[stream].truncated;
	}
}

void outcome_end(struct job *job, const struct ssh_result *result)
{
	struct error why = {0};
	enum run_status status = explain(job, result, &why);
	const struct run_kind *kind = job->batch->order->kind;

	if (kind->explain_end && result->outcome != SSH_EXITED)
		kind->explain_end(job, result, &why);
	if (result->left_background)
		error_set(
			&why, why.reason,
			"%s%sBackground processes go on. What they print from now on is not kept, "
			"so send it to a file.",
			why.message, *why.message ? " " : "");
	if (result->ended_background)
		error_set(&why, why.reason,
		          "%s%sIts background processes were ended, since nothing outlives a "
		          "guarded run.",
		          why.message, *why.message ? " " : "");
	if (result->may_be_running)
		error_set(&why, why.reason, "%s%s%s may still be running on %s.", why.message,
		          *why.message ? " " : "",
		          kind->interactive ? "Something that it started" : "The command",
		          job->run->vm);
	if (job->batch->order->notice)
		error_set(&why, why.reason, "%s%s%s", job->batch->order->notice,
		          why.message[0] ? " " : "", why.message);
	job_set_end(job, status, &why);
}

void outcome_take_trailer(struct job *job, const struct permit_terms *terms,
                          const struct buf *trailer)
{
	const struct run_kind *kind = job->batch->order->kind;
	struct run *run = job->run;
	struct error why;

	if (enter_failed(terms, trailer, run->cwd ? run->cwd : "that was named", run->vm, &why)) {
		run->exit_code = -1;
		job_set_end(job, RUN_FAILED, &why);
	} else if (terms->trailer_mark[0] && kind->take_trailer) {
		kind->take_trailer(job, trailer);
	}
}

static enum vm_health health_after(const struct ssh_result *result, bool pinned)
{
	if (result->outcome == SSH_EXITED || result->outcome == SSH_TOOLS_MISSING)
		return HEALTH_OK;
	if (outcome_needs_approval(result))
		return HEALTH_OK;
	if (result->outcome != SSH_FAILED)
		return HEALTH_UNKNOWN;
	switch (result->error.reason) {
	case REASON_CONNECT_FAILED:
		return HEALTH_UNREACHABLE;
	case REASON_AUTH_FAILED:
		return HEALTH_AUTH_FAILED;
	case REASON_HOST_KEY_MISMATCH:
		return pinned ? HEALTH_KEY_MISMATCH : HEALTH_UNKNOWN;
	default:
		return HEALTH_UNKNOWN;
	}
}

void outcome_note_health(struct scheduler *scheduler, const struct permit_terms *terms,
                         const struct ssh_result *result)
{
	for (size_t i = 0; i < terms->route_len; i++) {
		const struct vm *then = terms->route[i];
		const struct vm *vm = registry_find(&scheduler->inventory->registry, then->name);

		if (!vm || vm->id != then->id || vm->revision != then->revision)
			continue;

		enum vm_health health = health_after(result, vm->fingerprint);

		if (health != HEALTH_UNKNOWN && health != HEALTH_OK && i != result->failed_hop)
			health = i < result->failed_hop ? HEALTH_OK : HEALTH_UNREACHABLE;

		const char *error = health == HEALTH_OK ? NULL : result->error.message;

		if (health == HEALTH_UNKNOWN ||
		    (health == vm->health && text_equal(error, vm->last_error)))
			continue;

		struct vm *noted = vm_copy(vm);

		noted->health = health;
		replace_string(&noted->last_error, error);
		inventory_note(scheduler->inventory, noted);
	}
}

void outcome_note_guard(struct scheduler *scheduler, const struct permit_terms *terms,
                        const struct ssh_result *result)
{
	if (!terms->guarded || !ssh_result_tells_of_guard(result))
		return;

	const struct vm *then = terms->route[terms->route_len - 1];
	const struct vm *vm = registry_find(&scheduler->inventory->registry, then->name);

	if (!vm || vm->id != then->id || vm->revision != then->revision || !vm->facts)
		return;

	struct vm *noted = vm_copy(vm);

	json_decref(noted->facts);
	noted->facts = json_copy(vm->facts);
	ssh_result_note_guard(result, noted->facts);
	inventory_note(scheduler->inventory, noted);
}
