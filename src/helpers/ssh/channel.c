#include "helpers/ssh/channel.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

enum {
	WINDOW_BYTES = 4 * 1024 * 1024,
	/* What is on its way still has to be shown after a Ctrl-C. */
	TERMINAL_WINDOW_BYTES = 512 * 1024,
	READ_BYTES = 64 * 1024,
	MAX_NOISE_BYTES = 1024,
	BLANK_LINES = 64,
	UNUSED_STREAM = 99,
	/* A shell serves a run of jobs for this long. Then a new one reads the start-up files. */
	REUSE_MS = 10000,
	/* The wrapper finds leftovers by their ids, which could wrap around in a longer job. */
	LONGEST_CLEAN_JOB_MS = 1000,
};

/* The context of a framing_sink. */
struct source {
	struct channel *channel;
	enum stream stream;
};

struct channel *channel_new(struct link *link, enum dialect dialect)
{
	struct channel *channel = xmalloc(sizeof(*channel));
	char *mark = random_hex(MARK_LEN / 2);

	*channel = (struct channel){.link = link, .dialect = dialect, .outbox = SECRET_BUF};
	memcpy(channel->mark, mark, sizeof(channel->mark));
	free(mark);
	for (int i = 0; i < STREAM_COUNT; i++)
		framing_init(&channel->streams[i].framing, channel->mark);
	return channel;
}

struct channel *channel_new_terminal(struct link *link, const struct ssh_terms *terms)
{
	struct channel *channel = channel_new(link, terms->dialect);

	channel->is_terminal = true;
	channel->pty_of = terms;
	channel->streams[STREAM_OUT].starts_due = 1;
	return channel;
}

static void send_wrapper(struct channel *channel, const struct buf *password)
{
	wrapper_write(&channel->outbox, channel->mark, channel->dialect, password);
	for (int i = 0; i < STREAM_COUNT; i++)
		channel->streams[i].starts_due++;
}

static void take_noise(struct channel *channel, enum stream stream, const char *data, size_t len)
{
	struct buf *noise = &channel->noise;
	/* Standard error goes in front, so that it can't split the words that we wait for. */
	struct buf joined = {0};

	if (stream == STREAM_ERR) {
		buf_add(&joined, data, len);
		buf_add(&joined, noise->data, noise->len);
		buf_free(noise);
		*noise = joined;
	} else {
		buf_add(noise, data, len);
	}
	if (memmem(noise->data, noise->len, WRAPPER_READY, strlen(WRAPPER_READY))) {
		buf_free(noise);
		if (channel->is_terminal)
			wrapper_write_session_question(&channel->outbox, channel->mark);
		else
			send_wrapper(channel, NULL);
		channel->state = CHANNEL_WAITING;
	} else if (noise->len > MAX_NOISE_BYTES) {
		buf_drop_front(noise, noise->len - MAX_NOISE_BYTES);
	}
}

static void take_output(void *context, const char *data, size_t len)
{
	const struct source *source = context;
	struct channel *channel = source->channel;

	if (channel->state == CHANNEL_STARTING)
		take_noise(channel, source->stream, data, len);
	else if (channel->state == CHANNEL_RUNNING && !channel->streams[source->stream].ended &&
	         !channel->streams[source->stream].starts_due)
		channel->output.write(channel->output.context, source->stream, data, len);
}

static void take_words(const struct source *source, const char *words)
{
	struct channel *channel = source->channel;

	if (text_equal(words, "start")) {
		channel->streams[source->stream].starts_due--;
	} else if (text_equal(words, "alive")) {
		channel->awaits_answer = false;
	} else if (text_starts_with(words, "answer ")) {
		channel->awaits_answer = false;
		replace_string(&channel->answer, words + strlen("answer "));
	} else if (text_equal(words, "stopping")) {
		channel->stop_begun = true;
	} else if (!channel->streams[source->stream].ended) {
		channel->streams[source->stream].ended = true;
		replace_string(&channel->report, words);
	}
}

/* A terminal puts a carriage return before the end of a line. */
static void take_report(void *context, const char *line)
{
	size_t len = strlen(line);
	char *words = xmemdup(line, len && line[len - 1] == '\r' ? len - 1 : len);

	take_words(context, words);
	free(words);
}

/* Passes on any output that was held back. */
static void end(struct channel *channel)
{
	for (enum stream i = 0; i < STREAM_COUNT; i++) {
		struct source source = {channel, i};

		framing_flush(&channel->streams[i].framing,
		              &(struct framing_sink){take_output, take_report, &source});
	}
	buf_free(&channel->outbox);
	channel->outbox_sent = 0;
	channel->state = CHANNEL_ENDED;
}

/* Returns whether anything was read. */
static bool read_stream(struct channel *channel, enum stream stream)
{
	char data[READ_BYTES];
	struct source source = {channel, stream};
	int id = stream == STREAM_ERR ? SSH_EXTENDED_DATA_STDERR : 0;
	ssize_t got = libssh2_channel_read_ex(channel->raw, id, data, sizeof(data));

	if (got > 0)
		framing_feed(&channel->streams[stream].framing, data, (size_t)got,
		             &(struct framing_sink){take_output, take_report, &source});
	else if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
		channel->link->lost = true;
	return got > 0;
}

static void receive(struct channel *channel)
{
	bool more;

	do {
		more = read_stream(channel, STREAM_OUT);
		if (!channel->is_terminal)
			more |= read_stream(channel, STREAM_ERR);
	} while (more);
	if ((channel->streams[STREAM_OUT].ended && channel->streams[STREAM_ERR].ended) ||
	    libssh2_channel_eof(channel->raw))
		end(channel);
}

void channel_transmit(struct channel *channel)
{
	struct buf *outbox = &channel->outbox;

	while (channel->outbox_sent < outbox->len && !channel->stop_wanted) {
		ssize_t sent =
			libssh2_channel_write(channel->raw, outbox->data + channel->outbox_sent,
		                              outbox->len - channel->outbox_sent);

		/* If the channel is gone, receive finds out after reading its last words. */
		if (sent <= 0)
			return;
		channel->outbox_sent += (size_t)sent;
	}
	buf_free(outbox);
	channel->outbox_sent = 0;
	if (channel->stop_wanted && !channel->stop_sent)
		channel->stop_sent = libssh2_channel_send_eof(channel->raw) != LIBSSH2_ERROR_EAGAIN;
}

void channel_open(struct channel *channel)
{
	if (channel->state != CHANNEL_OPENING)
		return;

	unsigned window = channel->is_terminal ? TERMINAL_WINDOW_BYTES : WINDOW_BYTES;

	channel->raw = libssh2_channel_open_ex(channel->link->session, "session", strlen("session"),
	                                       window, LIBSSH2_CHANNEL_PACKET_DEFAULT, NULL, 0);
	if (channel->raw)
		channel->state = CHANNEL_REQUESTING;
	else if (!link_would_block(channel->link))
		channel->state = CHANNEL_REFUSED;
}

static void request_pty(struct channel *channel)
{
	const struct ssh_terms *terms = channel->pty_of;
	int status = libssh2_channel_request_pty_ex(
		channel->raw, terms->pty_type, (unsigned)strlen(terms->pty_type), NULL, 0,
		terms->terminal.columns, terms->terminal.rows, 0, 0);

	if (status == 0)
		channel->pty_of = NULL;
	else if (status != LIBSSH2_ERROR_EAGAIN)
		end(channel);
}

static void request_bootstrap(struct channel *channel)
{
	struct buf command = {0};

	wrapper_write_bootstrap(&command, channel->is_terminal);

	int status = libssh2_channel_process_startup(channel->raw, "exec", strlen("exec"),
	                                             command.data, (unsigned)command.len);

	buf_free(&command);
	if (status < 0 && status != LIBSSH2_ERROR_EAGAIN)
		end(channel);
	if (status != 0)
		return;
	channel->state = CHANNEL_STARTING;
	if (channel->feeds_start_up)
		channel_feed_start_up(channel);
}

static bool is_live(const struct channel *channel)
{
	return channel->state >= CHANNEL_STARTING && channel->state <= CHANNEL_RUNNING;
}

static void close_raw(struct channel *channel)
{
	if (!channel->close_sent)
		channel->close_sent = libssh2_channel_close(channel->raw) != LIBSSH2_ERROR_EAGAIN;
	if (channel->close_sent && libssh2_channel_wait_closed(channel->raw) == 0)
		channel->state = CHANNEL_CLOSED;
}

void channel_advance(struct channel *channel)
{
	if (channel->state == CHANNEL_REQUESTING && channel->pty_of)
		request_pty(channel);
	if (channel->state == CHANNEL_REQUESTING && !channel->pty_of)
		request_bootstrap(channel);
	if (is_live(channel)) {
		channel_transmit(channel);
		receive(channel);
		if (is_live(channel))
			channel_transmit(channel);
	} else if (channel->state == CHANNEL_ENDED) {
		close_raw(channel);
	}
}

void channel_feed_start_up(struct channel *channel)
{
	for (int i = 0; channel->state == CHANNEL_STARTING && i < BLANK_LINES; i++)
		buf_addc(&channel->outbox, '\n');
}

void channel_acknowledge(struct channel *channel)
{
	if (channel->raw && channel->state <= CHANNEL_RUNNING)
		libssh2_channel_receive_window_adjust2(channel->raw, 1, 1, NULL);
}

void channel_ping(struct channel *channel)
{
	channel->awaits_answer = true;
	wrapper_write_ping(&channel->outbox, channel->mark);
}

void channel_ask_id(struct channel *channel)
{
	channel->awaits_answer = true;
	wrapper_write_id_question(&channel->outbox, channel->mark);
}

void channel_ask_about_keys(struct channel *keeper)
{
	keeper->awaits_answer = true;
	buf_addc(&keeper->outbox, '\n');
	channel_transmit(keeper);
}

void channel_suit(struct channel *channel, const struct ssh_terms *terms)
{
	const struct buf *password = terms->sudo_password.len ? &terms->sudo_password : NULL;

	if (!password && terms->dialect == channel->dialect)
		return;
	channel->dialect = terms->dialect;
	channel->delivery = DELIVERY_NONE;
	wrapper_write_restart(&channel->outbox);
	send_wrapper(channel, password);
}

void channel_send_job(struct channel *channel, const struct ssh_terms *terms, bool may_reuse,
                      struct channel_output output)
{
	bool holds_guard = channel->delivery == DELIVERY_DONE;

	channel->job_ms = clock_steady_ms();
	if (!channel->first_job_ms)
		channel->first_job_ms = channel->job_ms;
	channel->forked = may_reuse && channel->job_ms - channel->first_job_ms < REUSE_MS &&
	                  wrapper_can_fork(terms);
	channel->awaits_answer = terms->streamed;
	if (terms->streamed)
		wrapper_write_stream(&channel->outbox, channel->mark, terms, holds_guard);
	else
		wrapper_write_job(&channel->outbox, terms, holds_guard, channel->forked);
	channel->output = output;
	channel->state = CHANNEL_RUNNING;
}

static void ignore_output(void *context UNUSED, enum stream stream UNUSED, const char *data UNUSED,
                          size_t len UNUSED)
{
}

void channel_send_terminal_job(struct channel *keeper, struct channel *terminal,
                               const struct terminal_job *job, struct channel_output output)
{
	wrapper_write_terminal_job(&keeper->outbox, &terminal->outbox, terminal->mark, job);
	keeper->output = (struct channel_output){.write = ignore_output};
	terminal->output = output;
	keeper->forked = false;
	keeper->state = terminal->state = CHANNEL_RUNNING;
	channel_transmit(keeper);
	channel_transmit(terminal);
}

void channel_stop_job(struct channel *channel)
{
	channel->stop_wanted = true;
}

void channel_finish_job(struct channel *channel)
{
	bool reusable = channel->streams[STREAM_OUT].ended && channel->streams[STREAM_ERR].ended &&
	                text_starts_with(channel->report, "ready ") && !channel->stop_wanted &&
	                clock_steady_ms() - channel->job_ms < LONGEST_CLEAN_JOB_MS;

	end(channel);
	if (!reusable)
		return;
	channel->state = CHANNEL_WAITING;
	channel->streams[STREAM_OUT].ended = channel->streams[STREAM_ERR].ended = false;
	replace_string(&channel->report, NULL);
}

/* Reading takes nothing from that stream, so libssh2 never widens the closed channel's window. */
void channel_serve_link(struct channel *channel)
{
	char byte;
	ssize_t got = libssh2_channel_read_ex(channel->raw, UNUSED_STREAM, &byte, 1);

	if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
		channel->link->lost = true;
}

void channel_free(struct channel *channel)
{
	if (channel->raw)
		libssh2_channel_free(channel->raw);
	channel_forget(channel);
}

void channel_forget(struct channel *channel)
{
	for (int i = 0; i < STREAM_COUNT; i++)
		framing_free(&channel->streams[i].framing);
	buf_free(&channel->outbox);
	buf_free(&channel->noise);
	free(channel->answer);
	free(channel->report);
	free(channel);
}
