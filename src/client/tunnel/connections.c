#include "client/tunnel/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	MOST_UNSENT = 4 * TUNNEL_MOST_DATA
};

static void send_packet(struct tunnel_connections *connections, size_t slot,
                        enum tunnel_packet_type type)
{
	tunnel_packet_write(&connections->stream,
	                    (struct tunnel_packet){.type = type, .slot = (uint32_t)slot});
}

void connections_add(struct tunnel_connections *connections, int in, int out)
{
	size_t slot = 0;
	int flags = in == out ? -1 : fcntl(out, F_GETFL);

	while (connections->slots[slot].in_use)
		slot++;
	if (flags >= 0)
		fcntl(out, F_SETFL, flags | O_NONBLOCK);
	connections->slots[slot] = (struct tunnel_connection){
		.in_use = true, .in = in, .out = out, .out_flags = flags, .room = TUNNEL_WINDOW};
	connections->count++;
	connections->made++;
	send_packet(connections, slot, TUNNEL_OPEN);
}

static void close_out(struct tunnel_connection *connection)
{
	if (connection->out < 0)
		return;
	if (connection->out_flags >= 0)
		fcntl(connection->out, F_SETFL, connection->out_flags);
	if (connection->out != connection->in)
		close(connection->out);
	connection->out = -1;
}

static void hang_up(struct tunnel_connection *connection)
{
	close_out(connection);
	if (connection->in >= 0)
		close(connection->in);
	connection->in = -1;
	buf_free(&connection->inbox.bytes);
	connection->inbox.written = 0;
}

static void abort_connection(struct tunnel_connections *connections, size_t slot)
{
	struct tunnel_connection *connection = &connections->slots[slot];

	hang_up(connection);
	connection->aborted = true;
	if (!connection->closed)
		send_packet(connections, slot, TUNNEL_ABORT);
}

static void write_inbox(struct tunnel_connections *connections, size_t slot)
{
	struct tunnel_connection *connection = &connections->slots[slot];
	struct tunnel_inbox *inbox = &connection->inbox;

	if (!tunnel_inbox_waiting(inbox))
		return;

	ssize_t written = write(connection->out, inbox->bytes.data + inbox->written,
	                        tunnel_inbox_waiting(inbox));

	if (written < 0 && errno != EAGAIN && errno != EINTR)
		abort_connection(connections, slot);
	if (written <= 0)
		return;
	tunnel_inbox_advance(inbox, (size_t)written, (uint32_t)slot, &connections->stream);
	connections->bytes_received += written;
}

/* Passes on an end, or frees the slot, once all that came before has been written. */
static void settle(struct tunnel_connections *connections, size_t slot)
{
	struct tunnel_connection *connection = &connections->slots[slot];

	if (tunnel_inbox_waiting(&connection->inbox))
		return;
	if (connection->inbox.ended && connection->out >= 0) {
		shutdown(connection->out, SHUT_WR);
		close_out(connection);
	}
	if (!connection->closed)
		return;
	hang_up(connection);
	connection->in_use = false;
	connections->count--;
}

bool connections_take(struct tunnel_connections *connections, const struct tunnel_packet *packet)
{
	struct tunnel_connection *connection = &connections->slots[packet->slot];

	if (!connection->in_use || connection->closed)
		return false;
	switch (packet->type) {
	case TUNNEL_DATA:
		if (connection->aborted)
			return true;
		if (!tunnel_inbox_add(&connection->inbox, packet))
			return false;
		write_inbox(connections, packet->slot);
		break;
	case TUNNEL_END:
		connection->inbox.ended = true;
		break;
	case TUNNEL_ROOM:
		connection->room += packet->number;
		return connection->room <= TUNNEL_WINDOW;
	case TUNNEL_CLOSED:
		connection->closed = true;
		break;
	default:
		return false;
	}
	settle(connections, packet->slot);
	return true;
}

static bool may_read(const struct tunnel_connections *connections,
                     const struct tunnel_connection *connection)
{
	if (connection->in_ended || connection->closed || connection->aborted)
		return false;
	return connection->room && connections->stream.len < MOST_UNSENT;
}

size_t connections_prepare(const struct tunnel_connections *connections,
                           struct pollfd fds[CONNECTION_POLLS])
{
	size_t count = 0;

	for (size_t slot = 0; slot < TUNNEL_SLOTS; slot++) {
		const struct tunnel_connection *connection = &connections->slots[slot];
		struct pollfd *pair = &fds[slot * POLLS_PER_SLOT];

		pair[0] = (struct pollfd){.fd = -1, .events = POLLIN};
		pair[1] = (struct pollfd){.fd = -1, .events = POLLOUT};
		if (!connection->in_use)
			continue;
		if (may_read(connections, connection))
			pair[0].fd = connection->in;
		if (tunnel_inbox_waiting(&connection->inbox))
			pair[1].fd = connection->out;
		count = (slot + 1) * POLLS_PER_SLOT;
	}
	return count;
}

static void read_some(struct tunnel_connections *connections, size_t slot)
{
	struct tunnel_connection *connection = &connections->slots[slot];
	char data[TUNNEL_MOST_DATA];
	ssize_t got = read(connection->in, data,
	                   connection->room < sizeof(data) ? connection->room : sizeof(data));

	if (got > 0) {
		tunnel_packet_write(
			&connections->stream,
			(struct tunnel_packet){TUNNEL_DATA, (uint32_t)slot, (uint32_t)got, data});
		connection->room -= (size_t)got;
		connections->bytes_sent += got;
	} else if (!got) {
		connection->in_ended = true;
		send_packet(connections, slot, TUNNEL_END);
	} else if (errno != EAGAIN && errno != EINTR) {
		abort_connection(connections, slot);
	}
}

void connections_work(struct tunnel_connections *connections, const struct pollfd *fds,
                      size_t count)
{
	size_t slots = count / POLLS_PER_SLOT, first = connections->first;

	for (size_t i = 0; i < slots; i++) {
		size_t slot = (first + i) % slots;
		const struct pollfd *pair = &fds[slot * POLLS_PER_SLOT];

		if (pair[0].revents && may_read(connections, &connections->slots[slot])) {
			read_some(connections, slot);
			connections->first = slot + 1;
		}
		if (pair[1].revents) {
			write_inbox(connections, slot);
			settle(connections, slot);
		}
	}
}

void connections_close(struct tunnel_connections *connections)
{
	for (size_t slot = 0; slot < TUNNEL_SLOTS; slot++) {
		if (connections->slots[slot].in_use)
			hang_up(&connections->slots[slot]);
		connections->slots[slot].in_use = false;
	}
	connections->count = 0;
}
