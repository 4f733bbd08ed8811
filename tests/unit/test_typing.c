/* What becomes of the keys that follow the y or n of an answer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "ui/typing.h"

/* Types the keys, pauses, and checks which of them went on. */
static void assert_passed(struct typing typing, const char *keys, const char *expected)
{
	struct buf passed = {0};
	struct letters released;

	for (; *keys; keys++) {
		struct key key = {.code = *keys == '\r' ? K_ENTER : (uint32_t)*keys};

		typing.answer.ends_at = INT64_MAX;

		bool is_held = typing_holds(&typing, &key, &released);

		buf_adds(&passed, released.text);
		if (!is_held)
			buf_addc(&passed, *keys);
	}
	typing_holds(&typing, NULL, &released);
	buf_adds(&passed, released.text);
	assert_string_equal(buf_str(&passed), expected);
	assert_int_equal(typing_release_at(&typing), 0);
	buf_free(&passed);
}

static void the_rest_of_a_word_is_no_hotkey(UNUSED void **state)
{
	struct typing yes = {.answer = {.rest = "es", .was_shown = true}};
	struct typing no = {.answer = {.rest = "o"}};

	assert_passed(yes, "es", "");
	assert_passed(yes, "ES\r?", "?");
	assert_passed(yes, "esq", "q");
	assert_passed(no, "o\r\r", "\r");
	assert_passed(no, "\r", "");
}

static void other_keys_are_kept(UNUSED void **state)
{
	struct typing in_list = {.answer = {.rest = "es", .was_shown = true}};
	struct typing in_line = in_list;

	assert_passed(in_list, "e", "e");
	assert_passed(in_list, "\r", "\r");
	in_line.target.takes_text = true;
	assert_passed(in_line, "echo\r", "echo\r");
	assert_passed(in_line, "esxcli", "esxcli");
	assert_passed(in_line, "\r", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rest_of_a_word_is_no_hotkey),
		cmocka_unit_test(other_keys_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
