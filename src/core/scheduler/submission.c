#include "core/scheduler/submission.h"

#include <stdlib.h>

#include "core/scheduler/caps.h"
#include "core/scheduler/queue.h"
#include "core/store/fleet.h"

struct submission submission_new(struct scheduler *scheduler, const struct actor *actor,
                                 struct order *order)
{
	return (struct submission){.scheduler = scheduler,
	                           .batch = batch_new(scheduler, actor, order)};
}

struct job *submission_add(struct submission *submission, const char *target)
{
	struct job *job = job_new(submission->scheduler, submission->batch, target);

	submission->jobs = xreallocarray(submission->jobs, submission->len + 1, sizeof(job));
	submission->jobs[submission->len++] = job;
	return job;
}

/* A VM that was dead last time could hold a session for long, so it waits for the others. */
static bool goes_last(const struct submission *submission, const struct job *job)
{
	const struct order *order = submission->batch->order;
	const struct vm *vm =
		registry_find(&submission->scheduler->inventory->registry, job->run->vm);

	if (job->cap)
		return false;
	return submission->len > 1 && !order->parallel && !order->stop_on_failure && vm &&
	       vm->health == HEALTH_UNREACHABLE;
}

static bool is_to_start(const struct job *job)
{
	return !run_is_over(job->run) && !job->held_because;
}

/* Runs that are saved again, or that an approval started, have theirs already. */
static void form_fleet(struct submission *submission)
{
	if (submission->len < 2 || submission->jobs[0]->run->id || submission->jobs[0]->run->fleet)
		return;

	int64_t fleet = store_next_fleet(submission->scheduler->store);

	for (size_t i = 0; i < submission->len; i++)
		submission->jobs[i]->run->fleet = fleet;
}

bool submission_save(struct submission *submission, struct error *err)
{
	struct scheduler *scheduler = submission->scheduler;
	bool has_room = true;

	if (scheduler->stopping)
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "The service is stopping. Try again when it is back.");

	caps_admit(submission);

	bool ok = store_begin(scheduler->store, err);

	form_fleet(submission);
	for (size_t i = 0; ok && i < submission->len; i++) {
		struct job *job = submission->jobs[i];

		if (job->cap && is_to_start(job)) {
			if (job_prepare(job))
				queue_take_session(job);
		} else if (has_room && is_to_start(job) && !goes_last(submission, job)) {
			has_room = queue_room_for(job) > 0;
			if (has_room && job_prepare(job))
				queue_take_session(job);
		}
		ok = job_save(job, err);
	}
	return store_end(scheduler->store, ok, err);
}

static void release(struct job *job)
{
	const struct run_listener *listener = &job->scheduler->listener;

	if (is_to_start(job)) {
		if (!job->attempt)
			queue_enter(job);
		job_publish(job);
		return;
	}
	/* One that is set aside waits for no session, so the first news of it is its request. */
	if (!run_is_over(job->run)) {
		job_list(job);
		return;
	}
	if (job->run->id)
		listener->run_changed(listener->context, job->run);
	if (job->over)
		job->over(job, NULL);
	job_free(job);
}

void submission_release(struct submission *submission)
{
	struct job **jobs = submission->jobs;
	size_t late = 0;

	/* Runs that are saved together have consecutive ids. */
	if (submission->len && !submission->batch->rollout.first_run) {
		submission->batch->rollout.first_run = jobs[0]->run->id;
		submission->batch->rollout.last_run = jobs[submission->len - 1]->run->id;
	}
	for (size_t i = 0; i < submission->len; i++) {
		if (goes_last(submission, jobs[i]))
			jobs[late++] = jobs[i];
		else
			release(jobs[i]);
	}
	for (size_t i = 0; i < late; i++)
		release(jobs[i]);
	queue_wake(submission->scheduler);
	submission->len = 0;
	submission_discard(submission);
}

void submission_discard(struct submission *submission)
{
	for (size_t i = 0; i < submission->len; i++)
		job_free(submission->jobs[i]);
	free(submission->jobs);
	batch_release(submission->batch);
}
