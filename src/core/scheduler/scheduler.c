#include "core/scheduler/scheduler.h"

#include <stdlib.h>

#include "core/scheduler/aside.h"
#include "core/scheduler/patrol.h"
#include "core/scheduler/queue.h"
#include "core/ssh/keys.h"
#include "core/ssh/ssh.h"

enum {
	SAVE_AGAIN_SECONDS = 2
};

struct unsaved_run {
	LIST_ENTRY(unsaved_run) link;
	struct run *run;
};

static void forget(struct unsaved_run *kept)
{
	LIST_REMOVE(kept, link);
	run_free(kept->run);
	free(kept);
}

/* Returns whether none is left. */
static bool save_unsaved(struct scheduler *scheduler)
{
	struct error unsaved;

	for (struct unsaved_run *kept = LIST_FIRST(&scheduler->unsaved_runs), *next; kept;
	     kept = next) {
		next = LIST_NEXT(kept, link);
		if (!store_run_save(scheduler->store, kept->run, &unsaved))
			return false;
		scheduler->listener.run_changed(scheduler->listener.context, kept->run);
		forget(kept);
	}
	return true;
}

static void on_save_again(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct scheduler *scheduler = argument;

	if (!save_unsaved(scheduler))
		evtimer_add(scheduler->save_again, &(struct timeval){.tv_sec = SAVE_AGAIN_SECONDS});
}

void scheduler_save_later(struct scheduler *scheduler, struct run *run)
{
	struct unsaved_run *kept = xmalloc(sizeof(*kept));

	kept->run = run;
	LIST_INSERT_HEAD(&scheduler->unsaved_runs, kept, link);
	evtimer_add(scheduler->save_again, &(struct timeval){0});
}

static void on_pump(evutil_socket_t fd UNUSED, short what UNUSED, void *scheduler)
{
	aside_pump(scheduler);
	rollouts_pump(scheduler);
	queue_pump(scheduler);
}

void scheduler_start(struct scheduler *scheduler)
{
	TAILQ_INIT(&scheduler->jobs);
	TAILQ_INIT(&scheduler->batches);
	TAILQ_INIT(&scheduler->capped);
	TAILQ_INIT(&scheduler->aside);
	for (enum lane lane = 0; lane < LANE_COUNT; lane++)
		TAILQ_INIT(&scheduler->holders[lane]);
	scheduler->pool = ssh_pool_new();
	ssh_keys_start();
	scheduler->pump = evtimer_new(scheduler->base, on_pump, scheduler);
	scheduler->aside_due = evtimer_new(scheduler->base, on_pump, scheduler);
	scheduler->rollout_due = evtimer_new(scheduler->base, on_pump, scheduler);
	patrol_start(scheduler);
	scheduler->save_again = evtimer_new(scheduler->base, on_save_again, scheduler);
}

void scheduler_stop(struct scheduler *scheduler)
{
	struct error why;

	scheduler->stopping = true;
	error_set(&why, REASON_INTERRUPTED, "The service was stopped during this run.");
	queue_stop_matching(scheduler, NULL, NULL, &why);
	patrol_stop(scheduler);
	ssh_keys_stop();
}

void scheduler_clear(struct scheduler *scheduler)
{
	save_unsaved(scheduler);
	for (struct unsaved_run *kept = LIST_FIRST(&scheduler->unsaved_runs), *next; kept;
	     kept = next) {
		next = LIST_NEXT(kept, link);
		forget(kept);
	}
	ssh_pool_free(scheduler->pool);
	event_free(scheduler->pump);
	event_free(scheduler->aside_due);
	event_free(scheduler->rollout_due);
	patrol_clear(scheduler);
	event_free(scheduler->save_again);
}

bool scheduler_is_idle(const struct scheduler *scheduler)
{
	return TAILQ_EMPTY(&scheduler->jobs) && LIST_EMPTY(&scheduler->unsaved_runs);
}

void scheduler_apply_settings(struct scheduler *scheduler)
{
	ssh_pool_set_idle_seconds(scheduler->pool,
	                          (int)config_int(scheduler->config, SETTING_IDLE_CONNECTION));
	if (!config_bool(scheduler->config, SETTING_TOOLS_ENABLED)) {
		struct error why;

		error_set(&why, REASON_TOOLS_DISABLED,
		          "Stopped by the kill switch: sandbox_tools_enabled was set to false.");
		queue_stop_matching(scheduler, NULL, NULL, &why);
		ssh_pool_close_all(scheduler->pool);
	}
	queue_wake(scheduler);
}

size_t scheduler_sessions(const struct scheduler *scheduler, enum lane lane)
{
	const struct job *holder;
	size_t count = 0;

	TAILQ_FOREACH (holder, &scheduler->holders[lane], queue_link)
		count++;
	return count;
}
