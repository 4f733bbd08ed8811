/* The loop: one poll over the terminal, the service, shells and signals, and no timer while idle.
 */
#include "ui/console.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/app.h"
#include "ui/views/file_draft.h"
#include "ui/views/tunnels.h"

enum {
	/* What the service sends is drawn at most this often, but for its first answers to a key.
	 */
	FRAME_INTERVAL_MS = 30,
	QUICK_INTERVAL_MS = 3,
	QUICK_FRAMES = 5,
	START_UP_MS = 200, /* all frames are quick while the first lists arrive */
};

struct loop {
	struct console console;
	struct key_decoder decoder;
	int signal_fd;
	int64_t give_up_at; /* on the rest of a key's bytes */
	int64_t draw_at;    /* 0 if the screen is up to date */
	int64_t drawn_at, first_drawn_at;
	int frames_since_key; /* up to QUICK_FRAMES */
	int exit_code;
};

static int signal_write_fd = -1;

static void note_signal(int number)
{
	int saved = errno;
	char byte = (char)number;
	UNUSED ssize_t written = write(signal_write_fd, &byte, 1);

	errno = saved;
}

/* Before curses starts, which then leaves these signals to us. */
static bool catch_signals(struct loop *loop, struct error *err)
{
	static const int caught[] = {SIGWINCH, SIGTSTP, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
	struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return failure(err, REASON_FAILED, "The console can't start: %s.", strerror(errno));
	loop->signal_fd = ends[0];
	signal_write_fd = ends[1];
	for (size_t i = 0; i < ARRAY_LEN(caught); i++)
		sigaction(caught[i], &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return true;
}

static void handle_signals(struct loop *loop)
{
	char number;

	while (read(loop->signal_fd, &number, 1) == 1) {
		if (number == SIGWINCH || number == SIGCONT) {
			terminal_reset();
		} else if (number != SIGTSTP) {
			loop->console.quitting = true;
			loop->exit_code = 128 + number;
		} else if (!loop->console.preferences.restricted) {
			terminal_suspend();
		}
	}
	loop->draw_at = clock_steady_ms();
}

static bool shell_has_keys(const struct console *console)
{
	return console_active_view(console)->contexts & IN_SHELL;
}

static bool is_unused_alt_key(struct view *view, uint32_t code)
{
	if (!(code & K_ALT))
		return false;
	if (view->contexts & IN_SHELL)
		return action_for_key(view, code & ~(uint32_t)K_ALT);
	if (!key_is_printable(code & ~(uint32_t)K_ALT))
		return false;
	if (view->contexts & IN_FORM || action_for_key(view, code))
		return false;
	return !view_input(view) || !editor_takes(code);
}

/* Esc and a key in quick succession arrive as Alt and that key, which may mean nothing. */
static void press(struct console *console, struct key key)
{
	struct view *view = console_active_view(console);

	if (is_unused_alt_key(view, key.code)) {
		console->key_is_deliberate = false;
		view_handle_key(view, &(struct key){.code = K_ESCAPE, .text = "\033", .len = 1});
		key.code &= ~(uint32_t)K_ALT;
	}
	view_handle_key(console_active_view(console), &key);
}

static void handle_key(struct console *console, const struct key *key)
{
	if (key->code == K_UNKNOWN && !shell_has_keys(console))
		return;
	if (!console->too_small && !typing_admits(console, key))
		return;
	rich_free(&console->message);
	link_revive(&console->link);
	if (console->too_small)
		/* What can't be seen can't be answered. */
		console->quitting = key->code == K_CTRL('c');
	else if (key->code == K_PASTE_TOO_LONG)
		console_say(console, FACE_ERROR,
		            "That paste is over %d KiB, so none of it was taken.",
		            MAX_PASTE_BYTES / 1024);
	else if (key->code == K_CLICK || key->code == K_WHEEL_UP || key->code == K_WHEEL_DOWN)
		console_click(console, key);
	else
		press(console, *key);
	typing_note_key(console);
}

/* Without a key, the time for one has run out. */
static void take_key(struct loop *loop, const struct key *key)
{
	struct letters released;
	bool is_held = typing_holds(&loop->console.typing, key, &released);

	for (char *letter = released.text; *letter; letter++)
		handle_key(&loop->console,
		           &(struct key){.code = (uint32_t)*letter, .text = letter, .len = 1});
	if (key && !is_held)
		handle_key(&loop->console, key);
	loop->frames_since_key = 0;
	loop->draw_at = clock_steady_ms();
}

static void handle_keys(struct loop *loop, bool timed_out)
{
	struct console *console = &loop->console;
	struct key key;

	for (bool first = true;
	     !console->quitting && key_decoder_next(&loop->decoder, timed_out, &key);
	     first = false) {
		console->key_is_deliberate = first && !loop->decoder.input.len;
		take_key(loop, &key);
	}

	int wait_ms = key_decoder_wait_ms(&loop->decoder, console->preferences.escape_delay_ms);

	/* The program in a shell does its own waiting for what follows Esc. */
	if (wait_ms > 0 && loop->decoder.input.len == 1 && shell_has_keys(console))
		wait_ms = 0;
	loop->give_up_at = wait_ms < 0 ? 0 : clock_steady_ms() + wait_ms;
}

static void read_terminal(struct loop *loop, short events)
{
	char bytes[4096];
	ssize_t got = events & ~POLLIN ? 0 : read(STDIN_FILENO, bytes, sizeof(bytes));

	if (got > 0) {
		key_decoder_feed(&loop->decoder, bytes, (size_t)got);
		explicit_bzero(bytes, (size_t)got);
		handle_keys(loop, false);
	} else if (!got || (errno != EINTR && errno != EAGAIN)) {
		loop->console.quitting = true;
		loop->exit_code = 128 + SIGHUP;
	}
}

static bool is_due(int64_t moment)
{
	return moment && moment <= clock_steady_ms();
}

static int poll_timeout(int64_t until)
{
	int64_t left = until - clock_steady_ms();

	if (!until)
		return -1;
	return left > 0 ? (int)left : 0;
}

static void plan_frame(struct loop *loop)
{
	struct console *console = &loop->console;
	bool answers_key = loop->frames_since_key < QUICK_FRAMES && !console->link.has_more;
	bool quick = answers_key || loop->drawn_at - loop->first_drawn_at < START_UP_MS;

	/* A key's echo waits for nothing. */
	if (answers_key && console->shells.has_output)
		loop->draw_at = clock_steady_ms();
	else if (!loop->draw_at)
		loop->draw_at = loop->drawn_at + (quick ? QUICK_INTERVAL_MS : FRAME_INTERVAL_MS);
	console->shells.has_output = false;
}

static void turn(struct loop *loop)
{
	struct console *console = &loop->console;
	struct pollfd ready[4 + MAX_SHELLS] = {{STDIN_FILENO, POLLIN, 0},
	                                       {loop->signal_fd, POLLIN, 0}};

	if (is_due(clock_earlier(loop->draw_at, console->wake_at))) {
		loop->draw_at = console->wake_at = 0;
		console_draw(console);
		typing_note_frame(console);
		loop->drawn_at = clock_steady_ms();
		loop->first_drawn_at = clock_earlier(loop->first_drawn_at, loop->drawn_at);
		loop->frames_since_key += loop->frames_since_key < QUICK_FRAMES;
	}

	int64_t until = clock_earlier(
		clock_earlier(link_prepare(&console->link, &ready[2]), loop->give_up_at),
		clock_earlier(loop->draw_at, console->wake_at));
	size_t watched = 4 + shells_prepare(&console->shells, ready + 4);

	until = clock_earlier(until, typing_release_at(&console->typing));
	ready[3] = (struct pollfd){tunnels_news_fd(console->tunnels), POLLIN, 0};
	if (poll(ready, watched, poll_timeout(until)) < 0)
		return;
	if (ready[1].revents)
		handle_signals(loop);
	else if (ready[0].revents)
		read_terminal(loop, ready[0].revents);
	else if (is_due(loop->give_up_at))
		handle_keys(loop, true);
	else if (is_due(typing_release_at(&console->typing)))
		take_key(loop, NULL);
	if (link_work(&console->link)) {
		typing_check_target(console);
		plan_frame(loop);
	}
	if (ready[3].revents) {
		tunnels_tell_news(console);
		plan_frame(loop);
	}
	if (shells_work(&console->shells))
		plan_frame(loop);
}

static bool start(struct loop *loop, struct error *err)
{
	if (!catch_signals(loop, err))
		return false;
	return terminal_open(err);
}

int console_main(void)
{
	struct loop loop = {.draw_at = clock_steady_ms()};
	struct error err;

	/* Forms hold passwords and keys. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	tzset();
	format_set_time_style(TIMES_LOCAL);
	if (!start(&loop, &err)) {
		struct buf safe = {0};

		text_escape(&safe, err.message, strlen(err.message), 0);
		fprintf(stderr, "sandboxvm: %s\n", buf_str(&safe));
		buf_free(&safe);
		return (int)reason_exit_code(err.reason);
	}
	loop.decoder.backspace = terminal_backspace();
	console_init(&loop.console);
	while (!loop.console.quitting)
		turn(&loop);
	file_drafts_stop();
	console_free(&loop.console);
	key_decoder_free(&loop.decoder);
	terminal_close();
	file_drafts_close();
	return loop.exit_code;
}
