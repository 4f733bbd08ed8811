#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "helpers/ssh/framing.h"

#define MARK "0123456789abcdef01234567"

static void show_output(void *context, const char *data, size_t len)
{
	buf_add(context, data, len);
}

static void show_report(void *context, const char *words)
{
	buf_addf(context, "<%s>", words);
}

/* However the stream is cut into three pieces. */
static void assert_parts(const char *stream, const char *expected)
{
	size_t len = strlen(stream);

	for (size_t first = 0; first <= len; first++) {
		for (size_t second = first; second <= len; second++) {
			struct buf seen = {0};
			struct framing_sink sink = {show_output, show_report, &seen};
			struct framing framing;

			framing_init(&framing, MARK);
			framing_feed(&framing, stream, first, &sink);
			framing_feed(&framing, stream + first, second - first, &sink);
			framing_feed(&framing, stream + second, len - second, &sink);
			framing_flush(&framing, &sink);
			assert_string_equal(buf_str(&seen), expected);
			framing_free(&framing);
			buf_free(&seen);
		}
	}
}

static void reports_are_found_anywhere(void **state UNUSED)
{
	assert_parts("noise\036" MARK " start\nhi\036" MARK " exit 3\nlate",
	             "noise<start>hi<exit 3>late");
	assert_parts("\036\0360123\036" MARK " exit 0\n", "\036\0360123<exit 0>");
}

static void what_only_resembles_a_report_is_output(void **state UNUSED)
{
	static const char *const streams[] = {
		MARK " exit 0\n",
		"\036" MARK "\n",
		"\0360123456789abcdef01234568 exit 0\n",
		"a\036" MARK " exit",
	};

	for (size_t i = 0; i < ARRAY_LEN(streams); i++)
		assert_parts(streams[i], streams[i]);
}

static void output_is_not_held_back(void **state UNUSED)
{
	struct buf seen = {0};
	struct framing framing;

	framing_init(&framing, MARK);
	framing_feed(&framing, "a\036b", 3,
	             &(struct framing_sink){show_output, show_report, &seen});
	assert_string_equal(buf_str(&seen), "a\036b");
	framing_free(&framing);
	buf_free(&seen);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_are_found_anywhere),
		cmocka_unit_test(what_only_resembles_a_report_is_output),
		cmocka_unit_test(output_is_not_held_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
