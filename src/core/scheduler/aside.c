#include "core/scheduler/aside.h"

#include <stdlib.h>

#include "base/clock.h"
#include "core/policy/order_pace.h"
#include "core/scheduler/queue.h"
#include "core/scheduler/submission.h"

enum {
	QUIET_MS = 5000 /* with no run starting or ending for this long, the rest count as slow */
};

static bool has_work_left(const struct batch *batch)
{
	return batch->running || batch->rollout.checks || !TAILQ_EMPTY(&batch->waiting);
}

void aside_enter_untried(struct job *job, char *cause)
{
	queue_leave(job);
	job->held_because = cause;
	TAILQ_INSERT_TAIL(&job->scheduler->aside, job, queue_link);
	queue_wake(job->scheduler);
}

void aside_enter(struct job *job, char *cause)
{
	struct batch *batch = job->batch;
	struct error unsaved; /* it is saved again with its request */

	aside_enter_untried(job, cause);
	/* Such an order goes through its targets in turn, so the rest wait too. */
	while (order_goes_in_turn(batch->order) && !TAILQ_EMPTY(&batch->waiting))
		aside_enter_untried(TAILQ_FIRST(&batch->waiting),
		                    xasprintf("on %s, %s", job->run->vm, cause));
	/* The others may take long, and a crash must not lose what is known of this one. */
	if (has_work_left(batch) && job_save(job, &unsaved))
		job_publish(job);
}

static int by_run_id(const void *a, const void *b)
{
	int64_t left = (*(struct job *const *)a)->run->id;
	int64_t right = (*(struct job *const *)b)->run->id;

	return (left > right) - (left < right);
}

static struct submission gather(struct scheduler *scheduler, struct batch *batch)
{
	struct submission submission = {.scheduler = scheduler, .batch = batch};
	struct job *job;

	batch->references++;
	submission.jobs = xcalloc(batch->targets, sizeof(job));
	TAILQ_FOREACH (job, &scheduler->aside, queue_link)
		if (job->batch == batch)
			submission.jobs[submission.len++] = job;
	/* As the targets were named, whichever ended first. */
	qsort(submission.jobs, submission.len, sizeof(job), by_run_id);
	return submission;
}

/* When its request is made without the runs that go on; 0 if it must wait for them. */
static int64_t early_request_at(const struct batch *batch)
{
	/* Two requests could run at once, against the pace that the order asks for. */
	if (batch->order->parallel || batch->order->stop_on_failure)
		return 0;
	/* Approvers get two requests for one order at most. */
	if (batch->has_request || !TAILQ_EMPTY(&batch->waiting))
		return 0;
	return batch->changed_ms + QUIET_MS;
}

/* The answer may take long, and a crash must not lose what is known of these runs. */
static void ask_why(struct job *first)
{
	struct scheduler *scheduler = first->scheduler;
	struct error unsaved; /* they are saved again with their request */
	struct job *job;

	first->batch->awaits_why = true;
	TAILQ_FOREACH (job, &scheduler->aside, queue_link)
		if (job->batch == first->batch && job_save(job, &unsaved))
			job_publish(job);
	scheduler->listener.why_wanted(scheduler->listener.context, first->run,
	                               first->held_because);
	queue_wake(scheduler);
}

void aside_give_why(struct job *job, const char *why)
{
	struct job *other;

	if (!job->batch->asks_why)
		return;
	job->batch->asks_why = job->batch->awaits_why = false;
	TAILQ_FOREACH (other, &job->scheduler->jobs, link)
		if (why && other->batch == job->batch)
			replace_string(&other->run->justification, why);
	queue_wake(job->scheduler);
}

void aside_pump(struct scheduler *scheduler)
{
	int64_t now = clock_steady_ms(), next = 0;
	struct job *job;

	TAILQ_FOREACH (job, &scheduler->aside, queue_link) {
		if (job->batch->awaits_why)
			continue;

		int64_t due = has_work_left(job->batch) ? early_request_at(job->batch) : now;

		if (due && due <= now)
			break;
		next = clock_earlier(next, due);
	}
	if (job && job->batch->asks_why) {
		ask_why(job);
	} else if (job) {
		struct submission submission = gather(scheduler, job->batch);

		job->batch->has_request = true;
		scheduler->hold(scheduler->hold_context, &submission);
	} else if (next) {
		struct timeval delay = {(next - now) / 1000, (next - now) % 1000 * 1000};

		evtimer_add(scheduler->aside_due, &delay);
	}
}
