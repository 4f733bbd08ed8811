#include "executor/queue.h"

#include "executor/accounts.h"

static size_t free_sessions(const struct executor *executor)
{
	size_t most = (size_t)config_int(executor->config, SETTING_MAX_SESSIONS);

	return most > executor->sessions ? most - executor->sessions : 0;
}

static bool wants_a_session(const struct batch *batch)
{
	return !batch->order->parallel || batch->running < (size_t)batch->order->parallel;
}

/* Users take turns, the one with the fewest sessions first; so do one user's batches. */
static bool goes_before(const struct batch *a, const struct batch *b)
{
	if (a->account == b->account)
		return a->running < b->running ||
		       (a->running == b->running && a->last_start < b->last_start);
	if (a->account->sessions != b->account->sessions)
		return a->account->sessions < b->account->sessions;
	return a->account->last_start < b->account->last_start;
}

static struct batch *next_in_turn(const struct executor *executor)
{
	struct batch *batch, *best = NULL;

	TAILQ_FOREACH (batch, &executor->batches, link)
		if (wants_a_session(batch) && (!best || goes_before(batch, best)))
			best = batch;
	return best;
}

size_t queue_room_for(const struct executor *executor, const struct batch *batch)
{
	if (!order_takes_session(batch->order))
		return SIZE_MAX;

	size_t room = next_in_turn(executor) ? 0 : free_sessions(executor);
	size_t parallel = (size_t)batch->order->parallel;

	return parallel && parallel < room ? parallel : room;
}

bool queue_admits_shell(const struct job *job, struct error *why)
{
	const struct job *other;
	int64_t open = 0;

	if (job->batch->order->kind != KIND_SHELL)
		return true;
	TAILQ_FOREACH (other, &job->executor->jobs, link)
		open += other != job && other->batch->order->kind == KIND_SHELL;
	return open < config_int(job->executor->config, SETTING_BOX_SHELLS) ||
	       failure(why, REASON_BUSY,
	               "No further shell can be opened: the limit is %lld (max_box_shells). "
	               "`sandboxvm "
	               "runs list --status running` shows whose are open.",
	               (long long)config_int(job->executor->config, SETTING_BOX_SHELLS));
}

void queue_enter(struct job *job)
{
	struct batch *batch = job->batch;

	if (TAILQ_EMPTY(&batch->waiting))
		TAILQ_INSERT_TAIL(&job->executor->batches, batch, link);
	TAILQ_INSERT_TAIL(&batch->waiting, job, queue_link);
	job->waiting = true;
	job->executor->queued++;
	batch->account->queued++;
}

void queue_take_session(struct job *job)
{
	struct batch *batch = job->batch;

	if (!order_takes_session(batch->order))
		return;
	job->has_session = true;
	job->executor->sessions++;
	batch->running++;
	batch->account->sessions++;
	batch->last_start = batch->account->last_start = ++job->executor->starts;
}

void queue_leave(struct job *job)
{
	struct executor *executor = job->executor;
	struct batch *batch = job->batch;

	if (job->waiting) {
		TAILQ_REMOVE(&batch->waiting, job, queue_link);
		if (TAILQ_EMPTY(&batch->waiting))
			TAILQ_REMOVE(&executor->batches, batch, link);
		executor->queued--;
		batch->account->queued--;
	}
	if (job->has_session) {
		executor->sessions--;
		batch->running--;
		batch->account->sessions--;
	}
	job->waiting = job->has_session = false;
	queue_wake(executor);
}

void queue_wake(struct executor *executor)
{
	if (executor->queued)
		evtimer_add(executor->pump, &(struct timeval){0});
}

static struct job *next_to_skip(const struct executor *executor)
{
	struct batch *batch;

	TAILQ_FOREACH (batch, &executor->batches, link)
		if (batch->failed_vm)
			return TAILQ_FIRST(&batch->waiting);
	return NULL;
}

void queue_pump(struct executor *executor)
{
	struct job *job = next_to_skip(executor);
	struct batch *batch;

	/* One job a turn: each costs a commit, and clients are served in between. */
	if (job) {
		struct error why;

		error_set(&why, REASON_CANCELLED,
		          "Not started, because %s failed and --stop-on-failure was given.",
		          job->batch->failed_vm);
		job_set_end(job, RUN_BLOCKED, &why);
		job_conclude(job, NULL);
	} else if (free_sessions(executor) && (batch = next_in_turn(executor))) {
		job = TAILQ_FIRST(&batch->waiting);
		queue_leave(job);
		queue_take_session(job);
		job_dispatch(job);
	}
}

size_t queue_stop_matching(struct executor *executor,
                           bool (*matches)(const struct job *job, const void *argument),
                           const void *argument, const struct error *why)
{
	size_t stopped = 0;

	for (struct job *job = TAILQ_FIRST(&executor->jobs), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (matches && !matches(job, argument))
			continue;
		job_stop(job, why);
		stopped++;
	}
	return stopped;
}
