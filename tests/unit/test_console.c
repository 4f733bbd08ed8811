/* The console's parts that need no terminal. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "ui/feed.h"
#include "ui/text/diff.h"

static void assert_reads(struct rich *rich, const char *expected)
{
	struct buf plain = {0};

	rich_plain(rich, &plain);
	assert_string_equal(buf_str(&plain), expected);
	buf_free(&plain);
	rich_free(rich);
}

static void output_reads_the_same_however_it_is_cut(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"a\r\nb\rc\td", "a\nb\\rc\td\n"},
		{"\033[01;31m\033[Kred\033[m\033[K \033[K", "red \\x1b[K\n"},
		{"\033[2J\033]0;x\a\033[?25l\033[3", "\\x1b[2J\\x1b]0;x\\x07\\x1b[?25l\\x1b[3\n"},
		{"caf\xc3\xa9 \xe6\xbc\xa2 \xe6\xbc", "caf\xc3\xa9 \xe6\xbc\xa2 \\xe6\\xbc\n"},
		{"\xcc\x81"
	         "e\xcc\x81\xcc\x81\xcc\x81\xcc\x81",
	         "\\u0301e\xcc\x81\xcc\x81\xcc\x81\\u0301\n"},
		{"\001\002\003\004", "\\x01\\x02\\x03\\x04\n"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (size_t cut = 0; cut <= strlen(cases[i][0]); cut++) {
			struct output_stream stream = {0};
			struct rich rich = {0};

			rich_add_output(&rich, &stream, cases[i][0], cut);
			rich_add_output(&rich, &stream, cases[i][0] + cut,
			                strlen(cases[i][0]) - cut);
			rich_end_output(&rich, &stream);
			assert_reads(&rich, cases[i][1]);
		}
	}
}

static void what_is_judged_hides_nothing(UNUSED void **state)
{
	const char *text = "a\n\t\033[31m\xc2\xa0"
			   "e\xcc\x81";
	struct rich rich = {0};

	rich_add_exact(&rich, FACE_COMMAND, text, strlen(text));
	assert_reads(&rich, "a\\n\\t\\x1b[31m\\u00a0e\\u0301");
}

static void colours_cannot_hide_text(UNUSED void **state)
{
	static const struct {
		const char *parameters;
		struct look look;
	} cases[] = {
		{"1;31", {ATTRIBUTE_BOLD, 2, 0}},
		{"8;5;30", {0, 0, 0}},
		{"97", {0, 0, 0}},
		{"34;44", {0, 16, 5}},
		{"47", {0, 1, 8}},
		{"38;5;208;4", {ATTRIBUTE_UNDERLINE, 209, 0}},
		{"38:2::255:135:0", {0, 209, 0}},
		{"1;31;", {0, 0, 0}},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct look look = {0};

		look_apply_sgr(&look, cases[i].parameters);
		look = look_made_legible(look);
		assert_memory_equal(&look, &cases[i].look, sizeof(look));
	}
}

static void a_key_is_one_key_however_it_is_cut(UNUSED void **state)
{
	static const struct {
		const char *bytes;
		uint32_t code;
	} cases[] = {
		{"\033[A", K_UP},
		{"\033OB", K_DOWN},
		{"\033[1;5D", K_ALT | K_LEFT},
		{"\033[7~", K_HOME},
		{"\033[[A", K_F1},
		{"\033[24~", K_F1 + 11},
		{"\033b", K_ALT | 'b'},
		{"\xe6\xbc\xa2", 0x6f22},
		{"\b", K_BACKSPACE},
		{"\033[3;9~", K_BACKSPACE},
		{"\033[<0;10;5M", K_CLICK},
		{"\033[M`!!", K_WHEEL_UP},
		{"\033[12;40R", K_UNKNOWN},
		{"\033]11;rgb:0/0/0\033\\", K_UNKNOWN},
		{"\033[200~y\r\033[A\033[201~", K_PASTE},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct key_decoder decoder = {.backspace = "\033[3;9~"};
		struct key key;

		for (const char *at = cases[i].bytes; *at; at++) {
			key_decoder_feed(&decoder, at, 1);
			assert_int_equal(key_decoder_next(&decoder, false, &key), !at[1]);
		}
		assert_int_equal(key.code, cases[i].code);
		assert_false(key_decoder_next(&decoder, true, &key));
		key_decoder_free(&decoder);
	}
}

static void a_paste_that_is_too_long_is_refused_whole(UNUSED void **state)
{
	struct key_decoder decoder = {0};
	struct key key;

	key_decoder_feed(&decoder, "\033[200~", 6);
	for (int i = 0; i < MAX_PASTE_BYTES / 8 + 1; i++) {
		key_decoder_feed(&decoder, "rm -r x\n", 8);
		assert_false(key_decoder_next(&decoder, true, &key));
	}
	key_decoder_feed(&decoder, "\033[201~", 6);
	assert_true(key_decoder_next(&decoder, false, &key));
	assert_int_equal(key.code, K_PASTE_TOO_LONG);
	key_decoder_free(&decoder);
}

static void the_table_of_actions_is_sound(UNUSED void **state)
{
	struct binding *bindings = bindings_new();

	for (size_t i = 0; i < action_count; i++) {
		struct strlist names = {0};
		bool has_plain_key = !*actions[i].keys;

		assert_ptr_equal(action_named(actions[i].name), &actions[i]);
		strlist_split(&names, actions[i].keys, " ");
		for (size_t k = 0; k < names.len; k++) {
			assert_string_equal(key_name(bindings[i].keys[k]).text, names.items[k]);
			has_plain_key |= bindings[i].keys[k] < K_F1 || bindings[i].keys[k] & K_ALT;
		}
		assert_true(has_plain_key);
		strlist_free(&names);
	}
	free(bindings);
}

/* Relative luminance, with a gamma of 2 standing in for sRGB's curve. */
static double luminance(int colour)
{
	int rgb = palette_rgb(colour - 1);
	double red = (rgb >> 16) / 255.0, green = (rgb >> 8 & 255) / 255.0,
	       blue = (rgb & 255) / 255.0;

	return 0.2126 * red * red + 0.7152 * green * green + 0.0722 * blue * blue;
}

static double contrast(int a, int b)
{
	double ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);

	return ratio < 1 ? 1 / ratio : ratio;
}

static void every_theme_is_legible_on_black_and_on_white(UNUSED void **state)
{
	enum {
		BLACK = 17,
		WHITE = 232
	};
	struct strlist names = {0};

	theme_names(NULL, &names);
	assert_int_equal(names.len, 6);
	for (size_t i = 0; i < names.len * 2; i++) {
		struct theme theme;
		struct error err;

		assert_true(theme_load(&theme, names.items[i / 2], NULL, &err));
		for (size_t face = 0; face < FACE_COUNT; face++) {
			struct look look = theme.looks[face], text = theme.looks[FACE_TEXT];
			int fore = look.foreground ? look.foreground : text.foreground;
			int back = look.background ? look.background : text.background;
			double ratio = contrast(fore    ? fore
			                        : i % 2 ? BLACK
			                                : WHITE,
			                        back    ? back
			                        : i % 2 ? WHITE
			                                : BLACK);

			if (face != FACE_BORDER && ratio < 1.8)
				fail_msg("%s, role %zu: %.1f", names.items[i / 2], face, ratio);
		}
	}
	strlist_free(&names);
}

static void a_filter_line_becomes_parameters(UNUSED void **state)
{
	json_t *params = json_object();
	json_t *expected = json_pack("{ssssssss}", "vm", "web1", "status", "held", "approved_by",
	                             "bob", "search", "http://x error: vm:2 a  b");
	struct error err;

	assert_true(filter_parse(
		" vm:web1 http://x status:held error: \"vm:2\" approved-by:bob \"a  b\" user:",
		"vm user status approved_by", params, &err));
	assert_true(json_equal(params, expected));
	assert_false(filter_parse("usr:bob", "vm user", params, &err));
	assert_non_null(strstr(err.message, "\"user:\""));
	assert_true(filter_parse("VM:db1 vm:@web", "vm", params, &err));
	assert_string_equal(field_text(params, "vm"), "web1,db1,@web");
	assert_false(filter_parse("status:ok", "status", params, &err));

	/* On that day the clocks go forward. */
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	assert_true(filter_parse("since:2026-03-29 until:2026-03-29", "since until", params, &err));
	unsetenv("TZ");
	assert_string_equal(field_text(params, "since"), "2026-03-28T23:00:00.000Z");
	assert_string_equal(field_text(params, "until"), "2026-03-29T21:59:59.999Z");
	json_decref(params);
	json_decref(expected);
}

static size_t longest_common(const struct buf *a, const struct buf *b)
{
	size_t table[32][32] = {{0}};

	for (size_t x = 1; x <= a->len / 2; x++)
		for (size_t y = 1; y <= b->len / 2; y++)
			table[x][y] = a->data[2 * x - 2] == b->data[2 * y - 2]
			                      ? table[x - 1][y - 1] + 1
			              : table[x - 1][y] > table[x][y - 1] ? table[x - 1][y]
			                                                  : table[x][y - 1];
	return table[a->len / 2][b->len / 2];
}

static void a_difference_is_the_shortest(UNUSED void **state)
{
	unsigned seed = 1;

	for (int round = 0; round < 500; round++) {
		struct buf texts[2] = {0};
		struct rich out = {0};

		for (int side = 0; side < 2; side++)
			for (int lines = rand_r(&seed) % 20; lines; lines--)
				buf_addf(&texts[side], "%c\n", 'a' + rand_r(&seed) % 3);
		assert_int_equal(render_diff(&out, &texts[0], &texts[1]),
		                 (texts[0].len + texts[1].len) / 2 -
		                         2 * longest_common(&texts[0], &texts[1]));
		rich_free(&out);
		buf_free(&texts[0]);
		buf_free(&texts[1]);
	}
}

static void texts_with_little_in_common_still_compare(UNUSED void **state)
{
	struct buf before = {0}, after = {0};
	struct rich out = {0};

	for (int line = 0; line < 2000; line++) {
		buf_addf(&before, "%d\n", line);
		buf_addf(&after, "%d%s\n", line, line < 10 || line >= 1990 ? "" : " changed");
	}
	assert_int_equal(render_diff(&out, &before, &after), 2 * 1980);
	rich_free(&out);
	buf_free(&before);
	buf_free(&after);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(output_reads_the_same_however_it_is_cut),
		cmocka_unit_test(what_is_judged_hides_nothing),
		cmocka_unit_test(colours_cannot_hide_text),
		cmocka_unit_test(a_key_is_one_key_however_it_is_cut),
		cmocka_unit_test(a_paste_that_is_too_long_is_refused_whole),
		cmocka_unit_test(the_table_of_actions_is_sound),
		cmocka_unit_test(every_theme_is_legible_on_black_and_on_white),
		cmocka_unit_test(a_filter_line_becomes_parameters),
		cmocka_unit_test(a_difference_is_the_shortest),
		cmocka_unit_test(texts_with_little_in_common_still_compare),
	};

	rich_allow_unicode(setlocale(LC_CTYPE, "C.UTF-8"));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
