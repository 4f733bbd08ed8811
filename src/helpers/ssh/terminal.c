/*
 * A key and its echo wake this process once each, and nothing else is done between the wake-up and
 * passing them on. The record and the other channels are seen to a moment later.
 */
#include "helpers/ssh/terminal.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "helpers/ssh/terminal_open.h"
#include "helpers/ssh/terminal_words.h"
#include "protocol/frame.h"

enum {
	CHORES_AFTER_MS = 5,
	LONGEST_ECHO = 64,
	READ_BYTES = 4096,
	PASTE_STEP_BYTES = 8192, /* no more than an empty terminal takes in one write */
	MOST_UNREAD_KEYS = 2 * PASTE_STEP_BYTES, /* and the frames that one more read completes */
	LONGEST_WAIT_MS = 1000,
	ASK_AFTER_SECONDS = 5, /* of silence, whether the server is still there */
	SEEMS_FROZEN_MS = 15 * 1000,
	GIVE_UP_MS = 60 * 1000,
	WARNING_SECONDS = 60,
};

static struct link *link_of(const struct terminal *terminal)
{
	return terminal->runner->connection->link;
}

/* The service notices a client that has gone, and cancels the job. */
static void drop_client(struct terminal *terminal)
{
	if (terminal->client_fd >= 0)
		close(terminal->client_fd);
	terminal->client_fd = -1;
	buf_free(&terminal->unsent);
}

/* Returns how much of it needs no further sending. */
static size_t send_some(struct terminal *terminal, const char *data, size_t len)
{
	ssize_t sent = send(terminal->client_fd, data, len, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent >= 0)
		return (size_t)sent;
	return errno == EAGAIN || errno == EINTR ? 0 : len;
}

static void send_to_client(struct terminal *terminal, const char *data, size_t len)
{
	size_t sent = terminal->unsent.len ? 0 : send_some(terminal, data, len);

	if (sent < len)
		buf_add(&terminal->unsent, data + sent, len - sent);
}

static void send_unsent(struct terminal *terminal)
{
	struct buf *unsent = &terminal->unsent;

	if (unsent->len)
		buf_drop_front(unsent, send_some(terminal, unsent->data, unsent->len));
}

static void plan_chores(struct terminal *terminal)
{
	terminal->chores_at_ms =
		clock_earlier(terminal->chores_at_ms, clock_steady_ms() + CHORES_AFTER_MS);
}

/* The time limit runs from here, and the client goes raw at the byte that says so. */
static void note_start(struct terminal *terminal)
{
	if (terminal->has_started || terminal->channel->streams[STREAM_OUT].starts_due)
		return;
	terminal->has_started = true;
	terminal->ends_at_ms = clock_steady_ms() + (int64_t)terminal->terms->timeout_seconds * 1000;
	send_to_client(terminal, "", 1);
}

static void record_echo(struct terminal *terminal)
{
	struct buf *echo = &terminal->unrecorded;

	if (echo->len)
		capture_take(terminal->capture, STREAM_OUT, echo->data, echo->len);
	buf_truncate(echo, 0);
}

/* The one way to the client, so all that it gets is recorded. */
static void show(void *context, enum stream stream UNUSED, const char *data, size_t len)
{
	struct terminal *terminal = context;

	if (capture_is_full(terminal->capture))
		return;
	note_start(terminal);
	send_to_client(terminal, data, len);
	record_echo(terminal);
	if (len <= LONGEST_ECHO)
		buf_add(&terminal->unrecorded, data, len);
	else
		capture_take(terminal->capture, STREAM_OUT, data, len);
	terminal->has_shown = true;
}

static PRINTF_LIKE(2, 3) void remark(struct terminal *terminal, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	char *line = xasprintf("\r\n[sandboxvm: %s]\r\n", text);

	show(terminal, STREAM_OUT, line, strlen(line));
	free(line);
	free(text);
}

static void resize(struct terminal *terminal, unsigned rows, unsigned columns)
{
	libssh2_channel_request_pty_size(terminal->channel->raw, (int)columns, (int)rows);
	record_echo(terminal);
	capture_resize(terminal->capture, rows, columns);
}

/* The record hears of the keys once they have left. */
static void send_keys(struct terminal *terminal, const char *keys, size_t len)
{
	if (capture_is_full(terminal->capture))
		return;
	buf_add(&terminal->channel->outbox, keys, len);
	channel_transmit(terminal->channel);
	terminal->unread_keys += len;
	record_echo(terminal);
	capture_admit_keys(terminal->capture, keys, len);
}

/*
 * While a terminal hides its input, OpenSSH answers each write to it with a dummy packet of that
 * size, and libssh2 fails at one over 40,000 bytes. So that much must never pile up in the server.
 * The channel's window reports only after 96 KiB, so the keeper is asked instead.
 */
static void pace_keys(struct terminal *terminal)
{
	struct channel *keeper = terminal->runner->connection->claimed;

	if (terminal->unread_keys < PASTE_STEP_BYTES || keeper->awaits_answer)
		return;
	if (text_equal(keeper->answer, "read"))
		terminal->unread_keys -= PASTE_STEP_BYTES;
	replace_string(&keeper->answer, NULL);
	if (terminal->unread_keys >= PASTE_STEP_BYTES)
		channel_ask_about_keys(keeper);
}

static bool take_frame(struct terminal *terminal, const struct frame *frame)
{
	unsigned rows, columns;

	if (frame->type != FRAME_INPUT)
		return false;
	if (frame->flag == INPUT_DATA) {
		send_keys(terminal, frame->payload, frame->len);
		return true;
	}
	if (frame->flag != INPUT_SIZE || !frame_size(frame->payload, frame->len, &rows, &columns))
		return false;
	if (rows && columns)
		resize(terminal, rows, columns);
	return true;
}

/* False if the client has gone, or sent nonsense. */
static bool read_client(struct terminal *terminal)
{
	struct buf *frames = &terminal->frames;
	ssize_t got = recv(terminal->client_fd, buf_reserve(frames, READ_BYTES), READ_BYTES,
	                   MSG_DONTWAIT);
	struct frame frame;
	enum frame_status status;
	size_t used = 0;

	if (got <= 0)
		return got < 0 && (errno == EAGAIN || errno == EINTR);
	buf_advance(frames, (size_t)got);
	while ((status = frame_decode(frames->data + used, frames->len - used, MAX_KEYS_BYTES,
	                              &frame)) == FRAME_COMPLETE) {
		if (!take_frame(terminal, &frame))
			return false;
		used += FRAME_HEADER_BYTES + frame.len;
	}
	buf_drop_front(frames, used);
	return status == FRAME_PARTIAL;
}

/* While the client is behind, the channel is left unread, and its window then holds the VM back. */
static void read_vm(struct terminal *terminal)
{
	struct channel *channel = terminal->channel;
	struct link *link = link_of(terminal);
	bool had_keys = channel->outbox.len > 0;

	terminal->has_shown = false;
	if (!terminal->unsent.len && channel->state == CHANNEL_RUNNING)
		channel_advance(channel);
	note_start(terminal);
	if (terminal->has_shown && !had_keys && !link->outer) {
		/* The channel was read last and to its end, so another round would find nothing. */
		link_begin(link, link->line->deadline);
	} else {
		/* What came may be another channel's, and a jump host wants it acknowledged. */
		connection_advance(terminal->runner->connection);
		channel_transmit(channel);
	}
	plan_chores(terminal);
}

static void lose(struct terminal *terminal, const char *how)
{
	terminal->end = TERMINAL_FAILED;
	error_set(&terminal->error, REASON_CONNECTION_LOST, "The shell on %s was lost: %s.",
	          terminal->runner->vm->name, how);
}

static void check_for_silence(struct terminal *terminal)
{
	struct link *link = link_of(terminal);
	int64_t silent_ms = clock_steady_ms() - link->heard_ms;
	bool seemed_frozen = terminal->seems_frozen;
	int next_seconds;

	if (silent_ms >= ASK_AFTER_SECONDS * 1000)
		libssh2_keepalive_send(link->session, &next_seconds);
	terminal->seems_frozen = silent_ms >= SEEMS_FROZEN_MS;
	if (terminal->seems_frozen && !seemed_frozen && terminal->has_started)
		remark(terminal, "%s has not answered for %d s, and is given up after %d s",
		       terminal->runner->vm->name, SEEMS_FROZEN_MS / 1000, GIVE_UP_MS / 1000);
	if (silent_ms >= GIVE_UP_MS) {
		lose(terminal, "the VM stopped answering");
		link->lost = true;
	}
}

static void warn_of_end(struct terminal *terminal)
{
	int half = terminal->terms->timeout_seconds / 2;
	int64_t ahead_ms = (half < WARNING_SECONDS ? half : WARNING_SECONDS) * INT64_C(1000);
	int64_t left_ms = terminal->ends_at_ms - clock_steady_ms();

	if (!terminal->has_started || terminal->was_warned || left_ms > ahead_ms)
		return;
	terminal->was_warned = true;
	remark(terminal, "this shell ends in %d s, with all that runs in it",
	       left_ms > 0 ? (int)((left_ms + 999) / 1000) : 0);
}

static void do_chores(struct terminal *terminal)
{
	connection_advance(terminal->runner->connection);
	check_for_silence(terminal);
	warn_of_end(terminal);
	record_echo(terminal);
	capture_flush(terminal->capture);
	terminal->chores_at_ms =
		clock_earlier(clock_steady_ms() + LONGEST_WAIT_MS, terminal->capture->flush_at_ms);
}

static void check_for_end(struct terminal *terminal)
{
	const struct channel *channel = terminal->channel;
	bool is_due = clock_steady_ms() >= terminal->ends_at_ms;
	bool is_drained = !terminal->unsent.len;

	if (terminal->end)
		return;
	if (channel->report && is_drained)
		terminal->end = TERMINAL_REPORTED;
	else if (is_due && terminal->has_started)
		terminal->end = TERMINAL_TIMED_OUT;
	else if (is_due)
		lose(terminal, "it never started. Check the VM's load");
	else if (link_of(terminal)->lost)
		lose(terminal, "the connection broke");
	else if (channel->state != CHANNEL_RUNNING && is_drained)
		lose(terminal, "its terminal was closed from there");
	else if (terminal->runner->connection->claimed->state != CHANNEL_RUNNING)
		lose(terminal, "the process that watched over it was ended");
}

static bool wants_keys(const struct terminal *terminal)
{
	return terminal->has_started && !terminal->channel->outbox.len &&
	       terminal->unread_keys < MOST_UNREAD_KEYS;
}

static short client_events(const struct terminal *terminal)
{
	short events = terminal->unsent.len ? POLLOUT : 0;

	if (wants_keys(terminal))
		events |= POLLIN;
	return events;
}

static void serve_client(struct terminal *terminal, short events)
{
	if (events & (POLLHUP | POLLERR)) {
		drop_client(terminal);
		return;
	}
	if (events & POLLOUT)
		send_unsent(terminal);
	if (events & POLLIN && !read_client(terminal))
		drop_client(terminal);
}

static void take_turn(struct terminal *terminal)
{
	struct link *link = link_of(terminal);
	struct pollfd fds[] = {{terminal->client_fd, client_events(terminal), 0},
	                       {link->line->fd, POLLIN, 0},
	                       {terminal->runner->service->fd, POLLIN, 0}};
	int64_t wait_ms =
		clock_earlier(terminal->chores_at_ms, terminal->ends_at_ms) - clock_steady_ms();
	/* Any call of libssh2's may have queued output. */
	bool may_have_output = link_progressed(link);

	poll(fds, ARRAY_LEN(fds), may_have_output || wait_ms < 0 ? 0 : (int)wait_ms);
	link_begin(link,
	           (struct deadline){clock_steady_ms() + GIVE_UP_MS, terminal->runner->hangup_fd});
	link->line->is_drained = link->line->is_interactive && !fds[1].revents;
	serve_client(terminal, fds[0].revents);
	if (may_have_output || fds[1].revents || fds[0].revents & ~POLLIN)
		read_vm(terminal);
	if (fds[2].revents)
		terminal_hear_service(terminal);
	if (clock_steady_ms() >= terminal->chores_at_ms)
		do_chores(terminal);
	pace_keys(terminal);
	check_for_end(terminal);
}

void terminal_serve(struct terminal *terminal, struct deadline deadline)
{
	struct link *link = link_of(terminal);

	terminal->frames = terminal->unrecorded = SECRET_BUF;
	terminal_open(terminal, deadline, (struct channel_output){show, terminal});
	if (!terminal->is_sent)
		return;
	terminal->ends_at_ms = deadline.at_ms;
	link->line->is_interactive = !link->outer;
	libssh2_keepalive_config(link->session, 1, ASK_AFTER_SECONDS);
	while (!terminal->end)
		take_turn(terminal);
	/* What waited for a client that was behind has happened all the same, so it is recorded. */
	if (terminal->unsent.len && terminal->channel->state == CHANNEL_RUNNING)
		channel_advance(terminal->channel);
	link->line->is_interactive = link->line->is_drained = false;
	send_unsent(terminal);
	record_echo(terminal);
	capture_flush(terminal->capture);
}

void terminal_conclude(const struct terminal *terminal, bool stopped, struct ssh_result *result)
{
	result->may_be_running = terminal->is_sent && !stopped;
	if (terminal->end == TERMINAL_REPORTED)
		terminal_read_report(terminal->channel->report, terminal->runner->vm->name,
		                     terminal->terms->guarded, result);
	else if (terminal->end == TERMINAL_TIMED_OUT)
		result->outcome = SSH_TIMED_OUT;
	else if (terminal->end == TERMINAL_CANCELLED)
		result->outcome = SSH_CANCELLED;
	else
		result->error = terminal->error;
}

void terminal_clear(struct terminal *terminal)
{
	drop_client(terminal);
	buf_free(&terminal->frames);
	buf_free(&terminal->unrecorded);
	if (terminal->channel)
		channel_forget(terminal->channel);
}
