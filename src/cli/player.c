#include "cli/player.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/term_filter.h"
#include "cli/output.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

enum {
	LONGEST_IDLE_MS = 2000,
	/* To read which keys there are, where no row is left to show them. */
	INTRODUCTION_MS = 1200,
	LONGEST_WAIT_MS = 500,
	FASTEST = 64,
	CONTROL_C = 3,
};

struct player {
	struct cli *cli;
	const json_t *run;
	struct playing playing;
	uint32_t call;
	json_t *next; /* the item that waits for its time */
	json_t *end;
	double position_ms;
	int64_t ticked_ms;
	bool is_paused, has_quit, has_started;

	bool reads_keys;
	struct termios cooked;
	struct winsize window;
	int64_t rows, columns; /* of the recording */
	struct term_filter filter;
	struct buf status; /* as it is shown */
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t caught;

static void on_signal(int number)
{
	caught = number;
}

static void put(const char *text)
{
	output_write(STREAM_OUT, text, strlen(text));
}

static PRINTF_LIKE(1, 2) void putf(const char *format, ...)
{
	char sequence[64];
	va_list args;

	va_start(args, format);
	vsnprintf(sequence, sizeof(sequence), format, args);
	va_end(args);
	put(sequence);
}

static void take_terminal(struct player *player)
{
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
		sigaction(stop_signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
	if (tcgetattr(STDIN_FILENO, &player->cooked) < 0)
		return;

	struct termios keys = player->cooked;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	player->reads_keys = tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0;
}

static bool has_spare_row(const struct player *player)
{
	return player->window.ws_row > player->rows;
}

static void give_terminal_back(struct player *player)
{
	if (player->has_started) {
		/* Setting the margins moves the cursor. */
		put("\033[m\033[?25h\033[?7h" SAVE_CURSOR "\033[r" RESTORE_CURSOR "\r\n\033[J");
		output_note_line_start();
		output_flush();
	}
	if (player->reads_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &player->cooked);
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
		signal(stop_signals[i], SIG_DFL);
}

static void describe(const struct player *player, struct buf *out)
{
	int seconds = (int)(player->position_ms / 1000);

	if (player->playing.is_live) {
		buf_addf(out, "Watching %s on %s.  q quit", field_text_or(player->run, "user", "?"),
		         field_text_or(player->run, "vm", "?"));
		return;
	}
	buf_addf(out, "%d:%02d %s %gx  space pause  + - speed  n next  i %s idle  q quit",
	         seconds / 60, seconds % 60, player->is_paused ? "paused" : "playing",
	         player->playing.speed, player->playing.keeps_idle ? "skip" : "keep");
}

static void show_status(struct player *player)
{
	struct buf status = {0};

	describe(player, &status);
	buf_truncate(&status, utf8_prefix(status.data, status.len, player->window.ws_col));
	if (has_spare_row(player) && !text_equal(status.data, player->status.data)) {
		putf(SAVE_CURSOR "\033[%d;1H\033[0;7m", player->window.ws_row);
		print(STREAM_OUT, TONE_PLAIN, "%s", status.data);
		put("\033[m\033[K" RESTORE_CURSOR);
	}
	buf_free(&player->status);
	player->status = status;
}

static void introduce(struct player *player)
{
	struct buf status = {0};

	describe(player, &status);
	if (player->rows > player->window.ws_row || player->columns > player->window.ws_col)
		notice("It was recorded at %lldx%lld, so a part of it won't fit here.",
		       (long long)player->columns, (long long)player->rows);
	notice("%s", status.data);
	buf_free(&status);
	output_flush();
	poll(&(struct pollfd){player->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}, 1,
	     INTRODUCTION_MS);
	player->ticked_ms = clock_steady_ms();
}

/* Rows that are too wide are cut off, and the recording scrolls within its own height. */
static void take_size(struct player *player, const json_t *item)
{
	player->rows = field_int(item, "rows", 0);
	player->columns = field_int(item, "columns", 0);
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &player->window) < 0 || !player->window.ws_row)
		player->window =
			(struct winsize){(uint16_t)player->rows, (uint16_t)player->columns, 0, 0};
	if (!player->has_started) {
		if (!has_spare_row(player) || player->columns > player->window.ws_col)
			introduce(player);
		/* What the terminal showed goes to its history. */
		for (int i = 0; i < player->window.ws_row; i++)
			put("\n");
		put("\033[H");
	}
	player->has_started = true;
	put(player->columns > player->window.ws_col ? "\033[?7l" : "\033[?7h");
	putf(SAVE_CURSOR "\033[1;%dr" RESTORE_CURSOR,
	     (int)MIN(player->rows, player->window.ws_row));
}

static void show_next(struct player *player)
{
	struct buf data = {0}, safe = {0};

	if (field_is(player->next, "event", "size"))
		take_size(player, player->next);
	field_bytes(player->next, "data", &data);
	term_filter_feed(&player->filter, data.data, data.len, &safe);
	output_write(STREAM_OUT, buf_str(&safe), safe.len);
	/* It may have cleared the screen. */
	buf_free(&player->status);
	buf_free(&data);
	buf_free(&safe);
	json_decref(player->next);
	player->next = NULL;
}

static double next_ms(const struct player *player)
{
	return (double)field_int(player->next, "at_ms", 0);
}

static void take_key(struct player *player, char key)
{
	struct playing *playing = &player->playing;

	if (key == 'q' || key == CONTROL_C) {
		player->has_quit = true;
	} else if (playing->is_live) {
		return;
	} else if (key == ' ') {
		player->is_paused = !player->is_paused;
	} else if (key == '+' || key == '=') {
		playing->speed = MIN(playing->speed * 2, FASTEST);
	} else if (key == '-') {
		playing->speed = MAX(playing->speed / 2, 1.0 / FASTEST);
	} else if (key == 'i') {
		playing->keeps_idle = !playing->keeps_idle;
	} else if (key == 'n' && player->next) {
		player->position_ms = MAX(player->position_ms, next_ms(player));
	}
}

/* Moves the position on, and returns how long the next item has yet to wait. */
static int tick(struct player *player)
{
	const struct playing *playing = &player->playing;
	int64_t now_ms = clock_steady_ms();

	if (!player->is_paused)
		player->position_ms += (double)(now_ms - player->ticked_ms) * playing->speed;
	player->ticked_ms = now_ms;
	if (!player->next)
		return LONGEST_WAIT_MS;
	if (playing->is_live || next_ms(player) <= player->position_ms)
		return 0;
	if (player->is_paused)
		return LONGEST_WAIT_MS;
	if (!playing->keeps_idle)
		player->position_ms = MAX(player->position_ms, next_ms(player) - LONGEST_IDLE_MS);
	return 1 +
	       (int)MIN((next_ms(player) - player->position_ms) / playing->speed, LONGEST_WAIT_MS);
}

/* Nothing is received while an item waits, which holds the service back. */
static bool receive(struct player *player)
{
	struct cli *cli = player->cli;
	struct message message;
	int got = 0;

	while (!player->next && !player->end &&
	       (got = client_receive(cli->client, &message, 0, &cli->error)) > 0) {
		if (message.call != player->call)
			continue;
		if (message.type == MESSAGE_FAILURE) {
			cli_note_failure(cli, message.json);
			return false;
		}
		if (message.type == MESSAGE_REPLY)
			player->end = json_incref(message.json);
		else if (message.type == MESSAGE_ITEM)
			player->next = json_incref(message.json);
	}
	return got >= 0;
}

static void await(struct player *player, int wait_ms)
{
	struct pollfd fds[] = {{player->reads_keys ? STDIN_FILENO : -1, POLLIN, 0},
	                       client_pollfd(player->next ? NULL : player->cli->client)};
	char key;

	if (wait_ms && player->has_started)
		show_status(player);
	if (wait_ms)
		output_flush();
	if (poll(fds, ARRAY_LEN(fds), wait_ms) <= 0 || !fds[0].revents)
		return;
	if (read(STDIN_FILENO, &key, 1) == 1)
		take_key(player, key);
	else
		player->has_quit = true;
}

static bool play(struct player *player)
{
	while (!player->has_quit && !caught) {
		if (!receive(player))
			return false;
		if (player->end)
			break;

		int wait_ms = tick(player);

		if (!wait_ms)
			show_next(player);
		await(player, wait_ms);
		if (!output_check(&player->cli->error))
			return false;
	}
	return true;
}

bool player_play(struct cli *cli, const json_t *run, struct playing playing, json_t **end)
{
	json_t *params =
		json_pack("{sO sb}", "id", json_object_get(run, "id"), "live", playing.is_live);
	struct player player = {
		.cli = cli,
		.run = run,
		.playing = playing,
		.call = client_send(cli->client, "runs.replay", params),
		.ticked_ms = clock_steady_ms(),
	};

	take_terminal(&player);

	bool ok = play(&player);

	give_terminal_back(&player);
	if (caught)
		cli->exit_code = 128 + caught;
	json_decref(player.next);
	buf_free(&player.status);
	*end = player.end;
	return ok;
}
