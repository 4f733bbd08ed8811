#include "service/shrinker.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/store/shrink.h"

enum {
	PAUSE_MS = 10,
	SWAP_RETRY_MS = 100,
	/* Then the copy is given up, until retention next runs. */
	MOST_SWAP_TRIES = 600,
};

enum phase {
	IDLE,
	IN_PLACE,
	COPYING, /* on another thread */
	SWAPPING,
	DISCARDING, /* on another thread */
};

struct shrinker {
	struct service *service;
	void (*changed)(void *context);
	void *context;
	struct event *timer;
	atomic_bool stop;

	enum phase phase;
	bool wanted_again;
	struct store_copy *copy;
	int swap_tries;
	struct error error;
};

static void continue_after(struct shrinker *shrinker, int delay_ms)
{
	evtimer_add(shrinker->timer, &(struct timeval){.tv_usec = delay_ms * 1000L});
}

static void finish(struct shrinker *shrinker)
{
	if (shrinker->stop) {
		store_copy_free(shrinker->copy);
		free(shrinker);
		return;
	}
	if (shrinker->error.reason != REASON_NONE && shrinker->error.reason != REASON_CANCELLED)
		fprintf(stderr, "sandboxvmd: giving back free space: %s\n",
		        shrinker->error.message);
	shrinker->phase = IDLE;
	shrinker->changed(shrinker->context);
	if (shrinker->wanted_again)
		shrinker_wake(shrinker);
}

static void discard(void *argument)
{
	struct shrinker *shrinker = argument;

	store_copy_free(shrinker->copy);
	shrinker->copy = NULL;
}

static void on_discarded(void *shrinker)
{
	finish(shrinker);
}

static void try_swap(struct shrinker *shrinker)
{
	if (store_copy_swap_in(shrinker->service->store, shrinker->copy, &shrinker->error)) {
		shrinker->error.reason = REASON_NONE;
	} else if (shrinker->error.reason == REASON_BUSY &&
	           ++shrinker->swap_tries < MOST_SWAP_TRIES) {
		continue_after(shrinker, SWAP_RETRY_MS);
		return;
	}
	shrinker->phase = DISCARDING;
	work_start(shrinker->service->work, discard, on_discarded, shrinker);
}

static void make_copy(void *argument)
{
	struct shrinker *shrinker = argument;

	shrinker->copy =
		store_copy_make(shrinker->service->store, &shrinker->stop, &shrinker->error);
}

static void on_copied(void *argument)
{
	struct shrinker *shrinker = argument;

	if (shrinker->stop || !shrinker->copy) {
		finish(shrinker);
		return;
	}
	shrinker->phase = SWAPPING;
	shrinker->swap_tries = 0;
	try_swap(shrinker);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *argument)
{
	struct shrinker *shrinker = argument;
	bool done;

	if (shrinker->phase == SWAPPING)
		try_swap(shrinker);
	else if (store_shrink(shrinker->service->store, &done, &shrinker->error) && !done)
		continue_after(shrinker, PAUSE_MS);
	else
		finish(shrinker);
}

struct shrinker *shrinker_new(struct service *service, void (*changed)(void *context),
                              void *context)
{
	struct shrinker *shrinker = xcalloc(1, sizeof(*shrinker));

	shrinker->service = service;
	shrinker->changed = changed;
	shrinker->context = context;
	shrinker->timer = evtimer_new(service->base, on_timer, shrinker);
	return shrinker;
}

void shrinker_wake(struct shrinker *shrinker)
{
	shrinker->wanted_again = shrinker->phase != IDLE;
	if (shrinker->wanted_again)
		return;

	enum shrink_need need = store_shrink_need(shrinker->service->store);

	shrinker->error.reason = REASON_NONE;
	if (need == SHRINK_IN_PLACE) {
		shrinker->phase = IN_PLACE;
		continue_after(shrinker, 0);
	} else if (need == SHRINK_BY_COPY) {
		shrinker->phase = COPYING;
		work_start(shrinker->service->work, make_copy, on_copied, shrinker);
	}
}

bool shrinker_has_copy(const struct shrinker *shrinker)
{
	return shrinker->phase != IDLE && shrinker->phase != IN_PLACE;
}

void shrinker_stop(struct shrinker *shrinker)
{
	shrinker->stop = true;
	event_free(shrinker->timer);
	if (shrinker->phase != COPYING && shrinker->phase != DISCARDING)
		finish(shrinker);
}
