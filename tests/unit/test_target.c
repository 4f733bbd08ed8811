/* Targets as the store keeps them, now and in older formats. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "core/store/schema.h"

static void an_old_number_gives_its_kind_and_id(void **state UNUSED)
{
	static const struct {
		int64_t vm_id;
		const char *text;
	} cases[] = {
		{0, "none:0"},
		{7, "vm:7"},
		{-7, "scope:7"},
		{-1099511627778, "group:2"},
		{-4505798650626048, "private:2"},
		{-4505798650626049, "private:2:1"},
		{-4506898162253823, "private:2:1099511627775"},
		{-4506898162253824, "private:3"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct target target = schema_old_target(cases[i].vm_id);

		assert_string_equal(target_format(target).text, cases[i].text);
		assert_true(target_equal(target_parse(cases[i].text), target));
	}
}

static void other_text_is_no_target(void **state UNUSED)
{
	static const char *const texts[] = {"",      "vm",    "vm:",    "vm:0",
	                                    "vm:-1", "vm:1x", "vm:1:2", "box:1"};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		assert_int_equal(target_parse(texts[i]).kind, TARGET_NONE);
}

static bool covers(const char *seen, const char *target)
{
	return target_covers(target_parse(seen), target_parse(target));
}

static void only_a_whole_group_covers_another_target(void **state UNUSED)
{
	assert_true(covers("private:2", "private:2:5"));
	assert_true(covers("private:2:5", "private:2:5"));
	assert_false(covers("private:2:5", "private:2:6"));
	assert_false(covers("private:2:5", "private:2"));
	assert_false(covers("private:3", "private:2:5"));
	assert_false(covers("group:2", "private:2:5"));
	assert_false(covers("vm:2", "scope:2"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_old_number_gives_its_kind_and_id),
		cmocka_unit_test(other_text_is_no_target),
		cmocka_unit_test(only_a_whole_group_covers_another_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
