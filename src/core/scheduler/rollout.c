#include "core/scheduler/rollout.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/scheduler/queue.h"
#include "core/store/fleet.h"

static struct batch *paced_batch(struct batch *batch)
{
	return batch->checked ? batch->checked : batch;
}

struct batch *rollout_batch(const struct job *job)
{
	return paced_batch(job->batch);
}

bool rollout_is_paced(const struct batch *batch)
{
	return batch->order->rolls || batch->rollout.paused_by;
}

size_t rollout_room(const struct batch *batch)
{
	const struct rollout *rollout = &batch->rollout;

	if (batch->checked)
		return batch->checked->rollout.phase == ROLLOUT_CHECKING ? SIZE_MAX : 0;
	if (rollout->paused_by || rollout->phase != ROLLOUT_RUNNING)
		return 0;
	if (!batch->order->rolls)
		return SIZE_MAX;
	return (size_t)batch->order->parallel - rollout->started;
}

static struct job *first_queued(const struct batch *batch)
{
	if (TAILQ_EMPTY(&batch->waiting) && batch->rollout.checks)
		return TAILQ_FIRST(&batch->rollout.checks->waiting);
	return TAILQ_FIRST(&batch->waiting);
}

static size_t count_queued(const struct batch *batch)
{
	const struct job *job;
	size_t count = 0;

	TAILQ_FOREACH (job, &batch->waiting, queue_link)
		count++;
	return count;
}

json_t *rollout_to_json(const struct batch *batch)
{
	static const char *const phases[] = {"running", "waiting", "checking"};
	const struct rollout *rollout = &batch->rollout;
	const struct job *next = first_queued(batch);
	size_t left = count_queued(batch);
	int64_t until_ms = 0;
	json_t *object = json_object();

	if (rollout->paused_by)
		until_ms = rollout->gives_up_ms;
	else if (rollout->phase == ROLLOUT_WAITING)
		until_ms = rollout->wait_ends_ms;
	set_text(object, "state", rollout->paused_by ? "paused" : phases[rollout->phase]);
	set_int(object, "targets", (int64_t)batch->targets);
	set_int(object, "left", (int64_t)left);
	set_int(object, "run", next ? next->run->id : rollout->last_run);
	set_text(object, "paused_by", rollout->paused_by);
	set_time(object, "until", until_ms ? clock_wall_ms() + until_ms - clock_steady_ms() : 0);
	if (batch->order->rolls) {
		size_t size = (size_t)batch->order->parallel;
		size_t steps_left = (rollout->started + left + size - 1) / size;

		set_int(object, "pause_seconds", batch->order->pause_seconds);
		set_int(object, "batch", rollout->steps_done + 1);
		set_int(object, "batches", rollout->steps_done + (int64_t)steps_left);
	}
	return object;
}

static void announce(const struct batch *batch)
{
	const struct job *job = first_queued(batch);

	if (!job)
		return;

	const struct run_listener *listener = &job->scheduler->listener;
	json_t *progress = rollout_to_json(batch);

	listener->rollout_changed(listener->context, job->run, progress);
	json_decref(progress);
}

static void note_failure(struct batch *batch, const struct job *job)
{
	if (batch->failed_vm)
		return;
	batch->failed_vm = xstrdup(job->run->vm);
	batch->rollout.check_failed = job->batch != batch;
}

/* It is queued at once, so that a crash during the pause leaves a record of what never ran. */
static void queue_check(const struct job *job)
{
	struct batch *batch = job->batch, *checks = batch_of_checks(job->scheduler, batch);
	struct job *check = job_new(job->scheduler, checks, job->run->vm);
	struct error unsaved;

	batch_release(checks);
	if (batch->targets > 1 && !batch->rollout.fleet_of_checks)
		batch->rollout.fleet_of_checks = store_next_fleet(batch->store);
	check->run->fleet = batch->rollout.fleet_of_checks;
	check->checked_run = job->run->id;
	check->approved_binding = xstrdup(job->approved_binding);
	check->run->approval = xstrdup(job->run->approval);
	check->run->approved_by = strlist_copy(&job->run->approved_by);
	check->run->repeat = job->run->repeat;
	check->run->break_glass = job->run->break_glass;
	/* If the store refuses this, it is asked again before the check starts. */
	job_save(check, &unsaved);
	queue_enter(check);
	job_publish(check);
}

void rollout_note_end(struct job *job)
{
	struct batch *batch = job->batch;
	bool succeeded = job->run->status == RUN_SUCCEEDED;

	if (!succeeded && (batch->checked || batch->order->stop_on_failure))
		note_failure(rollout_batch(job), job);
	if (!succeeded || !batch->order->check)
		return;
	/* It ended just as it was being stopped, so nothing more may start. */
	if (job->stop)
		note_failure(batch, job);
	else
		queue_check(job);
}

static bool step_is_over(const struct batch *batch)
{
	size_t started = batch->rollout.started;

	if (batch->running || !started)
		return false;
	return started == (size_t)batch->order->parallel || TAILQ_EMPTY(&batch->waiting);
}

static void advance(struct batch *batch, int64_t now)
{
	struct rollout *rollout = &batch->rollout;
	enum rollout_phase phase = rollout->phase;
	int steps_done = rollout->steps_done;

	/* All that is left is to skip the rest. */
	if (batch->failed_vm && !rollout->checks)
		return;
	if (rollout->phase == ROLLOUT_RUNNING && step_is_over(batch)) {
		rollout->phase = ROLLOUT_WAITING;
		rollout->wait_ends_ms = now + (int64_t)batch->order->pause_seconds * 1000;
	}
	if (rollout->phase == ROLLOUT_WAITING && now >= rollout->wait_ends_ms)
		rollout->phase = ROLLOUT_CHECKING;
	if (rollout->phase == ROLLOUT_CHECKING && !rollout->checks) {
		rollout->phase = ROLLOUT_RUNNING;
		rollout->started = 0;
		rollout->steps_done++;
	}
	if (rollout->phase != phase || rollout->steps_done != steps_done)
		announce(batch);
}

static bool is_unstarted_in(const struct job *job, const void *batch)
{
	return job->waiting && rollout_batch(job) == batch;
}

void rollout_call_off(struct scheduler *scheduler, struct batch *batch, const struct error *why)
{
	queue_stop_matching(scheduler, is_unstarted_in, batch, why);
}

static bool is_queued_in(const struct job *job, const void *batch)
{
	return job->waiting && job->batch == batch;
}

static void give_up(struct scheduler *scheduler, struct batch *batch)
{
	struct error why;

	error_set(&why, REASON_CANCELLED,
	          "Not started, because %s paused the change and nobody resumed it in time "
	          "(approval_ttl_seconds).",
	          batch->rollout.paused_by);
	replace_string(&batch->rollout.paused_by, NULL);
	queue_stop_matching(scheduler, is_queued_in, batch, &why);
}

void rollouts_pump(struct scheduler *scheduler)
{
	int64_t now = clock_steady_ms(), next = 0;
	struct batch *queued;

	TAILQ_FOREACH (queued, &scheduler->batches, link) {
		struct batch *batch = paced_batch(queued);
		const struct rollout *rollout = &batch->rollout;

		/* This changes the list, and has the pump called again. */
		if (rollout->paused_by && now >= rollout->gives_up_ms) {
			give_up(scheduler, batch);
			return;
		}
		if (batch->order->rolls)
			advance(batch, now);
		if (rollout->paused_by)
			next = clock_earlier(next, rollout->gives_up_ms);
		if (rollout->phase == ROLLOUT_WAITING && rollout->wait_ends_ms > now)
			next = clock_earlier(next, rollout->wait_ends_ms);
	}
	if (next) {
		struct timeval delay = {(next - now) / 1000, (next - now) % 1000 * 1000};

		evtimer_add(scheduler->rollout_due, &delay);
	}
}

static bool has_run(const struct job *job, const void *argument)
{
	const struct rollout *rollout = &rollout_batch(job)->rollout;
	const struct run *run = argument;

	if (job->run->id == run->id || (run->fleet && run->fleet == rollout->fleet_of_checks))
		return true;
	return run->id >= rollout->first_run && run->id <= rollout->last_run;
}

static bool is_approved_by(const struct job *job, const void *id)
{
	return job->approved_binding && text_equal(job->run->approval, id);
}

static struct job *find_queued(const struct scheduler *scheduler,
                               bool (*belongs)(const struct job *job, const void *argument),
                               const void *argument)
{
	struct job *job;

	TAILQ_FOREACH (job, &scheduler->jobs, link) {
		struct job *queued = first_queued(rollout_batch(job));

		if (queued && belongs(job, argument))
			return queued;
	}
	return NULL;
}

struct job *rollout_of_request(const struct scheduler *scheduler, const char *id)
{
	return find_queued(scheduler, is_approved_by, id);
}

/* Any other run's approval may be one that stands, and so be shared with other changes. */
struct job *rollout_of_run(const struct scheduler *scheduler, const struct run *run)
{
	if (run_awaits_approval(run))
		return rollout_of_request(scheduler, run->approval);
	return find_queued(scheduler, has_run, run);
}

/* History shows the message of a queued run, so that everyone can see why it waits. */
static void explain_to_onlookers(struct scheduler *scheduler, struct batch *batch)
{
	const char *by = batch->rollout.paused_by;
	struct error unsaved; /* each run is saved again when it starts or ends */
	struct job *job;
	bool ok = store_begin(scheduler->store, &unsaved);

	TAILQ_FOREACH (job, &batch->waiting, queue_link) {
		free(job->run->message);
		job->run->message = by ? xasprintf("Paused by %s.", by) : NULL;
		if (ok)
			ok = job_save(job, &unsaved);
	}
	store_end(scheduler->store, ok, &unsaved);
	TAILQ_FOREACH (job, &batch->waiting, queue_link)
		job_publish(job);
}

void rollout_set_paused(struct job *job, const char *by)
{
	struct scheduler *scheduler = job->scheduler;
	struct batch *batch = rollout_batch(job);

	replace_string(&batch->rollout.paused_by, by);
	batch->rollout.gives_up_ms =
		clock_steady_ms() + config_int(scheduler->config, SETTING_APPROVAL_TTL) * 1000;
	explain_to_onlookers(scheduler, batch);
	announce(batch);
	queue_wake(scheduler);
}
