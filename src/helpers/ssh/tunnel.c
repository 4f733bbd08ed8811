#include "helpers/ssh/tunnel.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "helpers/common/start.h"
#include "protocol/ssh_messages.h"
#include "protocol/tunnel.h"

enum {
	/* What libssh2 holds at most for a connection that the client doesn't read. */
	CHANNEL_WINDOW = 1024 * 1024,
	/* libssh2 gives up on an unanswered open only when it is called. */
	OPEN_CHECK_MS = 1000,
};

enum stage {
	STAGE_FREE,
	STAGE_OPENING,
	STAGE_OPEN,
	STAGE_CLOSING,
};

struct slot {
	enum stage stage;
	LIBSSH2_CHANNEL *channel;
	struct tunnel_inbox inbox; /* from the client */
	size_t room;               /* at the client */
	bool eof_sent, eof_passed_on, aborted;
};

struct tunnel {
	struct link *link;
	struct message_socket *service;
	struct buf target; /* the end of every request for a channel */
	/* libssh2 reads only on behalf of a channel. Nothing is ever started on this one. */
	LIBSSH2_CHANNEL *anchor;
	struct slot slots[TUNNEL_SLOTS];
	/* libssh2 opens one channel at a time, so the slots take turns. */
	uint32_t unopened[TUNNEL_SLOTS];
	size_t unopened_count;
	struct buf from_client, to_client;
	struct tunnel_report report, reported;
	bool moved; /* some data, in this round */
};

static uint32_t number_of(const struct tunnel *tunnel, const struct slot *slot)
{
	return (uint32_t)(slot - tunnel->slots);
}

static bool take_packet(struct tunnel *tunnel, const struct tunnel_packet *packet)
{
	struct slot *slot = &tunnel->slots[packet->slot];

	/* What the client sent before it heard of a close finds a free slot, and has no effect. */
	switch (packet->type) {
	case TUNNEL_OPEN:
		if (slot->stage != STAGE_FREE)
			return false;
		*slot = (struct slot){.stage = STAGE_OPENING, .room = TUNNEL_WINDOW};
		tunnel->unopened[tunnel->unopened_count++] = packet->slot;
		return true;
	case TUNNEL_DATA:
		if (slot->stage == STAGE_FREE)
			return true;
		return tunnel_inbox_add(&slot->inbox, packet);
	case TUNNEL_END:
		slot->inbox.ended = true;
		return true;
	case TUNNEL_ROOM:
		slot->room += packet->number;
		return slot->room <= TUNNEL_WINDOW;
	case TUNNEL_ABORT:
		slot->aborted = true;
		return true;
	case TUNNEL_TURNED_AWAY:
		tunnel->report.totals.turned_away++;
		return true;
	default:
		return false;
	}
}

static bool take_stream(struct tunnel *tunnel, const char *data, size_t len)
{
	struct buf *in = &tunnel->from_client;
	struct tunnel_packet packet;
	enum tunnel_read read;

	buf_add(in, data, len);

	struct wire stream = wire_of(buf_str(in), in->len);

	while ((read = tunnel_packet_read(&stream, &packet)) == PACKET_COMPLETE)
		if (!take_packet(tunnel, &packet))
			return false;
	buf_drop_front(in, in->len - stream.len);
	return read == PACKET_PARTIAL;
}

/* Returns whether the service is still there. */
static bool hear_service(struct tunnel *tunnel)
{
	struct message message;
	enum wait_result heard = message_receive(tunnel->service, &message, NO_WAIT);

	if (heard != WAIT_READY)
		return heard == WAIT_TIMED_OUT;
	if (message.type != SSH_INPUT || !take_stream(tunnel, message.data, message.len))
		tunnel->report.state = TUNNEL_IS_GARBLED;
	tunnel->moved = true;
	return true;
}

static void release(struct tunnel *tunnel, struct slot *slot, enum tunnel_closing closing)
{
	tunnel_packet_write(
		&tunnel->to_client,
		(struct tunnel_packet){TUNNEL_CLOSED, number_of(tunnel, slot), closing, NULL});
	buf_free(&slot->inbox.bytes);
	*slot = (struct slot){0};
}

static void note_refusal(struct tunnel *tunnel, struct slot *slot)
{
	char *detail = NULL;

	libssh2_session_last_error(tunnel->link->session, &detail, NULL, 0);
	/* libssh2 gives the server's code only in these words. */
	if (strstr(detail, "prohibited")) {
		tunnel->report.totals.prohibited++;
		release(tunnel, slot, CLOSED_PROHIBITED);
	} else {
		tunnel->report.totals.unreachable++;
		release(tunnel, slot, CLOSED_UNREACHABLE);
	}
}

static void open_next(struct tunnel *tunnel)
{
	static const char type[] = "direct-tcpip";

	if (!tunnel->unopened_count)
		return;

	struct slot *slot = &tunnel->slots[tunnel->unopened[0]];

	slot->channel = libssh2_channel_open_ex(tunnel->link->session, type, sizeof(type) - 1,
	                                        CHANNEL_WINDOW, LIBSSH2_CHANNEL_PACKET_DEFAULT,
	                                        tunnel->target.data, (unsigned)tunnel->target.len);
	if (!slot->channel && link_would_block(tunnel->link))
		return;
	memmove(tunnel->unopened, tunnel->unopened + 1,
	        --tunnel->unopened_count * sizeof(*tunnel->unopened));
	tunnel->moved = true;
	if (!slot->channel) {
		note_refusal(tunnel, slot);
		return;
	}
	slot->stage = STAGE_OPEN;
	tunnel->report.totals.connections++;
}

static void send_on(struct tunnel *tunnel, struct slot *slot)
{
	struct tunnel_inbox *inbox = &slot->inbox;

	for (size_t total = 0; total < TUNNEL_MOST_DATA && tunnel_inbox_waiting(inbox);) {
		ssize_t sent =
			libssh2_channel_write(slot->channel, inbox->bytes.data + inbox->written,
		                              tunnel_inbox_waiting(inbox));

		if (sent <= 0)
			return;
		tunnel_inbox_advance(inbox, (size_t)sent, number_of(tunnel, slot),
		                     &tunnel->to_client);
		tunnel->report.totals.bytes_sent += sent;
		tunnel->moved = true;
		total += (size_t)sent;
	}
	if (inbox->ended && !tunnel_inbox_waiting(inbox) && !slot->eof_sent)
		slot->eof_sent = libssh2_channel_send_eof(slot->channel) != LIBSSH2_ERROR_EAGAIN;
}

/* The server gets more window only as this reads, which is how a slow client slows it down. */
static void receive_from(struct tunnel *tunnel, struct slot *slot)
{
	char data[TUNNEL_MOST_DATA];
	struct tunnel_packet packet = {TUNNEL_DATA, number_of(tunnel, slot), 0, data};
	unsigned long queued = 0;

	libssh2_channel_window_read_ex(slot->channel, &queued, NULL);
	if (queued && slot->room) {
		ssize_t got = libssh2_channel_read(
			slot->channel, data, slot->room < sizeof(data) ? slot->room : sizeof(data));

		if (got <= 0)
			return;
		packet.number = (uint32_t)got;
		tunnel_packet_write(&tunnel->to_client, packet);
		slot->room -= (size_t)got;
		tunnel->report.totals.bytes_received += got;
		tunnel->moved = true;
	} else if (!slot->eof_passed_on && libssh2_channel_eof(slot->channel) == 1) {
		packet.type = TUNNEL_END;
		tunnel_packet_write(&tunnel->to_client, packet);
		slot->eof_passed_on = true;
	}
}

static bool is_finished(const struct slot *slot)
{
	if (slot->aborted)
		return true;
	if (!slot->eof_passed_on)
		return false;
	/* The server closes once both directions have ended, or the destination is gone. */
	return libssh2_channel_wait_closed(slot->channel) == 0;
}

static void advance(struct tunnel *tunnel, struct slot *slot)
{
	if (slot->stage == STAGE_OPEN) {
		send_on(tunnel, slot);
		receive_from(tunnel, slot);
		/* What the client sent before it went is still delivered, if the server has room.
		 */
		bool is_sending = tunnel_inbox_waiting(&slot->inbox) && slot->aborted &&
		                  libssh2_channel_window_write(slot->channel);

		if (!is_sending && is_finished(slot))
			slot->stage = STAGE_CLOSING;
	}
	if (slot->stage != STAGE_CLOSING)
		return;
	if (libssh2_channel_free(slot->channel) != LIBSSH2_ERROR_EAGAIN)
		release(tunnel, slot, CLOSED_AFTER_USE);
}

static void tell_service(struct tunnel *tunnel)
{
	struct tunnel_report *report = &tunnel->report;
	struct buf data = {0};

	if (!tunnel->to_client.len && report->state == TUNNEL_IS_UP &&
	    memcmp(&report->totals, &tunnel->reported.totals, sizeof(report->totals)) == 0)
		return;
	tunnel_report_write(report, &data);
	buf_add(&data, tunnel->to_client.data, tunnel->to_client.len);
	helper_send(tunnel->service, &(struct message){SSH_CARRIED, NULL, data.data, data.len});
	tunnel->reported = *report;
	buf_truncate(&tunnel->to_client, 0);
	buf_free(&data);
}

static void serve_link(struct tunnel *tunnel)
{
	char byte;
	ssize_t got = libssh2_channel_read(tunnel->anchor, &byte, 1);

	if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
		tunnel->link->lost = true;
}

static void work_one_round(struct tunnel *tunnel)
{
	serve_link(tunnel);
	open_next(tunnel);
	for (size_t i = 0; i < TUNNEL_SLOTS; i++) {
		advance(tunnel, &tunnel->slots[i]);
		if (tunnel->to_client.len >= TUNNEL_WINDOW)
			tell_service(tunnel);
	}
	if (tunnel->link->lost && !tunnel->moved)
		tunnel->report.state = TUNNEL_IS_LOST;
}

static void await_news(struct tunnel *tunnel)
{
	struct link *link = tunnel->link;
	struct pollfd fds[] = {{tunnel->service->fd, POLLIN, 0}, {link->line->fd, POLLIN, 0}};

	/* Else sshd's next small packet may wait 40 ms for a jump host to acknowledge the last. */
	if (link->owes_ack && link->outer)
		libssh2_channel_receive_window_adjust2(tunnel->anchor, 1, 1, NULL);
	if (!link_progressed(link) && !link->lost)
		poll(fds, ARRAY_LEN(fds), tunnel->unopened_count ? OPEN_CHECK_MS : -1);
}

static void open_anchor(struct tunnel *tunnel, int hangup_fd)
{
	struct link *link = tunnel->link;

	link_begin(link, (struct deadline){clock_steady_ms() + CONNECT_TIMEOUT_SECONDS * 1000,
	                                   hangup_fd});
	do
		tunnel->anchor = libssh2_channel_open_session(link->session);
	while (!tunnel->anchor && link_would_block(link) && link_retry(link));
	if (tunnel->anchor)
		tunnel_packet_write(&tunnel->to_client,
		                    (struct tunnel_packet){.type = TUNNEL_READY});
	else if (link->lost || link->abandoned)
		tunnel->report.state = TUNNEL_IS_LOST;
	else
		tunnel->report.state = TUNNEL_HAS_NO_SESSION;
}

/* As RFC 4254 has it: the destination, and then an origin, which is only for the server's log. */
static void write_target(struct buf *target, const json_t *fields)
{
	wire_put_text(target, field_text_or(fields, "host", ""));
	wire_put_u32(target, (uint32_t)field_int(fields, "port", 0));
	wire_put_text(target, "127.0.0.1");
	wire_put_u32(target, UINT16_MAX);
}

void tunnel_serve(struct link *link, struct message_socket *service, int hangup_fd,
                  const struct message *request)
{
	struct tunnel *tunnel = xcalloc(1, sizeof(*tunnel));

	tunnel->link = link;
	tunnel->service = service;
	write_target(&tunnel->target, request->fields);
	/* No credential comes after this, and wiping all that does would slow it down. */
	message_forget(service);
	service->in.secret = false;
	open_anchor(tunnel, hangup_fd);
	tell_service(tunnel);
	while (tunnel->report.state == TUNNEL_IS_UP) {
		tunnel->moved = false;
		link_begin(link, (struct deadline){INT64_MAX, hangup_fd});
		if (!hear_service(tunnel))
			break;
		work_one_round(tunnel);
		tell_service(tunnel);
		if (!tunnel->moved && tunnel->report.state == TUNNEL_IS_UP)
			await_news(tunnel);
	}
	for (size_t i = 0; i < TUNNEL_SLOTS; i++)
		buf_free(&tunnel->slots[i].inbox.bytes);
	buf_free(&tunnel->target);
	buf_free(&tunnel->from_client);
	buf_free(&tunnel->to_client);
	free(tunnel);
}
