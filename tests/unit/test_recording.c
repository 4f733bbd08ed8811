#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <vterm.h>

#include "base/term_filter.h"
#include "helpers/ssh/recording/recording.h"
#include "helpers/ssh/recording/review.h"

enum {
	ROWS = 10,
	COLUMNS = 80,
	/* Longer than anything is held for. */
	PAUSE_MS = 5000,
};

#define PROMPT "bob@web1:~$ "
/* No other text here has a Q or a Z, so any part of a secret shows. */
#define TOKEN "ghp_QZ1QZ2QZ3QZ4QZ5QZ6QZ7QZ8QZ9QZ0QZ1QZ2"
#define WORDS "123456789 123456789 123456789 123456789 123456789 "
#define KEY_LINE "QZ1aQZ2bQZ3cQZ4dQZ5eQZ6fQZ7gQZ8hQZ9iQZ0jQZ1kQZ2lQZ3mQZ4nQZ5oQZ6p"

static struct {
	struct mask_rules *rules;
	struct recording *recording;
	struct recording_totals totals;
	struct buf text, output;
	int64_t now_ms;
	size_t events, sizes, bytes;
} shell;

static void take_text(void *context, const char *text, size_t len)
{
	(void)context;
	buf_add(&shell.text, text, len);
}

static void take_event(void *context, const char *encoded, size_t len)
{
	struct wire wire = wire_of(encoded, len);
	struct terminal_event event;

	(void)context;
	assert_true(terminal_event_read(&wire, &event));
	buf_add(&shell.output, event.data, event.len);
	shell.events++;
	shell.sizes += event.rows != 0;
	shell.bytes += len;
}

static void show(const char *output)
{
	recording_write(shell.recording, shell.now_ms, output, strlen(output));
}

static void pause_long(void)
{
	recording_release(shell.recording, shell.now_ms += PAUSE_MS);
}

static void press(const char *key, const char *echo)
{
	recording_note_keys(shell.recording, shell.now_ms, key, strlen(key));
	show(echo);
	pause_long();
}

static void type(const char *text)
{
	for (; *text; text++)
		press((char[]){*text, 0}, (char[]){*text, 0});
}

static void run(const char *command, const char *output)
{
	type(command);
	press("\r", "\r\n");
	show(output);
	show(PROMPT);
	pause_long();
}

static int open_shell(void **state)
{
	(void)state;
	shell.rules = mask_rules_new();
	shell.recording =
		recording_new(shell.rules, ROWS, COLUMNS,
	                      (struct recording_sink){take_text, take_event, NULL, 400000});
	show(PROMPT);
	return 0;
}

static int free_shell(void **state)
{
	(void)state;
	if (shell.recording)
		recording_end(shell.recording, shell.now_ms);
	mask_rules_release(shell.rules);
	buf_free(&shell.text);
	buf_free(&shell.output);
	memset(&shell, 0, sizeof(shell));
	return 0;
}

/* Ends the shell, and checks that nothing of a secret is anywhere. */
static void close_shell(void)
{
	shell.totals = recording_end(shell.recording, shell.now_ms);
	shell.recording = NULL;
	if (strpbrk(buf_str(&shell.text), "QZ") || strpbrk(buf_str(&shell.output), "QZ"))
		fail_msg("%s\n%s", buf_str(&shell.text), buf_str(&shell.output));
}

static void assert_has(const struct buf *text, const char *part)
{
	if (!strstr(buf_str(text), part))
		fail_msg("no '%s' in:\n%s", part, buf_str(text));
}

static size_t count(const char *part)
{
	size_t found = 0;

	for (const char *at = buf_str(&shell.text); (at = strstr(at, part)); at++)
		found++;
	return found;
}

static void screen_text(const struct buf *output, char *text, size_t room)
{
	VTerm *vterm = vterm_new(ROWS, COLUMNS);

	vterm_set_utf8(vterm, 1);

	VTermScreen *screen = vterm_obtain_screen(vterm);

	vterm_screen_enable_altscreen(screen, 1);
	vterm_screen_reset(screen, 1);
	vterm_input_write(vterm, output->data, output->len);
	text[vterm_screen_get_text(screen, text, room, (VTermRect){0, ROWS, 0, COLUMNS})] = '\0';
	vterm_free(vterm);
}

static void commands_are_as_finally_edited_and_keys_keep_their_times(void **state)
{
	(void)state;
	type("systemctl relao");
	press("\177", "\b\033[K");
	press("\177", "\b\033[K");
	run("oad nginx", "a\tb\r\n\r\n\033[1;31mdone\033[m\r\n");
	close_shell();
	assert_string_equal(buf_str(&shell.text),
	                    PROMPT "systemctl reload nginx\na\tb\n\ndone\nbob@web1:~$\n");
	assert_has(&shell.output, PROMPT "systemctl relao");
	assert_has(&shell.output, "\033[0;1;31mdone");
	assert_true(shell.events > strlen("systemctl reload nginx"));
}

static void no_start_of_a_typed_secret_is_kept(void **state)
{
	(void)state;
	run("echo " TOKEN " | wc", "1\r\n");
	close_shell();
	assert_has(&shell.text, "echo [masked] | wc\n1\n");
	assert_has(&shell.output, "echo [masked] | wc");
	assert_int_equal(shell.totals.secrets, 1);
}

static void a_name_that_is_typed_last_masks_its_value(void **state)
{
	(void)state;
	type("QZ12QZ34 make");
	press("\001", "\r\033[12C");
	for (const char *at = "DB_PASSWORD="; *at; at++)
		press("k", (char[]){'\033', '[', '1', '@', *at, 0});
	run("", "");
	close_shell();
	assert_has(&shell.text, "DB_PASSWORD=[masked] make\n");
}

static void a_secret_that_is_erased_or_never_entered_is_not_kept(void **state)
{
	(void)state;
	type("echo ghp_QZ1");
	press("rest", &TOKEN "\r\033[12C\033[K"[7]);
	run("id", "");
	type("echo " TOKEN);
	for (size_t i = 0; i < 30; i++)
		press("\177", "\b\033[K");
	run("", "");
	type("echo ghp_QZ1");
	close_shell();
	assert_has(&shell.text, PROMPT "id\n" PROMPT "echo [masked]\n" PROMPT "echo\n");
}

static void a_recalled_or_wrapped_secret_is_masked(void **state)
{
	(void)state;
	press("\033[A", "echo " TOKEN);
	press("\033[A", "\r\033[12Cuptime\033[K");
	run("", "");
	type("echo 123456789 123456789 123456789 123456789 123456789 1234 ghp_QZ1");
	press("Q", "Q \r");
	run(&TOKEN[8], "");
	close_shell();
	assert_has(&shell.text, PROMPT "uptime\n");
	assert_has(&shell.text, " 1234 [masked]\n");
}

static void colours_and_pauses_do_not_split_a_secret(void **state)
{
	(void)state;
	press("\r", "\r\n");
	show("DB_\033[01;31m\033[KPASS\033[m\033[KWORD=QZ1\033[01;31m\033[KQZ\033[m2\r\nsee "
	     "ghp_QZ");
	pause_long();
	assert_has(&shell.output, "see ");
	show(&TOKEN " now\r\n"[6]);
	close_shell();
	assert_has(&shell.text, "DB_PASSWORD=[masked]\nsee [masked] now\n");
}

static void a_key_is_masked_after_its_header_has_scrolled_out(void **state)
{
	(void)state;
	press("\r", "\r\n-----BEGIN RSA PRIVATE KEY-----\r\n");
	for (int i = 0; i < 50; i++) {
		show("QZ1aQZ2b");
		pause_long();
		show(&KEY_LINE "\r\n"[8]);
	}
	show("QZ1a==\r\n-----END RSA PRIVATE KEY-----\r\n" PROMPT);
	run("tail -n 3 k", KEY_LINE "\r\nQZ1a==\r\n-----END RSA PRIVATE KEY-----\r\n");
	close_shell();
	assert_has(&shell.text, "tail -n 3 k\n[masked]\n");
}

static void a_full_screen_is_masked_and_its_text_is_kept_once(void **state)
{
	(void)state;
	press("\r", "\r\n\033[?1049h");
	for (int i = 0; i < 3; i++) {
		show("\033[H\033[2Jlisten 80\033[2;1H  2 " KEY_LINE);
		show("\033[3;73Hghp_QZ1Q\033[4;1H");
		show(&TOKEN "\033[10;1H:"[8]);
		pause_long();
	}
	show("\033[?1049l" PROMPT);
	run("id", "");
	run("id", "");
	close_shell();
	assert_int_equal(count("listen 80\n"), 1);
	assert_int_equal(count(PROMPT "id\n"), 2);
}

static void an_editor_with_a_margin_and_a_ruler_splits_no_secret(void **state)
{
	(void)state;
	press("\r", "\r\n\033[?1049h");
	show("\033[1;73Hghp_QZ1QZ\033[2;1H    ");
	show(&TOKEN "\033[3;1H"[8]);
	press("ghp_QZ1", "  2 ghp_QZ1\033[10;1H2,1\r2,8\033[3;12H");
	for (int i = 7; TOKEN[i]; i++) {
		struct buf echo = {0};

		buf_addf(&echo, "\033[?25l%c\033[10;1H2,1\r2,%d", TOKEN[i], i);
		press("k", echo.data);
		buf_truncate(&echo, 0);
		buf_addf(&echo, "\033[3;%dH\033[?25h", i + 6);
		show(echo.data);
		buf_free(&echo);
	}
	press("\r", "\r\n");
	close_shell();
	assert_has(&shell.text, "  2 [masked]\n");
	assert_int_equal(count("2,"), 1);
}

static void the_command_on_the_screen_says_what_its_output_is(void **state)
{
	(void)state;
	run("cat ~/.pgpass", "# a note\r\ndb:*:app:bob:QZ$ QZ\r\n");
	run("cat /run/secrets/db", "QZ1QZ2");
	run("hostname", "web1\r\n");
	press("zsh\r", "zsh\r\nweb1% ");
	run("cat /run/secrets/db", "QZ1QZ2\r\n");
	close_shell();
	assert_has(&shell.text, "db:*:app:bob:[masked]\n");
	assert_has(&shell.text, "[masked]" PROMPT "hostname\nweb1\n");
}

static void hidden_input_is_noted_and_not_kept(void **state)
{
	(void)state;
	type("su");
	press("\r", "\r\nPassword: ");
	recording_note_keys(shell.recording, shell.now_ms, "QZ1\r", 4);
	show("\r\n" PROMPT);
	press("id\r", "id\r\n");
	close_shell();
	assert_has(&shell.text, "Password: [hidden input]\n");
	assert_int_equal(count("hidden"), 1);
}

static void a_line_that_is_never_shown_leaves_a_note(void **state)
{
	(void)state;
	press("read -s\r", "read -s\r\n");
	/* The next prompt has its first letter. */
	press("bQZ\r", PROMPT);
	press("sleep 1\r", "sleep 1\r\n");
	press("ahead\r", "earlier output\r\nahead\r\n" PROMPT);
	pause_long();
	assert_int_equal(count("[hidden input]\n"), 1);
	/* As after Ctrl-S, with the shell closed at once. */
	recording_note_keys(shell.recording, shell.now_ms, "\023rm QZ\r", 7);
	close_shell();
	assert_int_equal(count("[hidden input]\n"), 2);
}

static void a_command_that_wipes_itself_stays_in_the_transcript(void **state)
{
	(void)state;
	press("rm a\r", "rm a\r\n\033[A\033[2K" PROMPT);
	press("rm b\r", "rm b\r\n\033[H\033[2J" PROMPT);
	close_shell();
	assert_has(&shell.text, "rm a\n" PROMPT "rm b\n");
}

static void the_replay_draws_the_same_screen(void **state)
{
	static const char *const reads[] = {
		"\r\none\r\ntwo \xe6\x97\xa5\xe6\x9c\xac "
		"e\xcc\x81\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9\r\n",
		"\033[2;6r\033[2;1H\033M\033Mnew\033[r",
		"\033[7;1Habcdef\033[7;2H\033[2P\033[1@x\033[8;1H\033[L\033(0lqk\033(B",
		"\033[?1049h\033[Hgone\033[?1049l\033[10;1H-\033[5b\r\n",
	};
	struct buf sent = {0};
	char expected[2000], replayed[2000];

	(void)state;
	buf_adds(&sent, PROMPT);
	for (size_t i = 0; i < ARRAY_LEN(reads); i++) {
		show(reads[i]);
		buf_adds(&sent, reads[i]);
	}
	close_shell();
	screen_text(&sent, expected, sizeof(expected));
	screen_text(&shell.output, replayed, sizeof(replayed));
	assert_string_equal(replayed, expected);
	buf_free(&sent);
}

static void a_cursor_saved_at_a_larger_size_stays_on_the_screen(void **state)
{
	(void)state;
	show("\033[10;70H\0337\033[H");
	recording_resize(shell.recording, shell.now_ms, 4, 20);
	show("\0338\rseen\r\n");
	close_shell();
	assert_has(&shell.text, "seen\n");
}

static void an_hour_of_top_fits(void **state)
{
	(void)state;
	for (int frame = 0; frame < 1200; frame++) {
		struct buf screen = {0};

		buf_adds(&screen, "\033[H");
		for (int y = 1; y < ROWS; y++)
			buf_addf(&screen, "%7d bob %60d nginx\033[K\r\n", y, frame * y);
		show(screen.data);
		buf_free(&screen);
		pause_long();
	}
	recording_resize(shell.recording, shell.now_ms, 5000, 1);
	close_shell();
	assert_false(shell.totals.was_cut);
	assert_true(shell.text.len < 110000);
	assert_int_equal(shell.sizes, 2);
}

static void a_flood_loses_its_middle_only_in_the_transcript(void **state)
{
	(void)state;
	press("\r", "\r\n");
	for (int i = 0; i < 30000; i++)
		show(i == 20000 ? "the middle\r\n" : "123456789 123456789\r\n");
	show("the end\r\n" PROMPT);
	run("id", "");
	assert_false(recording_is_full(shell.recording));
	close_shell();
	assert_has(&shell.text, " bytes cut ...]\n123456789 123456789\n");
	assert_has(&shell.text, "the end\n" PROMPT "id\n");
	assert_int_equal(count("the middle"), 0);
	assert_has(&shell.output, "the middle");
	assert_true(shell.totals.was_cut);
}

static void hours_of_a_busy_log_leave_room(void **state)
{
	(void)state;
	press("\r", "\r\n");
	for (int i = 0; i < 4000; i++) {
		show("a line that looks like a prompt: HOST$ has logged in\r\n");
		shell.now_ms += 500;
	}
	show(PROMPT);
	run("id", "uid=1\r\n");
	close_shell();
	assert_has(&shell.text, "logged in\n" PROMPT "id\nuid=1\n");
	assert_true(shell.text.len < 100000);
}

static void a_huge_flood_is_skipped_in_the_replay_and_the_shell_goes_on(void **state)
{
	char replayed[2000];

	(void)state;
	press("\r", "\r\n");
	shell.recording->steps.painter.scrolled = MAX_RECORDING_LINES / 2;
	for (int i = 0; i < 5000; i++)
		show(i == 4000 ? "the middle\r\n" : "y\r\n");
	show("the end\r\n" PROMPT);
	run("id", "uid=1\r\n");
	pause_long();
	assert_null(strstr(shell.output.data, "the middle"));
	buf_drop_front(&shell.output, shell.output.len - 1000);
	screen_text(&shell.output, replayed, sizeof(replayed));
	assert_non_null(strstr(replayed, "uid=1"));
	close_shell();
	assert_int_equal(count("the replay skips"), 1);
	assert_has(&shell.text, "the end\n" PROMPT "id\nuid=1\n");
}

static void endless_commands_fill_the_record(void **state)
{
	(void)state;
	for (int i = 0; i < 1000; i++)
		press("\033[A\r",
		      "echo " WORDS WORDS WORDS WORDS WORDS WORDS WORDS WORDS "\r\n" PROMPT);
	assert_true(recording_is_full(shell.recording));
	close_shell();
	assert_int_equal(shell.text.len, 400000);
}

static void only_drawing_passes_the_filter(void **state)
{
	const char hostile[] =
		"a\033]52;c;eA==\ab\033]0;t\033\\c\033[6n\033[c\033P$q\033\\d\xc2\x9b"
		"\033[21t\033[?1000;25h\033Z\005\xff\033[31m\033[>4;2m\xc3\xa9";
	struct term_filter filter = {0};
	struct buf out = {0};

	(void)state;
	for (size_t i = 0; i < strlen(hostile); i++)
		term_filter_feed(&filter, hostile + i, 1, &out);
	assert_string_equal(out.data, "abcd\033[?25h\xef\xbf\xbd\033[31m\xc3\xa9");
	buf_free(&out);
}

#define SHELL_TEST(test) cmocka_unit_test_setup_teardown(test, open_shell, free_shell)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SHELL_TEST(commands_are_as_finally_edited_and_keys_keep_their_times),
		SHELL_TEST(no_start_of_a_typed_secret_is_kept),
		SHELL_TEST(a_name_that_is_typed_last_masks_its_value),
		SHELL_TEST(a_secret_that_is_erased_or_never_entered_is_not_kept),
		SHELL_TEST(a_recalled_or_wrapped_secret_is_masked),
		SHELL_TEST(colours_and_pauses_do_not_split_a_secret),
		SHELL_TEST(a_key_is_masked_after_its_header_has_scrolled_out),
		SHELL_TEST(a_full_screen_is_masked_and_its_text_is_kept_once),
		SHELL_TEST(an_editor_with_a_margin_and_a_ruler_splits_no_secret),
		SHELL_TEST(the_command_on_the_screen_says_what_its_output_is),
		SHELL_TEST(hidden_input_is_noted_and_not_kept),
		SHELL_TEST(a_line_that_is_never_shown_leaves_a_note),
		SHELL_TEST(a_command_that_wipes_itself_stays_in_the_transcript),
		SHELL_TEST(the_replay_draws_the_same_screen),
		SHELL_TEST(a_cursor_saved_at_a_larger_size_stays_on_the_screen),
		SHELL_TEST(an_hour_of_top_fits),
		SHELL_TEST(a_flood_loses_its_middle_only_in_the_transcript),
		SHELL_TEST(hours_of_a_busy_log_leave_room),
		SHELL_TEST(a_huge_flood_is_skipped_in_the_replay_and_the_shell_goes_on),
		SHELL_TEST(endless_commands_fill_the_record),
		cmocka_unit_test(only_drawing_passes_the_filter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
