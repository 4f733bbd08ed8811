#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helpers/ssh/recorder.h"

enum {
	LIMIT = 8000,
	BULK = 3 * 1024 * 1024,
};

#define SECRET "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7"

struct recorded {
	struct buf stored, followed;
	struct cut cut;
};

static struct recorded record(const struct buf *text, size_t read_size)
{
	struct mask_rules *rules = mask_rules_new();
	struct recorder recorder = {.masker = masker_new(rules), .limit = LIMIT, .keeps_end = true};
	struct recorded result = {0};
	struct buf masked = {0};

	for (size_t at = 0, len; at < text->len; at += len) {
		len = text->len - at < read_size ? text->len - at : read_size;

		size_t kept = recorder_feed(&recorder, text->data + at, len, &masked);

		buf_add(&result.stored, buf_str(&masked), kept);
		buf_truncate(&masked, 0);
	}

	size_t kept = recorder_finish(&recorder, &masked);

	buf_add(&result.stored, buf_str(&masked), kept);
	buf_add(&result.followed, buf_str(&result.stored), result.stored.len);
	recorder_catch_up(&recorder, &result.followed);
	result.cut = recorder_complete(&recorder, &result.stored);
	assert_in_range(result.stored.len, 0, LIMIT);
	masker_free(recorder.masker);
	recorder_clear(&recorder);
	mask_rules_release(rules);
	buf_free(&masked);
	return result;
}

static void forget(struct recorded *result)
{
	buf_free(&result->stored);
	buf_free(&result->followed);
}

static void repeat(struct buf *text, const char *piece, size_t bytes)
{
	for (size_t end = text->len + bytes; text->len < end;)
		buf_adds(text, piece);
}

static bool ends_with(const struct buf *text, const char *end)
{
	return text->len >= strlen(end) && strcmp(text->data + text->len - strlen(end), end) == 0;
}

static void check_ends(const struct buf *text, size_t read_size)
{
	struct recorded result = record(text, read_size);
	struct cut cut = result.cut;
	struct buf expected = {0};

	if (text->len <= LIMIT) {
		assert_string_equal(result.stored.data, text->data);
		assert_string_equal(result.followed.data, text->data);
	} else {
		assert_int_equal(cut.offset + cut.length + cut.tail, text->len);
		assert_true(cut.offset > LIMIT / 3 && cut.tail > LIMIT / 3);
		buf_add(&expected, text->data, (size_t)cut.offset);
		cut_add_note(&expected, cut.length);
		buf_adds(&expected, text->data + cut.offset + cut.length);
		assert_string_equal(result.stored.data, expected.data);
		assert_true(ends_with(&result.followed, text->data + cut.offset + cut.length));
	}
	assert_true(utf8_valid(result.stored.data, result.stored.len));
	assert_true(utf8_valid(result.followed.data, result.followed.len));
	buf_free(&expected);
	forget(&result);
}

static void both_ends_are_kept_and_no_character_is_split(void **state UNUSED)
{
	static const char *const pieces[] = {"a line\n", "é", "€", "😀"};
	static const size_t sizes[] = {LIMIT - 8, LIMIT - 4, LIMIT, 10000, 16000, 30000};

	for (size_t i = 0; i < ARRAY_LEN(pieces) * ARRAY_LEN(sizes); i++) {
		for (size_t shift = 0; shift < UTF8_MAX_BYTES; shift++) {
			struct buf text = {0};

			repeat(&text, " ", shift);
			repeat(&text, pieces[i % ARRAY_LEN(pieces)], sizes[i / ARRAY_LEN(pieces)]);
			repeat(&text, "!", shift);
			check_ends(&text, 7);
			check_ends(&text, 32768);
			buf_free(&text);
		}
	}
}

static void no_part_of_a_secret_is_kept_wherever_the_cut_falls(void **state UNUSED)
{
	for (size_t shift = 0; shift < 50; shift++) {
		struct buf text = {0};

		repeat(&text, " ", shift);
		repeat(&text, "password=" SECRET "; then ", 40000);
		repeat(&text, " ", shift);

		struct recorded result = record(&text, 1000);

		assert_true(result.cut.length > 0);
		assert_null(strpbrk(result.stored.data, "Zq"));
		assert_null(strpbrk(result.followed.data, "Zq"));
		forget(&result);
		buf_free(&text);
	}
}

static void bulk_output_keeps_a_masked_end_however_it_is_read(void **state UNUSED)
{
	struct buf text = {0};

	repeat(&text, "all is well here\npassword=" SECRET "\n", BULK);
	buf_adds(&text, "FATAL: the end\n");

	struct recorded one = record(&text, 32768), other = record(&text, 20011);

	assert_true(ends_with(&one.stored, "\npassword=[masked]\nFATAL: the end\n"));
	assert_null(strpbrk(one.stored.data, "Zq"));
	assert_string_equal(one.stored.data, other.stored.data);
	forget(&one);
	forget(&other);
	buf_free(&text);
}

static void a_word_that_began_in_unmasked_bulk_is_not_kept(void **state UNUSED)
{
	struct buf text = {0};

	repeat(&text, "all is well here\n", BULK);
	buf_adds(&text, "password=");
	repeat(&text, SECRET, BULK / 2);
	buf_adds(&text, "\nFATAL: the end\n");

	struct recorded result = record(&text, 32768);

	assert_true(ends_with(&result.stored, "FATAL: the end\n"));
	assert_null(strpbrk(result.stored.data, "Zq"));
	forget(&result);
	buf_free(&text);
}

static void what_bulk_output_announces_is_masked_at_its_end(void **state UNUSED)
{
	static const struct {
		const char *opening, *repeated;
	} cases[] = {
		{"id,email,password\r\n", "7,bob@example.org,Zq7Zq7\r\n"},
		{"COPY users (id, password) FROM stdin;\n", "7\tZq7Zq7\n"},
		{"passphrase: |\n", "  Zq7 Zq7\n"},
		{"kind: Secret\nall: well\ndata:\n", "  file: Zq7Zq7\n"},
		{"{\n \"kind\": \"Secret\",\n \"data\": {\n", "  \"file\": \"Zq7Zq7\",\n"},
		{"\x1b[36mpassword:\x1b[0m |\x1b[0m\n", "  Zq7 Zq7\n"},
		{"passwords:\n", "  - Zq7Zq7Zq7\n"},
		{"-----BEGIN PRIVATE KEY-----\n", SECRET SECRET "\n"},
		{"password=\"", "Zq7 Zq7 "},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct buf text = {0};

		repeat(&text, "all is well here\n", BULK / 3);
		buf_adds(&text, cases[i].opening);
		repeat(&text, cases[i].repeated, BULK / 2);
		buf_adds(&text, "\n}\nFATAL: the end\n");

		struct recorded result = record(&text, 32768);

		if (strstr(result.stored.data, "Zq") || strstr(result.followed.data, "Zq"))
			fail_msg("Readable after %s", cases[i].opening);
		assert_true(ends_with(&result.stored, "FATAL: the end\n"));
		forget(&result);
		buf_free(&text);
	}
}

static void a_table_that_ended_in_bulk_output_hides_nothing_later(void **state UNUSED)
{
	struct buf text = {0};

	buf_adds(&text, "id,email,password\n");
	repeat(&text, "7,bob@example.org,Zq7Zq7\n", BULK / 3);
	buf_adds(&text, "\nid,email,town\n");
	repeat(&text, "7,bob@example.org,Paris\n", BULK / 2);

	struct recorded result = record(&text, 32768);

	assert_true(ends_with(&result.stored, ",Paris\n"));
	forget(&result);
	buf_free(&text);
}

static void a_message_quotes_only_whole_characters(void **state UNUSED)
{
	char *text = xasprintf("%s %s %s %s.", clip("€€", 4), clip("€€€", 5), clip("€€", 6),
	                       clip("caf\xe9", 9));

	assert_string_equal(text, "€ € €€ caf\xe9.");
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_ends_are_kept_and_no_character_is_split),
		cmocka_unit_test(no_part_of_a_secret_is_kept_wherever_the_cut_falls),
		cmocka_unit_test(bulk_output_keeps_a_masked_end_however_it_is_read),
		cmocka_unit_test(a_word_that_began_in_unmasked_bulk_is_not_kept),
		cmocka_unit_test(what_bulk_output_announces_is_masked_at_its_end),
		cmocka_unit_test(a_table_that_ended_in_bulk_output_hides_nothing_later),
		cmocka_unit_test(a_message_quotes_only_whole_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
