/* A timer for deadlines on the wall clock, which may be set forward or back while it waits. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

struct wall_timer {
	/*
	 * Does what is due, and returns the next deadline, or 0. If the clock was set back,
	 * setback_ms says how much earlier every deadline must be made first.
	 */
	int64_t (*due)(void *context, int64_t now_ms, int64_t setback_ms);
	void *context;

	struct event *event;
	bool has_deadlines;
	int64_t clock_offset; /* of the wall clock from the steady one, when last looked at */
};

/* Fill the first two members. */
void wall_timer_init(struct wall_timer *timer, struct event_base *base);
/* Also for one that is all zero. */
void wall_timer_clear(struct wall_timer *timer);
/* Calls due before it returns. */
void wall_timer_run(struct wall_timer *timer);
/* Has the main loop call due, since there is a new deadline. */
void wall_timer_wake(struct wall_timer *timer);
bool wall_timer_is_idle(const struct wall_timer *timer);
