#include "core/work/wall_timer.h"

#include "base/clock.h"

/* Bounds how late a jump of the clock is noticed. */
enum {
	LONGEST_WAIT_MS = 2000
};

void wall_timer_run(struct wall_timer *timer)
{
	int64_t now = clock_wall_ms(), offset = now - clock_steady_ms();
	int64_t setback = timer->clock_offset - offset;

	if (!timer->has_deadlines || setback <= LONGEST_WAIT_MS)
		setback = 0;
	timer->clock_offset = offset;

	int64_t next = timer->due(timer->context, now, setback), wait_ms = next - now;

	timer->has_deadlines = next != 0;
	if (!next)
		return;
	/* A moment that has passed is a write that failed: try again, but not at once. */
	if (wait_ms <= 0 || wait_ms > LONGEST_WAIT_MS)
		wait_ms = LONGEST_WAIT_MS;
	evtimer_add(timer->event, (&(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000}));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *timer)
{
	wall_timer_run(timer);
}

void wall_timer_init(struct wall_timer *timer, struct event_base *base)
{
	timer->event = evtimer_new(base, on_timer, timer);
}

void wall_timer_clear(struct wall_timer *timer)
{
	if (timer->event)
		event_free(timer->event);
}

void wall_timer_wake(struct wall_timer *timer)
{
	/* The clock may be set back before the main loop gets to it. */
	if (!timer->has_deadlines)
		timer->clock_offset = clock_wall_ms() - clock_steady_ms();
	timer->has_deadlines = true;
	evtimer_add(timer->event, &(struct timeval){0});
}

bool wall_timer_is_idle(const struct wall_timer *timer)
{
	return !evtimer_pending(timer->event, NULL);
}
