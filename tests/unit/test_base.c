#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "protocol/vm.h"

static void escaping_shows_what_is_hidden(void **state UNUSED)
{
	static const char text[] = "a\r\x1b[2J\xe2\x80\x8b\xe2\x80\xae\xc2\x9b\xff\xc3\xa9\n";
	struct buf shown = {0};

	text_escape(&shown, text, sizeof(text), ESCAPE_KEEP_LINES);
	assert_string_equal(shown.data, "a\\r\\x1b[2J\\u200b\\u202e\\u009b\\xff\xc3\xa9\n\\x00");
	buf_free(&shown);
}

static void overlong_forms_and_surrogates_are_not_utf8(void **state UNUSED)
{
	assert_true(utf8_valid("\xf0\x9f\x98\x80", 4));
	assert_false(utf8_valid("\xf0\x9f\x98", 3));
	assert_false(utf8_valid("\xc0\xaf", 2));
	assert_false(utf8_valid("\xe0\x80\xaf", 3));
	assert_false(utf8_valid("\xed\xa0\x80", 3));
	assert_int_equal(utf8_prefix("a\xc3\xa9", 3, 2), 1);
}

static void any_bytes_survive_json(void **state UNUSED)
{
	unsigned seed = 1;

	for (size_t len = 0; len < 200; len++) {
		json_t *object = json_object();
		struct buf back = {0};
		char bytes[200];

		for (size_t i = 0; i < len; i++)
			bytes[i] = (char)rand_r(&seed);
		set_bytes(object, "data", bytes, len);
		assert_true(field_bytes(object, "data", &back));
		assert_int_equal(back.len, len);
		assert_memory_equal(back.data, bytes, len);
		buf_free(&back);
		json_decref(object);
	}
}

static void times_parse_in_every_form(void **state UNUSED)
{
	static const char *const good[][2] = {
		{"2026-01-05", "2026-01-05T00:00:00.000Z"},
		{"2026-01-05 08:00", "2026-01-05T08:00:00.000Z"},
		{"2026-01-05T08:00:00.123456Z", "2026-01-05T08:00:00.123Z"},
		{"2026-01-05T08:00:00+05:30", "2026-01-05T02:30:00.000Z"},
		{"1h30m", "1970-01-01T22:30:00.000Z"},
	};
	static const char *const bad[] = {"",    "2026", "2026-02-30", "2026-01-05T25:00",
	                                  "-2h", "1h30"};
	struct error err;
	int64_t moment;

	for (size_t i = 0; i < ARRAY_LEN(good); i++) {
		assert_true(time_parse(good[i][0], 86400000, &moment, &err));

		struct time_text text = time_format(moment);

		assert_string_equal(text.text, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(time_parse(bad[i], 0, &moment, &err));
}

static void a_time_lasts_as_long_as_its_smallest_unit(void **state UNUSED)
{
	static const char *const ends[][2] = {
		{"2026-12-31", "2026-12-31T23:59:59.999Z"},
		{"2026-01-05T08:00+01:00", "2026-01-05T07:00:59.999Z"},
		{"2026-01-05 08:00:07", "2026-01-05T08:00:07.999Z"},
		{"2026-01-05T08:00:07.250Z", "2026-01-05T08:00:07.250Z"},
		{"9999-12-31T23:00-05:00", "9999-12-31T23:59:59.999Z"},
		{"1h", "1970-01-01T23:00:00.000Z"},
	};
	struct error err;
	int64_t first, last;

	for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
		assert_true(time_parse_span(ends[i][0], 86400000, false, &first, &last, &err));

		struct time_text text = time_format(last);

		assert_string_equal(text.text, ends[i][1]);
	}
}

static void the_nearest_name_must_be_near(void **state UNUSED)
{
	struct nearest swapped = {.typed = "lsit"}, far = {.typed = "zzzz"};
	static const char *const names[] = {"show", "list", "test"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		nearest_offer(&swapped, names[i]);
		nearest_offer(&far, names[i]);
	}
	assert_string_equal(swapped.best, "list");
	assert_null(far.best);
}

static void addresses_split_as_ssh_does(void **state UNUSED)
{
	static const struct {
		const char *text, *user, *host;
		int port;
	} good[] = {
		{"diag@web1", "diag", "web1", 0},
		{"a@corp@10.0.0.4:2222", "a@corp", "10.0.0.4", 2222},
		{"diag@[::1]:22", "diag", "::1", 22},
		{"diag@fe80::1", "diag", "fe80::1", 0},
	};
	static const char *const bad[] = {"web1",  "@web1",  "diag@",   "d@h:0",
	                                  "d@h:x", "d:pw@h", "d@[::1]x"};
	struct error err;
	char *user, *host;
	int port;

	for (size_t i = 0; i < ARRAY_LEN(good); i++) {
		assert_true(vm_parse_address(good[i].text, &user, &host, &port, &err));
		assert_string_equal(user, good[i].user);
		assert_string_equal(host, good[i].host);
		assert_int_equal(port, good[i].port);
		free(user);
		free(host);
	}
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(vm_parse_address(bad[i], &user, &host, &port, &err));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escaping_shows_what_is_hidden),
		cmocka_unit_test(overlong_forms_and_surrogates_are_not_utf8),
		cmocka_unit_test(any_bytes_survive_json),
		cmocka_unit_test(times_parse_in_every_form),
		cmocka_unit_test(a_time_lasts_as_long_as_its_smallest_unit),
		cmocka_unit_test(the_nearest_name_must_be_near),
		cmocka_unit_test(addresses_split_as_ssh_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
