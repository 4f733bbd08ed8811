#include "cli/local_terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/output.h"
#include "protocol/frame.h"

enum {
	END_OF_FILE_KEY = 4,
	REPEAT_END_MS = 400,
};

#define SCREEN_SWITCH "\033[?1049"

/* Mouse reports, bracketed paste and the keypad's modes go off, and the cursor comes back. */
static const char usual_modes[] =
	"\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?2004l\033[?1l\033>\033[?25h\033[m";

static struct termios cooked;
static volatile sig_atomic_t is_raw, is_resized;

static void note_resize(UNUSED int number)
{
	is_resized = true;
}

static void restore_modes(void)
{
	if (is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &cooked);
	is_raw = false;
}

static void restore_and_die(int number)
{
	restore_modes();
	raise(number);
}

static void measure(struct local_terminal *terminal)
{
	struct winsize size;

	if (ioctl(terminal->is_terminal ? STDIN_FILENO : STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
		return;
	terminal->rows = size.ws_row;
	terminal->columns = size.ws_col;
}

void local_terminal_open(struct local_terminal *terminal, enum stream out)
{
	*terminal = (struct local_terminal){
		.link.fd = -1, .out = out, .is_terminal = isatty(STDIN_FILENO)};
	sigaction(SIGWINCH, &(struct sigaction){.sa_handler = note_resize}, NULL);
	measure(terminal);
}

void local_terminal_close(struct local_terminal *terminal)
{
	local_terminal_finish(terminal);
	shell_link_clear(&terminal->link);
	buf_free(&terminal->output);
	json_decref(terminal->run);
}

static void greet(const struct local_terminal *terminal)
{
	char *limit = format_text(format_seconds, terminal->run, "timeout_seconds");

	notice("%s on %s for up to %s, recorded as run %lld. Enter and ~. hang up.",
	       field_bool(terminal->run, "guarded") ? "Read-only shell" : "Shell",
	       field_text_or(terminal->run, "vm", "?"), limit,
	       (long long)field_int(terminal->run, "id", 0));
	free(limit);
}

/* Not before the shell has opened, so that Ctrl-C can withdraw a request. */
static void start(struct local_terminal *terminal)
{
	struct sigaction fatal = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND};

	terminal->is_started = true;
	terminal->busy_ms = clock_steady_ms();
	if (!terminal->is_terminal || tcgetattr(STDIN_FILENO, &cooked) < 0)
		return;
	if (terminal->greets)
		greet(terminal);

	struct termios raw = cooked;

	sigaction(SIGHUP, &fatal, NULL);
	sigaction(SIGQUIT, &fatal, NULL);
	cfmakeraw(&raw);
	is_raw = true;
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

static void note_screen(struct local_terminal *terminal)
{
	const struct buf *output = &terminal->output;
	const char *at = output->data, *end = at + output->len;

	while ((at = memmem(at, (size_t)(end - at), SCREEN_SWITCH, strlen(SCREEN_SWITCH)))) {
		at += strlen(SCREEN_SWITCH);
		terminal->on_other_screen = at < end && *at == 'h';
	}
}

/* Returns whether there was any. */
static bool pass_output(struct local_terminal *terminal)
{
	struct buf *output = &terminal->output;
	bool has_output = shell_link_exchange(&terminal->link, output);

	if (terminal->link.is_open && !terminal->is_started && !terminal->is_finished)
		start(terminal);
	if (!has_output)
		return false;
	if (!terminal->is_finished)
		output_write(terminal->out, output->data, output->len);
	output_flush();
	note_screen(terminal);
	buf_truncate(output, 0);
	terminal->busy_ms = clock_steady_ms();
	return true;
}

void local_terminal_take(struct local_terminal *terminal, const struct message *message)
{
	json_t *run = json_object_get(message->json, "run");

	if (run) {
		json_decref(terminal->run);
		terminal->run = json_incref(run);
	}
	shell_link_take(&terminal->link, message);
	/* Also amid a flood of output, which Ctrl-C must be able to end. */
	if (message->type == MESSAGE_OUTPUT || field_is(message->json, "event", "input")) {
		pass_output(terminal);
		local_terminal_serve(terminal, 0);
	}
}

/* As in ssh, ~. at the start of a line hangs up, and ~~ there is one tilde. */
static void take_escapes(struct local_terminal *terminal, const char *keys, size_t len,
                         struct buf *out)
{
	/* A terminal's report of its cursor, which some prompts ask for, is not typing. */
	if (len > 2 && memcmp(keys, "\033[", 2) == 0 && keys[len - 1] == 'R') {
		buf_add(out, keys, len);
		return;
	}
	for (size_t i = 0; i < len; i++) {
		if (terminal->typing == AT_LINE_START && keys[i] == '~') {
			terminal->typing = AFTER_TILDE;
			continue;
		}
		if (terminal->typing == AFTER_TILDE && keys[i] == '.') {
			error_set(&terminal->error, REASON_CANCELLED, "Hung up.");
			return;
		}
		if (terminal->typing == AFTER_TILDE && keys[i] != '~')
			buf_addc(out, '~');
		buf_addc(out, keys[i]);
		terminal->typing = keys[i] == '\r' || keys[i] == '\n' ? AT_LINE_START : WITHIN_LINE;
	}
}

static void pass_typed(struct local_terminal *terminal, const char *typed, size_t len)
{
	struct buf keys = SECRET_BUF;

	take_escapes(terminal, typed, len, &keys);
	/* They are read even when the link is stuck, or the escape would be stuck behind them. */
	if (keys.len && terminal->link.keys.len < MAX_ANSWER_BYTES)
		shell_link_keys(&terminal->link, keys.data, keys.len);
	else if (keys.len)
		error_set(&terminal->error, REASON_TOO_LARGE,
		          "Hung up, since the shell takes no input and %d MiB of it are waiting.",
		          MAX_ANSWER_BYTES >> 20);
	buf_free(&keys);
}

static void end_keys(struct local_terminal *terminal)
{
	terminal->keys_ended = true;
	if (terminal->is_terminal)
		error_set(&terminal->error, REASON_CANCELLED, "The terminal was closed.");
	else if (terminal->typing == WITHIN_LINE)
		shell_link_keys(&terminal->link, "\n", 1);
}

static void pass_keys(struct local_terminal *terminal)
{
	char keys[MAX_KEYS_BYTES];
	ssize_t got = read(STDIN_FILENO, keys, sizeof(keys));

	if (got <= 0) {
		if (got == 0 || (errno != EINTR && errno != EAGAIN))
			end_keys(terminal);
		return;
	}
	if (terminal->is_terminal) {
		pass_typed(terminal, keys, (size_t)got);
	} else {
		shell_link_keys(&terminal->link, keys, (size_t)got);
		terminal->typing = keys[got - 1] == '\n' ? AT_LINE_START : WITHIN_LINE;
	}
	explicit_bzero(keys, (size_t)got);
}

/* A terminal has no end of file but a key, and that is lost on a program that is not reading. */
static void repeat_end(struct local_terminal *terminal)
{
	if (!terminal->keys_ended || terminal->link.keys.len ||
	    clock_steady_ms() - terminal->busy_ms < REPEAT_END_MS)
		return;
	shell_link_keys(&terminal->link, (char[]){END_OF_FILE_KEY}, 1);
	terminal->busy_ms = clock_steady_ms();
}

static bool reads_keys(const struct local_terminal *terminal)
{
	if (!terminal->is_started || terminal->keys_ended || terminal->is_finished)
		return false;
	if (terminal->error.reason)
		return false;
	return terminal->is_terminal || shell_link_wants_keys(&terminal->link);
}

void local_terminal_serve(struct local_terminal *terminal, int most_ms)
{
	struct shell_link *link = &terminal->link;
	int64_t until_ms = clock_steady_ms() + most_ms;

	do {
		if (is_resized && terminal->is_started) {
			is_resized = false;
			measure(terminal);
			shell_link_resize(link, terminal->rows, terminal->columns);
		}

		struct pollfd fds[] = {{reads_keys(terminal) ? STDIN_FILENO : -1, POLLIN, 0},
		                       shell_link_pollfd(link),
		                       client_pollfd(link->client)};
		int ready = poll(fds, ARRAY_LEN(fds), most_ms);

		if (!ready)
			repeat_end(terminal);
		if (ready <= 0)
			return;
		if (fds[0].revents)
			pass_keys(terminal);
		if (fds[1].revents)
			pass_output(terminal);
		/* The stop may take a while, and Ctrl-C should work meanwhile. */
		if (terminal->error.reason)
			local_terminal_finish(terminal);
		if (fds[2].revents)
			return;
	} while (!terminal->error.reason && clock_steady_ms() < until_ms);
}

/* A program that was cut off had no chance to undo what it did to the terminal. */
static void tidy_screen(const struct local_terminal *terminal)
{
	if (terminal->on_other_screen)
		output_write(terminal->out, SCREEN_SWITCH "l", strlen(SCREEN_SWITCH "l"));
	output_write(terminal->out, usual_modes, strlen(usual_modes));
	output_write(terminal->out, "\r\n", 2);
	output_flush();
}

void local_terminal_finish(struct local_terminal *terminal)
{
	if (terminal->is_finished)
		return;
	while (!terminal->error.reason && pass_output(terminal))
		continue;
	terminal->is_finished = true;

	bool ended_itself = field_given(terminal->run, "exit_code") && !terminal->on_other_screen;

	if (terminal->is_started && !ended_itself && output_is_terminal(terminal->out))
		tidy_screen(terminal);
	restore_modes();
}
