/* The console's terminal for shells, and what it knows about lines that need one. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/json.h"
#include "base/term_filter.h"
#include "ui/needs_terminal.h"
#include "ui/recording.h"

static void assert_row(const struct emulator *emulator, int row, const char *expected)
{
	struct buf text = {0};

	for (int column = 0; column < emulator_size(emulator).width; column++) {
		struct glyph glyph = emulator_glyph(emulator, row, column);

		for (size_t i = 0; glyph.width && glyph.codepoints[i]; i++)
			utf8_encode(&text, glyph.codepoints[i]);
	}
	while (text.len && text.data[text.len - 1] == ' ')
		buf_truncate(&text, text.len - 1);
	assert_string_equal(buf_str(&text), expected);
	buf_free(&text);
}

static void print(struct emulator *emulator, const char *text)
{
	emulator_write(emulator, text, strlen(text));
}

static void only_safe_sequences_pass_however_they_are_cut(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"a\033[1;31mb\033[K\r\n", "a\033[1;31mb\033[K\r\n"},
		{"\033]52;c;eA==\aa\033]0;t\033\\b\033P$qm\033\\c", "abc"},
		{"\033]0;never ended\nnext", "\nnext"},
		{"\033[1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1ma", "a"},
		{"\033[99999999999Ca\033[?69;1;2004h", "a\033[?1h\033[?2004h"},
		{"\033[bx\033[3b", "xxxx"},
		{"\u0301e\u0301\u202e\u6f22", "e\u0301\u6f22"},
		{"\xc2\x9b\xff\xe6\xbcz", "\ufffd\ufffdz"},
		{"\033ktitle\033\\\033[6n\033[>c\033[!p\033[>4;2m", "\033[6n\033[>c\033[!p"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (size_t cut = 0, len = strlen(cases[i][0]); cut <= len; cut++) {
			struct term_filter filter = {.for_emulator = true, .checks_widths = true};
			struct buf out = {0};

			term_filter_feed(&filter, cases[i][0], cut, &out);
			term_filter_feed(&filter, cases[i][0] + cut, len - cut, &out);
			assert_string_equal(buf_str(&out), cases[i][1]);
			buf_free(&out);
		}
	}
}

static void the_screen_has_colours_wide_characters_and_old_lines(UNUSED void **state)
{
	struct emulator *emulator = emulator_new(4, 10);

	print(emulator, "one\r\n\033[1;31mr\033[m\u6f22x\r\n\033(0qq\033(B\r\n4\r\n5");
	assert_row(emulator, 0, "r\u6f22x");
	assert_row(emulator, 1, "\u2500\u2500");
	assert_int_equal(emulator_glyph(emulator, 0, 0).style.look.foreground, 2);
	assert_int_equal(emulator_glyph(emulator, 0, 1).width, 2);
	print(emulator, "\033[?1049h\033[Hfull\033[?1049l");
	emulator_scroll(emulator, -100);
	print(emulator, "\r\n6");
	assert_row(emulator, 0, "one");
	emulator_free(emulator);
}

static void a_cursor_saved_at_a_larger_size_stays_on_the_screen(UNUSED void **state)
{
	struct emulator *emulator = emulator_new(20, 40);

	print(emulator, "\033[20;40H\0337\033[10;20r");
	emulator_resize(emulator, 4, 4);
	print(emulator, "\0338x");
	assert_row(emulator, 3, "   x");
	emulator_free(emulator);
}

static void keys_follow_the_modes_that_the_program_set(UNUSED void **state)
{
	struct emulator *emulator = emulator_new(4, 10);
	const struct key up = {.code = K_UP, .text = "\033[A", .len = 3};
	const struct key pasted = {.code = K_PASTE, .text = "a\n\033b", .len = 4};

	emulator_press(emulator, &up);
	emulator_press(emulator, &pasted);
	print(emulator, "\033[?1h\033[?2004h");
	emulator_press(emulator, &up);
	emulator_press(emulator, &pasted);
	assert_string_equal(buf_str(emulator_input(emulator)),
	                    "\033[Aa\rb\033OA\033[200~a\rb\033[201~");
	emulator_free(emulator);
}

static void a_recording_can_be_seen_at_any_moment(UNUSED void **state)
{
	struct recording recording = {0};
	json_t *items = json_pack("[{sssisisi}{sssiss}{sssiss}]", "event", "size", "at_ms", 0,
	                          "rows", 5, "columns", 9, "event", "output", "at_ms", 10, "data",
	                          "one", "event", "output", "at_ms", 900, "data", "\rtwo");

	for (size_t i = 0; i < json_array_size(items); i++)
		recording_add(&recording, json_array_get(items, i));
	recording_seek(&recording, INT64_MAX);
	assert_row(recording.emulator, 0, "two");
	recording_seek(&recording, 899);
	assert_row(recording.emulator, 0, "one");
	assert_int_equal(emulator_size(recording.emulator).width, 9);
	assert_int_equal(recording_next_ms(&recording), 900);
	recording_free(&recording);
	json_decref(items);
}

static void assert_need(const char *lines, enum terminal_need need)
{
	struct strlist list = {0};

	strlist_split(&list, lines, ",");
	for (size_t i = 0; i < list.len; i++) {
		struct terminal_use use = terminal_use_of(list.items[i]);

		if (use.need != need)
			fail_msg("%s needs %d, not %d", list.items[i], use.need, need);
		free(use.file);
	}
	strlist_free(&list);
}

static void lines_that_need_a_terminal_are_known(UNUSED void **state)
{
	assert_need("less f,top,top -u bob,htop,lnav /var/log,watch -n 1 ls -v,man ls,python3,bash,"
	            "/usr/bin/top,TERM=x env A=b less +F f,cd /etc && less f,top 2>/dev/null",
	            NEEDS_READING_SHELL);
	assert_need("vim f,nano,sudo vim /etc/hosts,vi \"$f\",sudoedit f", NEEDS_EDITOR);
	assert_need("psql,psql -h db app,mysql,mysql -u root -p app,redis-cli,redis-cli -p 6380,"
	            "sudo -i,sudo -u postgres psql,sudo su -,sudo bash,sudo less f,"
	            "watch redis-cli info",
	            NEEDS_WRITE_SHELL);
	assert_need(
		"psql -c 'select 1',psql app -Atc x,psql -l,psql <f,echo x | psql,top -b -n1,"
		"top -bn1,top | head,dmesg | less,mysql -p -e x,redis-cli -h db info,bash x.sh,"
		"bash -lc ls,python3 -c 1,python3 x.py,vim --version,man -k ssh,sudo -l,sudo ls,"
		"sudo -u postgres psql -c x,sudo -i ls,su -c ls,echo vim,env,sudo,tmux ls,'",
		NEEDS_NO_TERMINAL);
}

static void an_editor_s_file_is_known_only_if_it_is_sure(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{"vim +3 'a b'", "a b"}, {"sudo nano /etc/hosts", "/etc/hosts"},
		{"vim a b", NULL},       {"cd /etc; vim hosts", NULL},
		{"vim $HOME/x", NULL},   {"sudo -u postgres vim x", NULL},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *file = terminal_use_of(cases[i][0]).file;

		assert_string_equal(file ? file : "(none)", cases[i][1] ? cases[i][1] : "(none)");
		free(file);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_safe_sequences_pass_however_they_are_cut),
		cmocka_unit_test(the_screen_has_colours_wide_characters_and_old_lines),
		cmocka_unit_test(a_cursor_saved_at_a_larger_size_stays_on_the_screen),
		cmocka_unit_test(keys_follow_the_modes_that_the_program_set),
		cmocka_unit_test(a_recording_can_be_seen_at_any_moment),
		cmocka_unit_test(lines_that_need_a_terminal_are_known),
		cmocka_unit_test(an_editor_s_file_is_known_only_if_it_is_sure),
	};

	rich_allow_unicode(setlocale(LC_CTYPE, "C.UTF-8"));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
