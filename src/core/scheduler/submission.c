#include "core/scheduler/submission.h"

#include <stdlib.h>

#include "core/scheduler/queue.h"

struct submission submission_new(struct scheduler *scheduler, const struct actor *actor,
                                 struct order *order)
{
	return (struct submission){.scheduler = scheduler,
	                           .batch = batch_new(scheduler, actor, order)};
}

struct job *submission_add(struct submission *submission, const char *target)
{
	submission->jobs =
		xreallocarray(submission->jobs, submission->len + 1, sizeof(*submission->jobs));
	return submission->jobs[submission->len++] =
	               job_new(submission->scheduler, submission->batch, target);
}

/* A VM that was dead last time could hold a session for long, so it waits for the others. */
static bool goes_last(const struct submission *submission, const struct job *job)
{
	const struct order *order = submission->batch->order;
	const struct vm *vm =
		registry_find(&submission->scheduler->inventory->registry, job->run->vm);

	return submission->len > 1 && !order->parallel && !order->stop_on_failure && vm &&
	       vm->health == HEALTH_UNREACHABLE;
}

bool submission_save(struct submission *submission, struct error *err)
{
	struct scheduler *scheduler = submission->scheduler;
	bool has_room = true;

	if (scheduler->stopping)
		return failure(err, REASON_SERVICE_UNAVAILABLE,
		               "The service is stopping. Try again when it is back.");

	bool ok = store_begin(scheduler->store, err);

	for (size_t i = 0; ok && i < submission->len; i++) {
		struct job *job = submission->jobs[i];

		if (has_room && !run_is_over(job->run) && !goes_last(submission, job)) {
			has_room = queue_room_for(job) > 0;
			if (has_room && job_prepare(job))
				queue_take_session(job);
		}
		ok = job_save(job, err);
	}
	return store_end(scheduler->store, ok, err);
}

void submission_release(struct submission *submission)
{
	const struct run_listener *listener = &submission->scheduler->listener;

	for (int last = 0; last < 2; last++)
		for (size_t i = 0; i < submission->len; i++) {
			struct job *job = submission->jobs[i];

			if (!job || (!last && goes_last(submission, job)))
				continue;
			if (run_is_over(job->run)) {
				if (job->run->id)
					listener->run_changed(listener->context, job->run);
				if (job->over)
					job->over(job, NULL);
				job_free(job);
			} else {
				if (!job->attempt)
					queue_enter(job);
				job_publish(job);
			}
			submission->jobs[i] = NULL;
		}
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
