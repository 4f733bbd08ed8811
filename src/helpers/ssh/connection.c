#include "helpers/ssh/connection.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "helpers/ssh/dial.h"

enum {
	TRUSTED_SILENCE_MS = 1000, /* after this, an idle connection is checked before use */
	SIGN_OF_LIFE_MS = 3000,
	FEED_EVERY_MS = 250,
	/* With MaxSessions 1, the server refuses a channel until it is done with the last one. */
	REOPEN_AFTER_MS = 15,
	MAX_REFUSALS = 8,
	MAX_TIMER_ROUNDS = 8,
};

struct connection *connection_new(struct link *link)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));

	connection->link = link;
	connection->one_at_a_time = link_is_to_dropbear(link);
	connection->server_limit = connection->one_at_a_time ? 1 : MAX_CHANNELS;
	return connection;
}

void connection_free(struct connection *connection)
{
	if (!connection)
		return;
	for (size_t i = 0; i < connection->channel_count; i++)
		channel_forget(connection->channels[i]);
	link_free_route(connection->link);
	free(connection);
}

static size_t count_up_to(const struct connection *connection, enum channel_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < connection->channel_count; i++)
		count += connection->channels[i]->state <= state;
	return count;
}

static struct channel *add_channel(struct connection *connection)
{
	if (connection->channel_count == MAX_CHANNELS || count_up_to(connection, CHANNEL_OPENING))
		return NULL;

	struct channel *channel = channel_new(connection->link, connection->dialect);

	channel->feeds_start_up = connection->start_up_reads;
	connection->channels[connection->channel_count++] = channel;
	return channel;
}

/* libssh2 reads only on behalf of a channel, so a closed one stays until there is another. */
static void drop_closed(struct connection *connection)
{
	size_t usable =
		count_up_to(connection, CHANNEL_CLOSED) - count_up_to(connection, CHANNEL_OPENING);
	size_t kept = 0;

	for (size_t i = 0; i < connection->channel_count; i++) {
		struct channel *channel = connection->channels[i];
		bool closed = channel->state == CHANNEL_CLOSED;

		if (channel != connection->claimed &&
		    (channel->state == CHANNEL_REFUSED || (closed && usable > 1))) {
			usable -= closed;
			channel_free(channel);
			continue;
		}
		/* An ended one that the server has yet to close may not be reading either. */
		if (closed || channel->state == CHANNEL_ENDED)
			channel_serve_link(channel);
		connection->channels[kept++] = channel;
	}
	connection->channel_count = kept;
}

/*
 * If one session's process ends while another is open but has none yet, Dropbear before 2024 drops
 * the whole connection. So there, a channel is opened only while all the others are closed.
 */
static bool must_wait_to_open(const struct connection *connection)
{
	return connection->one_at_a_time && count_up_to(connection, CHANNEL_ENDED) > 1;
}

/* libssh2 fails a request when it meets the answer to another channel's, so they take turns. */
static bool must_wait_to_request(const struct connection *connection, const struct channel *channel)
{
	for (size_t i = 0; connection->channels[i] != channel; i++)
		if (connection->channels[i]->state == CHANNEL_REQUESTING)
			return true;
	return false;
}

static void advance_channel(struct connection *connection, struct channel *channel)
{
	enum channel_state before = channel->state;

	if (!must_wait_to_open(connection))
		channel_open(channel);
	if (channel->state != CHANNEL_REQUESTING || !must_wait_to_request(connection, channel))
		channel_advance(channel);
	if (channel != connection->claimed && channel->state == CHANNEL_WAITING)
		delivery_tend(&connection->delivery, channel);
	if (channel == connection->claimed || before >= CHANNEL_ENDED ||
	    channel->state < CHANNEL_ENDED)
		return;
	/* The server refused or ended a spare, and would only do so again. */
	connection->spares_wanted = 0;
	if (channel->state == CHANNEL_REFUSED) {
		size_t open = count_up_to(connection, CHANNEL_RUNNING);

		connection->server_limit = open ? open : 1;
	}
}

void connection_advance(struct connection *connection)
{
	struct channel *claimed = connection->claimed;

	if (claimed && claimed->state == CHANNEL_RUNNING) {
		channel_advance(claimed);
		/* Someone is waiting for this result, and the rest can be done later. */
		if (claimed->state == CHANNEL_ENDED)
			return;
	}
	for (size_t i = 0; i < connection->channel_count; i++)
		if (connection->channels[i]->state != CHANNEL_RUNNING)
			advance_channel(connection, connection->channels[i]);
	drop_closed(connection);
	if (count_up_to(connection, CHANNEL_WAITING) < connection->spares_wanted &&
	    count_up_to(connection, CHANNEL_RUNNING) < connection->server_limit) {
		struct channel *spare = add_channel(connection);

		if (spare)
			advance_channel(connection, spare);
	}
	/*
	 * sshd holds a small packet back until its last is acknowledged. A jump host or another
	 * relay puts that off for 40 ms, unless it has something to pass on.
	 */
	if (claimed && connection->link->owes_ack && !connection->link->line->is_interactive)
		channel_acknowledge(claimed);
}

bool connection_make_way(struct connection *connection)
{
	connection->spares_wanted = 0;
	for (size_t i = 0; i < connection->channel_count; i++) {
		struct channel *channel = connection->channels[i];

		if (channel != connection->claimed &&
		    (channel->state == CHANNEL_STARTING || channel->state == CHANNEL_WAITING)) {
			channel_finish_job(channel);
			channel_advance(channel);
		}
	}
	return !count_up_to(connection, CHANNEL_REQUESTING) && !must_wait_to_open(connection);
}

bool connection_tend(struct connection *connection)
{
	struct link *link = connection->link;

	for (int round = 0; round < MAX_TIMER_ROUNDS; round++) {
		link_begin(link, (struct deadline){.cancel_fd = -1});
		connection_advance(connection);
		if (!link_progressed(link))
			break;
	}
	return !link->lost;
}

static bool explain_shell(const struct channel *channel, const struct vm *vm, struct error *err)
{
	const char *noise = buf_str(&channel->noise);
	size_t len = strlen(noise);

	while (len && strchr(" \r\n", noise[len - 1]))
		len--;
	if (channel->state == CHANNEL_REFUSED)
		return dial_failure(
			err, vm,
			"the server refuses to open a session. Check MaxSessions in its "
			"sshd_config.");
	if (channel->state == CHANNEL_ENDED)
		return failure(err, REASON_FAILED,
		               "Logged in to %s, but the account %s can't run commands. It needs a "
		               "login shell that can start /bin/sh, and no forced command.%s%.*s",
		               vm->name, vm->user, len ? " It said: " : "", (int)len, noise);
	if (channel->state == CHANNEL_STARTING)
		return dial_failure(
			err, vm,
			"logged in, but timed out after %d s waiting for a shell. Check "
			"that the start-up files of %s don't hang or read all their "
			"input, and that it has no forced command.",
			CONNECT_TIMEOUT_SECONDS, vm->user);
	return dial_failure(err, vm,
	                    "logged in, but then timed out after %d s. Check the VM's load.",
	                    CONNECT_TIMEOUT_SECONDS);
}

/* The oldest spare is the nearest to being ready. */
static struct channel *pick_channel(struct connection *connection)
{
	for (size_t i = 0; i < connection->channel_count; i++)
		if (connection->channels[i]->state <= CHANNEL_WAITING)
			return connection->channels[i];
	return add_channel(connection);
}

/* Waits until the claimed channel is ready or can't be. Unless alive_by_ms is 0, it is checked. */
static enum wait_result await_shell(struct connection *connection, struct deadline deadline,
                                    int64_t alive_by_ms)
{
	struct channel *channel = connection->claimed;
	int64_t heard_before_ms = connection->link->heard_ms;
	int64_t feed_at_ms = clock_steady_ms() + FEED_EVERY_MS;

	if (channel->state == CHANNEL_WAITING && !channel->awaits_answer) {
		if (clock_steady_ms() - heard_before_ms <= TRUSTED_SILENCE_MS)
			return WAIT_READY;
		channel_ping(channel);
	}
	for (;;) {
		connection_advance(connection);
		if (channel->state >= CHANNEL_WAITING &&
		    (!channel->awaits_answer || channel->state > CHANNEL_WAITING))
			return connection->link->lost ? WAIT_LOST : WAIT_READY;

		enum wait_result waited =
			link_wait(connection->link,
		                  deadline_within(deadline, feed_at_ms - clock_steady_ms()));
		int64_t now_ms = clock_steady_ms();

		if (waited == WAIT_READY)
			continue;
		if (waited != WAIT_TIMED_OUT || now_ms >= deadline.at_ms)
			return waited;
		if (alive_by_ms && now_ms >= alive_by_ms &&
		    (connection->link->heard_ms == heard_before_ms || channel->awaits_answer))
			return WAIT_LOST;
		connection->start_up_reads |= channel->state == CHANNEL_STARTING;
		channel_feed_start_up(channel);
		feed_at_ms = now_ms + FEED_EVERY_MS;
	}
}

bool connection_claim(struct connection *connection, const struct vm *vm, bool was_idle,
                      int cancel_fd, struct error *err)
{
	int64_t now_ms = clock_steady_ms();
	struct deadline deadline = {now_ms + CONNECT_TIMEOUT_SECONDS * 1000, cancel_fd};

	connection->spares_wanted = 0;
	if (was_idle)
		connection_tend(connection);
	link_begin(connection->link, deadline);
	for (int refusals = 0; !connection->link->lost; refusals++) {
		struct channel *channel = connection->claimed = pick_channel(connection);

		if (!channel)
			break;

		enum wait_result waited =
			await_shell(connection, deadline, was_idle ? now_ms + SIGN_OF_LIFE_MS : 0);

		if (waited == WAIT_READY && channel->state == CHANNEL_WAITING)
			return true;
		if (waited == WAIT_LOST && channel->state != CHANNEL_ENDED)
			break;
		if (channel->state != CHANNEL_REFUSED || refusals == MAX_REFUSALS)
			return explain_shell(channel, vm, err);
		connection->claimed = NULL;
		drop_closed(connection);
		deadline_wait(deadline_within(deadline, REOPEN_AFTER_MS), -1, 0);
	}
	return dial_failure(err, vm,
	                    "the connection was closed after logging in, and the command was not "
	                    "sent. Try again, or see the server's log.");
}

void connection_release(struct connection *connection)
{
	channel_finish_job(connection->claimed);
	connection->claimed = NULL;
}
