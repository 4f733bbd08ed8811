#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "core/work/wall_timer.h"

enum {
	DAY_MS = 24 * 3600 * 1000
};

static int64_t note_setback(void *noted, int64_t now_ms UNUSED, int64_t setback_ms)
{
	*(int64_t *)noted = setback_ms;
	return 0;
}

static void a_setback_counts_from_the_moment_that_there_is_a_deadline(void **state UNUSED)
{
	struct event_base *base = event_base_new();
	int64_t setback = -1;
	struct wall_timer timer = {.due = note_setback, .context = &setback};

	wall_timer_init(&timer, base);
	wall_timer_run(&timer);
	/* As if the clock had been a day further on when it was last looked at. */
	timer.clock_offset += DAY_MS;
	wall_timer_wake(&timer);
	wall_timer_run(&timer);
	assert_int_equal(setback, 0);

	wall_timer_wake(&timer);
	timer.clock_offset += DAY_MS;
	wall_timer_run(&timer);
	assert_in_range(setback, DAY_MS / 2, 2 * DAY_MS);

	wall_timer_clear(&timer);
	event_base_free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_setback_counts_from_the_moment_that_there_is_a_deadline)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
