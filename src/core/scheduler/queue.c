#include "core/scheduler/queue.h"

#include "base/clock.h"
#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "core/scheduler/patrol.h"

static const enum setting limit_settings[LANE_COUNT] = {
	[LANE_VM] = SETTING_MAX_SESSIONS,
	[LANE_BOX] = SETTING_BOX_SESSIONS,
};

static enum lane lane_of(const struct job *job)
{
	return target_is_box(job->run->vm) ? LANE_BOX : LANE_VM;
}

static const char *person_of(const struct batch *batch)
{
	return batch->actor.on_behalf_of ? batch->actor.on_behalf_of : batch->actor.user;
}

static struct share_claim claim_of(const struct job *job)
{
	return (struct share_claim){
		.shared = job->scheduler->inventory->shared,
		.agent = job->batch->actor.trigger != TRIGGER_MANUAL,
		.break_glass = job->batch->order->break_glass,
		.is_long = job->is_long,
		.agents_connected = job->batch->account->agents,
	};
}

static void count_holder(struct share_counts *held, const struct batch *asker,
                         const struct job *job)
{
	const struct batch *holder = job->batch;
	bool same_account = holder->account == asker->account;
	bool same_person = text_equal(person_of(holder), person_of(asker));
	bool same_chat = text_equal(holder->actor.chat, asker->actor.chat);
	bool same_caller = same_account && same_person && same_chat;

	held->all++;
	held->caller += same_caller;
	held->long_reads += job->is_long;
	held->own_long_reads += same_caller && job->is_long;
	held->account += same_account;
	held->person += same_person;
	held->break_glass += same_account && holder->order->break_glass;
}

static struct share_counts count_sessions(const struct job *job)
{
	struct share_counts held = {0};
	const struct job *holder;

	TAILQ_FOREACH (holder, &job->scheduler->holders[lane_of(job)], queue_link)
		count_holder(&held, job->batch, holder);
	return held;
}

/* How many jobs like this one its caller could start now. */
static size_t share_left(const struct job *job)
{
	const struct batch *batch = job->batch;
	size_t limit = (size_t)config_int(job->scheduler->config, limit_settings[lane_of(job)]);
	size_t parallel = batch->order->parallel ? (size_t)batch->order->parallel : SIZE_MAX;
	struct share_claim claim = claim_of(job);
	struct share_counts held = count_sessions(job);
	size_t paced = rollout_room(batch), room = 0;

	while (room < paced && batch->running + room < parallel &&
	       share_allows(&claim, &held, limit)) {
		share_add_own(&claim, &held);
		room++;
	}
	return room;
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

static struct job *next_in_turn(const struct scheduler *scheduler, enum lane lane)
{
	struct batch *batch;
	struct job *best = NULL;

	TAILQ_FOREACH (batch, &scheduler->batches, link) {
		struct job *job = TAILQ_FIRST(&batch->waiting);

		if (lane_of(job) != lane || (best && !goes_before(batch, best->batch)))
			continue;
		if (share_left(job))
			best = job;
	}
	return best;
}

size_t queue_room_for(const struct job *job)
{
	if (job->cap || job->batch->order->kind->interactive)
		return SIZE_MAX;
	if (!job->batch->order->break_glass && next_in_turn(job->scheduler, lane_of(job)))
		return 0;
	return share_left(job);
}

struct share_counts queue_count_capped(const struct job *job)
{
	struct share_counts held = {0};
	const struct job *other;

	TAILQ_FOREACH (other, &job->scheduler->capped, queue_link)
		if (other->cap == job->cap)
			count_holder(&held, job->batch, other);
	return held;
}

void queue_enter(struct job *job)
{
	struct batch *batch = job->batch;

	if (TAILQ_EMPTY(&batch->waiting))
		TAILQ_INSERT_TAIL(&job->scheduler->batches, batch, link);
	TAILQ_INSERT_TAIL(&batch->waiting, job, queue_link);
	job->waiting = true;
	job->scheduler->queued++;
	batch->account->queued++;
}

void queue_take_session(struct job *job)
{
	struct batch *batch = job->batch;

	if (job->cap) {
		job->is_counted = true;
		TAILQ_INSERT_TAIL(&job->scheduler->capped, job, queue_link);
		patrol_wake(job->scheduler);
		return;
	}
	if (batch->order->kind->interactive)
		return;
	job->has_session = true;
	TAILQ_INSERT_TAIL(&job->scheduler->holders[lane_of(job)], job, queue_link);
	batch->running++;
	batch->rollout.started++;
	batch->account->sessions++;
	batch->last_start = batch->account->last_start = ++job->scheduler->starts;
}

void queue_leave(struct job *job)
{
	struct scheduler *scheduler = job->scheduler;
	struct batch *batch = job->batch;

	if (job->waiting) {
		TAILQ_REMOVE(&batch->waiting, job, queue_link);
		if (TAILQ_EMPTY(&batch->waiting))
			TAILQ_REMOVE(&scheduler->batches, batch, link);
		scheduler->queued--;
		batch->account->queued--;
	}
	if (job->has_session) {
		TAILQ_REMOVE(&scheduler->holders[lane_of(job)], job, queue_link);
		batch->running--;
		batch->account->sessions--;
	}
	if (job->is_counted)
		TAILQ_REMOVE(&scheduler->capped, job, queue_link);
	if (job->held_because)
		TAILQ_REMOVE(&scheduler->aside, job, queue_link);
	replace_string(&job->held_because, NULL);
	job->waiting = job->has_session = job->is_counted = false;
	batch->changed_ms = clock_steady_ms();
	queue_wake(scheduler);
}

void queue_wake(struct scheduler *scheduler)
{
	if (scheduler->queued || !TAILQ_EMPTY(&scheduler->aside))
		evtimer_add(scheduler->pump, &(struct timeval){0});
}

static struct job *next_to_skip(const struct scheduler *scheduler)
{
	struct batch *batch;

	TAILQ_FOREACH (batch, &scheduler->batches, link)
		if (batch->failed_vm)
			return TAILQ_FIRST(&batch->waiting);
	return NULL;
}

void queue_explain_skip(const struct batch *batch, struct error *why)
{
	const char *vm = batch->failed_vm;

	if (batch->rollout.check_failed)
		error_set(why, REASON_CANCELLED, "Not started, because the check failed on %s.",
		          vm);
	else if (batch->order->check)
		error_set(why, REASON_CANCELLED, "Not started, because the command failed on %s.",
		          vm);
	else
		error_set(why, REASON_CANCELLED,
		          "Not started, because %s failed and --stop-on-failure was given.", vm);
}

void queue_pump(struct scheduler *scheduler)
{
	struct job *job = next_to_skip(scheduler);

	/* One job a turn: each costs a commit, and clients are served in between. */
	if (job) {
		struct error why;

		queue_explain_skip(job->batch, &why);
		job_set_end(job, RUN_BLOCKED, &why);
		job_conclude(job, NULL);
		return;
	}
	for (enum lane lane = 0; !job && lane < LANE_COUNT; lane++)
		job = next_in_turn(scheduler, lane);
	if (!job)
		return;
	queue_leave(job);
	queue_take_session(job);
	job_dispatch(job);
}

size_t queue_stop_matching(struct scheduler *scheduler,
                           bool (*matches)(const struct job *job, const void *argument),
                           const void *argument, const struct error *why)
{
	size_t stopped = 0;

	for (struct job *job = TAILQ_FIRST(&scheduler->jobs), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (matches && !matches(job, argument))
			continue;
		job_stop(job, why);
		stopped++;
	}
	return stopped;
}
