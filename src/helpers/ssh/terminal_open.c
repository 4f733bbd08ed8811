#include "helpers/ssh/terminal_open.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "helpers/ssh/terminal_words.h"

enum {
	/* A server at its limit of sessions needs a moment to finish closing the spares. */
	REOPEN_AFTER_MS = 100,
	MAX_REFUSALS = 15,
};

void terminal_hear_service(struct terminal *terminal)
{
	struct message message;
	enum wait_result heard;

	while ((heard = message_receive(terminal->runner->service, &message, NO_WAIT)) ==
	       WAIT_READY)
		if (message.type == SSH_CANCEL)
			terminal->end = TERMINAL_CANCELLED;
	/* Without a service the connection goes too, and the VM then ends the session. */
	if (heard == WAIT_LOST)
		_exit(EXIT_DONE);
}

static bool fail(struct terminal *terminal, enum reason reason, const char *cause)
{
	terminal->end = TERMINAL_FAILED;
	return failure(&terminal->error, reason, "The shell did not open on %s: %s",
	               terminal->runner->vm->name, cause);
}

/* Waits for news, but not past until_ms. False if the opening is over. */
static bool await_news(struct terminal *terminal, struct deadline deadline, int64_t until_ms)
{
	struct connection *connection = terminal->runner->connection;
	struct link *link = connection->link;
	struct pollfd fds[] = {{link->line->fd, POLLIN, 0},
	                       {terminal->runner->service->fd, POLLIN, 0}};
	int64_t left_ms = clock_earlier(deadline.at_ms, until_ms) - clock_steady_ms();

	if (link->lost || connection->claimed->state != CHANNEL_WAITING)
		return fail(terminal, REASON_CONNECTION_LOST,
		            "the connection was lost. Try again.");
	if (deadline_ended(deadline))
		return fail(terminal, REASON_FAILED,
		            "timed out waiting for it. Check the VM's load, and that the account's "
		            "start-up files don't wait for input on a terminal.");
	terminal_hear_service(terminal);
	if (terminal->end)
		return false;
	if (!link_progressed(link) && left_ms > 0)
		poll(fds, ARRAY_LEN(fds), (int)left_ms);
	link_begin(link, deadline);
	connection_advance(connection);
	return true;
}

static bool pause_until(struct terminal *terminal, struct deadline deadline, int64_t until_ms)
{
	while (clock_steady_ms() < until_ms) {
		if (!await_news(terminal, deadline, until_ms))
			return false;
		connection_make_way(terminal->runner->connection);
	}
	return true;
}

/* Until the server has opened or refused a channel. */
static bool try_to_open(struct terminal *terminal, struct deadline deadline)
{
	struct connection *connection = terminal->runner->connection;

	while (!connection_make_way(connection))
		if (!await_news(terminal, deadline, INT64_MAX))
			return false;
	terminal->channel = channel_new_terminal(connection->link, terminal->terms);
	terminal->channel->feeds_start_up = connection->start_up_reads;
	for (;;) {
		channel_open(terminal->channel);
		if (terminal->channel->state != CHANNEL_OPENING)
			return true;
		if (!await_news(terminal, deadline, INT64_MAX))
			return false;
	}
}

static bool open_channel(struct terminal *terminal, struct deadline deadline)
{
	for (int refusals = 0; refusals < MAX_REFUSALS; refusals++) {
		if (!try_to_open(terminal, deadline))
			return false;
		if (terminal->channel->state != CHANNEL_REFUSED)
			return true;
		channel_free(terminal->channel);
		terminal->channel = NULL;
		if (!pause_until(terminal, deadline, clock_steady_ms() + REOPEN_AFTER_MS))
			return false;
	}
	return fail(terminal, REASON_FAILED,
	            "the server refuses a second session on one connection, and a shell needs two. "
	            "Set MaxSessions in its sshd_config to 2 or more.");
}

static bool explain_early_end(struct terminal *terminal)
{
	const struct channel *channel = terminal->channel;
	const char *noise = buf_str(&channel->noise);
	size_t len = strlen(noise);

	if (channel->pty_of)
		return fail(terminal, REASON_FAILED,
		            "the server gives this account no terminal. Check PermitTTY in its "
		            "sshd_config, and no-pty or restrict in authorized_keys.");
	while (len && strchr(" \r\n", noise[len - 1]))
		len--;

	char *cause =
		xasprintf("the login ended first. It needs stty, and start-up files that go on "
	                  "when they have a terminal.%s%.*s",
	                  len ? " It said: " : "", (int)len, noise);

	fail(terminal, REASON_FAILED, cause);
	free(cause);
	return false;
}

/* Until both shells have said who they are. */
static bool await_answers(struct terminal *terminal, struct deadline deadline)
{
	const struct channel *keeper = terminal->runner->connection->claimed;
	struct channel *channel = terminal->channel;

	for (;;) {
		channel_advance(channel);
		if (channel->state > CHANNEL_WAITING)
			return explain_early_end(terminal);
		if (channel->answer && keeper->answer)
			return true;
		if (!await_news(terminal, deadline, INT64_MAX))
			return false;
	}
}

void terminal_open(struct terminal *terminal, struct deadline deadline,
                   struct channel_output output)
{
	struct channel *keeper = terminal->runner->connection->claimed;
	struct terminal_job job = {.terms = terminal->terms};
	const char *nothing;

	channel_ask_id(keeper);
	channel_advance(keeper);
	if (!open_channel(terminal, deadline))
		return;
	if (!await_answers(terminal, deadline))
		return;
	job.keeper = terminal_read_id(keeper->answer, &job.askpass);
	job.session = terminal_read_id(terminal->channel->answer, &nothing);
	if (!job.keeper || !job.session) {
		fail(terminal, REASON_FAILED,
		     "its /bin/sh gave no process id. Check that program.");
		return;
	}
	channel_send_terminal_job(keeper, terminal->channel, &job, output);
	terminal->is_sent = true;
}
