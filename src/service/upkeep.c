#include "service/upkeep.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "core/store/erase.h"
#include "core/store/tidy.h"
#include "service/shrinker.h"

/* No account can have this name. */
#define RETENTION_USER "(service)"

enum {
	RETENTION_INTERVAL_MS = 3600 * 1000,
	RETENTION_PAUSE_MS = 10,
	SCRUB_RETRY_MS = 100,
	SCRUB_WAIT_MS = 10 * 1000,
	SCRUB_SLOW_RETRY_MS = 5 * 1000,
};

struct waiter {
	struct call *call;
	json_t *result;
	int64_t deadline;
	TAILQ_ENTRY(waiter) next;
};

struct upkeep {
	struct service *service;
	struct tidy *tidy;
	struct shrinker *shrinker;
	struct event *tidy_timer, *retention_timer;
	atomic_bool stop;

	bool stepping, wanted_again, extend;
	struct tidy_outcome outcome;
	/* Counts: so far, when the step began, and when the files were last clean. */
	unsigned erasures, erasures_at_step, erasures_scrubbed;
	TAILQ_HEAD(, waiter) waiters;

	struct retention retention; /* days is 0 between passes */
	int64_t started_wall, started_steady;
};

static void schedule(struct event *timer, int64_t delay_ms)
{
	const struct timeval delay = {.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000};

	evtimer_add(timer, &delay);
}

static void complain(const char *task, const struct error *err)
{
	fprintf(stderr, "sandboxvmd: %s: %s\n", task, err->message);
}

static void want_step(void *context)
{
	struct upkeep *upkeep = context;

	if (upkeep->stepping)
		upkeep->wanted_again = true;
	else
		schedule(upkeep->tidy_timer, 0);
}

static void warn_of_traces(json_t *result)
{
	if (!field_given(result, "warnings"))
		json_object_set_new(result, "warnings", json_array());
	json_array_append_new(json_object_get(result, "warnings"),
	                      json_string("The store's log still holds the old data, because "
	                                  "something is reading it. The service erases it there "
	                                  "as soon as it can."));
}

/* Scrubbing empties the log, and with that the file takes its new size. */
static void on_shrunk(void *context)
{
	struct upkeep *upkeep = context;

	upkeep->erasures++;
	want_step(upkeep);
}

static void answer_waiters(struct upkeep *upkeep, int64_t due_by)
{
	for (struct waiter *waiter, *next = TAILQ_FIRST(&upkeep->waiters); (waiter = next);) {
		if (waiter->deadline > due_by)
			return;
		next = TAILQ_NEXT(waiter, next);
		TAILQ_REMOVE(&upkeep->waiters, waiter, next);
		if (upkeep->erasures != upkeep->erasures_scrubbed)
			warn_of_traces(waiter->result);
		call_reply(waiter->call, waiter->result);
		free(waiter);
	}
}

static void upkeep_free(struct upkeep *upkeep)
{
	tidy_free(upkeep->tidy);
	free(upkeep);
}

static void step(void *argument)
{
	struct upkeep *upkeep = argument;

	tidy_step(upkeep->tidy, upkeep->extend, &upkeep->stop, &upkeep->outcome);
}

static void on_stepped(void *argument)
{
	struct upkeep *upkeep = argument;

	upkeep->stepping = false;
	if (upkeep->stop) {
		upkeep_free(upkeep);
		return;
	}
	if (upkeep->outcome.error.reason != REASON_NONE)
		complain("search index", &upkeep->outcome.error);
	if (upkeep->erasures_scrubbed != upkeep->erasures_at_step &&
	    upkeep->outcome.index_is_clean && !shrinker_has_copy(upkeep->shrinker) &&
	    store_scrub(upkeep->service->store))
		upkeep->erasures_scrubbed = upkeep->erasures_at_step;

	bool clean = upkeep->erasures_scrubbed == upkeep->erasures;

	answer_waiters(upkeep, clean ? INT64_MAX : clock_steady_ms());
	if (upkeep->outcome.more || upkeep->wanted_again)
		schedule(upkeep->tidy_timer, 0);
	else if (!clean)
		schedule(upkeep->tidy_timer,
		         TAILQ_EMPTY(&upkeep->waiters) ? SCRUB_SLOW_RETRY_MS : SCRUB_RETRY_MS);
}

static void on_tidy_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *argument)
{
	struct upkeep *upkeep = argument;

	upkeep->stepping = true;
	upkeep->wanted_again = false;
	upkeep->erasures_at_step = upkeep->erasures;
	/* Retention would have the same blocks dropped and rebuilt over and over. */
	upkeep->extend = !upkeep->retention.days;
	work_start(upkeep->service->work, step, on_stepped, upkeep);
}

/* A clock that jumps ahead must not age the history. */
static int64_t trusted_now(const struct upkeep *upkeep)
{
	int64_t wall = clock_wall_ms();
	int64_t counted = upkeep->started_wall + clock_steady_ms() - upkeep->started_steady;

	return wall < counted ? wall : counted;
}

static void on_retention_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *argument)
{
	struct upkeep *upkeep = argument;
	struct retention *retention = &upkeep->retention;
	int64_t days = config_int(upkeep->service->config, SETTING_RETENTION_DAYS);
	struct error err;
	bool ok = true;

	if (days && !retention->days)
		*retention = (struct retention){
			.user = RETENTION_USER, .days = days, .now = trusted_now(upkeep)};
	if (days && days == retention->days) {
		ok = store_retain(upkeep->service->store, retention, &err);
		if (ok && !retention->done) {
			schedule(upkeep->retention_timer, RETENTION_PAUSE_MS);
			return;
		}
	}
	if (!ok)
		complain("retention", &err);
	if (retention->runs || retention->approvals || retention->audit_entries)
		upkeep->erasures++;
	if (days)
		schedule(upkeep->retention_timer,
		         days == retention->days ? RETENTION_INTERVAL_MS : 0);
	*retention = (struct retention){0};
	shrinker_wake(upkeep->shrinker);
	want_step(upkeep);
}

struct upkeep *upkeep_start(struct service *service)
{
	struct upkeep *upkeep = xcalloc(1, sizeof(*upkeep));

	upkeep->service = service;
	upkeep->tidy = tidy_new(service->store);
	upkeep->shrinker = shrinker_new(service, on_shrunk, upkeep);
	upkeep->tidy_timer = evtimer_new(service->base, on_tidy_timer, upkeep);
	upkeep->retention_timer = evtimer_new(service->base, on_retention_timer, upkeep);
	upkeep->started_wall = clock_wall_ms();
	upkeep->started_steady = clock_steady_ms();
	/* A crash may have come between an erasure and its scrubbing. */
	upkeep->erasures = 1;
	TAILQ_INIT(&upkeep->waiters);
	store_watch_growth(service->store, want_step, upkeep);
	upkeep_settings_changed(upkeep);
	return upkeep;
}

void upkeep_settings_changed(struct upkeep *upkeep)
{
	schedule(upkeep->retention_timer, 0);
}

void upkeep_note_erasure(struct upkeep *upkeep)
{
	upkeep->erasures++;
	want_step(upkeep);
}

void upkeep_reply_when_erased(struct upkeep *upkeep, struct call *call, json_t *result)
{
	struct waiter *waiter = xmalloc(sizeof(*waiter));

	*waiter = (struct waiter){
		.call = call, .result = result, .deadline = clock_steady_ms() + SCRUB_WAIT_MS};
	TAILQ_INSERT_TAIL(&upkeep->waiters, waiter, next);
	upkeep_note_erasure(upkeep);
}

void upkeep_stop(struct upkeep *upkeep)
{
	if (!upkeep)
		return;
	upkeep->stop = true;
	shrinker_stop(upkeep->shrinker);
	store_watch_growth(upkeep->service->store, NULL, NULL);
	answer_waiters(upkeep, INT64_MAX);
	event_free(upkeep->tidy_timer);
	event_free(upkeep->retention_timer);
	if (!upkeep->stepping)
		upkeep_free(upkeep);
}
