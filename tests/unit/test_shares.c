/* Whatever one caller takes, another finds a session. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "core/scheduler/shares.h"

static struct share_counts take_all(struct share_claim claim, size_t limit)
{
	struct share_counts held = {0};

	while (share_allows(&claim, &held, limit))
		share_add_own(&claim, &held);
	return held;
}

static void one_caller_gets_most_of_the_default(void **state UNUSED)
{
	assert_int_equal(take_all((struct share_claim){0}, 4).all, 4);
	assert_int_equal(take_all((struct share_claim){.agents_connected = 1}, 4).all, 3);
	assert_int_equal(take_all((struct share_claim){.agent = true}, 4).all, 3);
	assert_int_equal(take_all((struct share_claim){.shared = true}, 4).all, 3);
	assert_int_equal(take_all((struct share_claim){.shared = true, .agent = true}, 4).all, 2);
	assert_int_equal(take_all((struct share_claim){.shared = true}, 1).all, 1);
}

static void another_caller_always_finds_a_session(void **state UNUSED)
{
	for (size_t limit = 2; limit <= 256; limit++)
		for (int kind = 0; kind < 4; kind++) {
			struct share_claim first = {
				.shared = kind & 1, .agent = kind & 2, .agents_connected = 1};
			struct share_counts held = take_all(first, limit);
			struct share_claim other = {.shared = first.shared, .agent = !first.agent};
			struct share_counts seen = {.all = held.all};

			assert_in_range(held.all, 1, limit);
			assert_true(share_allows(&other, &seen, limit));
		}
}

static void only_break_glass_goes_beyond_the_limit(void **state UNUSED)
{
	for (size_t limit = 1; limit <= 256; limit++)
		for (int kind = 0; kind < 4; kind++) {
			struct share_claim claim = {.shared = kind & 1, .agent = kind & 2};

			assert_false(
				share_allows(&claim, &(struct share_counts){.all = limit}, limit));
		}
}

static void two_chats_leave_a_session_for_the_owner(void **state UNUSED)
{
	const struct share_claim chat = {.agent = true, .agents_connected = 2};
	struct share_counts second = {.all = take_all(chat, 4).all};

	while (share_allows(&chat, &second, 4))
		share_add_own(&chat, &second);
	assert_int_equal(second.caller, 1);
	assert_int_equal(second.all, 3);
}

static void a_person_and_their_agents_count_together(void **state UNUSED)
{
	const struct share_claim agent = {.shared = true, .agent = true}, person = {.shared = true};
	const struct share_counts theirs = {.all = 3, .person = 3};

	assert_false(share_allows(&agent, &theirs, 4));
	assert_true(share_allows(&person, &theirs, 4));
	assert_false(share_allows(&person, &(struct share_counts){.all = 3, .account = 3}, 4));
}

static void the_last_session_is_for_a_caller_without_one(void **state UNUSED)
{
	const struct share_claim person = {.shared = true};
	const struct share_counts held = {.all = 3, .caller = 2, .account = 2, .person = 2};

	assert_false(share_allows(&person, &held, 4));
	assert_false(share_allows(&person, &(struct share_counts){.all = 4}, 4));
}

static void one_break_glass_run_goes_beyond_the_limit(void **state UNUSED)
{
	const struct share_claim claim = {.shared = true, .break_glass = true};
	struct share_counts held = {.all = 4, .caller = 3, .account = 3};

	assert_true(share_allows(&claim, &held, 4));
	share_add_own(&claim, &held);
	assert_false(share_allows(&claim, &held, 4));
}

static void long_reads_leave_a_session_for_anyones_short_command(void **state UNUSED)
{
	const struct share_claim reader = {.shared = true, .is_long = true},
				 brief = {.shared = true};
	struct share_counts second = {.all = take_all(reader, 4).all, .long_reads = 2};

	assert_int_equal(second.all, 2);
	while (share_allows(&reader, &second, 4))
		share_add_own(&reader, &second);
	assert_int_equal(second.all, 3);
	assert_true(share_allows(&brief, &second, 4));
	assert_false(share_allows(&reader, &(struct share_counts){.all = 3, .long_reads = 3}, 4));
	assert_int_equal(take_all((struct share_claim){.is_long = true}, 4).all, 3);
	assert_int_equal(take_all((struct share_claim){.is_long = true, .agent = true}, 4).all, 2);
	assert_int_equal(take_all(reader, 1).all, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_caller_gets_most_of_the_default),
		cmocka_unit_test(another_caller_always_finds_a_session),
		cmocka_unit_test(only_break_glass_goes_beyond_the_limit),
		cmocka_unit_test(two_chats_leave_a_session_for_the_owner),
		cmocka_unit_test(a_person_and_their_agents_count_together),
		cmocka_unit_test(the_last_session_is_for_a_caller_without_one),
		cmocka_unit_test(long_reads_leave_a_session_for_anyones_short_command),
		cmocka_unit_test(one_break_glass_run_goes_beyond_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
