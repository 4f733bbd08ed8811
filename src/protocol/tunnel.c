#include "protocol/tunnel.h"

static bool is_valid(uint32_t type, uint32_t slot, uint32_t number)
{
	if (type >= TUNNEL_PACKET_TYPES || slot >= TUNNEL_SLOTS)
		return false;
	switch (type) {
	case TUNNEL_DATA:
		return number <= TUNNEL_MOST_DATA;
	case TUNNEL_ROOM:
		return number <= TUNNEL_WINDOW;
	case TUNNEL_CLOSED:
		return number < TUNNEL_CLOSINGS;
	default:
		return !number;
	}
}

enum tunnel_read tunnel_packet_read(struct wire *stream, struct tunnel_packet *packet)
{
	struct wire rest = *stream;
	uint32_t type = wire_u32(&rest);
	uint32_t slot = wire_u32(&rest);
	uint32_t number = wire_u32(&rest);

	if (rest.bad)
		return PACKET_PARTIAL;
	if (!is_valid(type, slot, number))
		return PACKET_INVALID;

	struct wire data = wire_take(&rest, type == TUNNEL_DATA ? number : 0);

	if (rest.bad)
		return PACKET_PARTIAL;
	*packet = (struct tunnel_packet){type, slot, number, (const char *)data.data};
	*stream = rest;
	return PACKET_COMPLETE;
}

void tunnel_packet_write(struct buf *stream, struct tunnel_packet packet)
{
	wire_put_u32(stream, packet.type);
	wire_put_u32(stream, packet.slot);
	wire_put_u32(stream, packet.number);
	if (packet.type == TUNNEL_DATA)
		buf_add(stream, packet.data, packet.number);
}

char *tunnel_explain(enum tunnel_closing closing, const char *vm, const char *destination)
{
	if (closing == CLOSED_PROHIBITED)
		return xasprintf("%s prohibits forwarding to %s. Check AllowTcpForwarding and "
		                 "PermitOpen in its sshd_config, and the options of its authorized "
		                 "key.",
		                 vm, destination);
	return xasprintf("%s can't connect to %s: the connection was refused or timed out, or the "
	                 "name is unknown there. Check that something listens on that port.",
	                 vm, destination);
}

size_t tunnel_inbox_waiting(const struct tunnel_inbox *inbox)
{
	return inbox->bytes.len - inbox->written;
}

bool tunnel_inbox_add(struct tunnel_inbox *inbox, const struct tunnel_packet *packet)
{
	size_t waiting = tunnel_inbox_waiting(inbox);

	if (inbox->ended || waiting + inbox->owed + packet->number > TUNNEL_WINDOW)
		return false;
	/* So that no more is moved than was written. */
	if (inbox->written && inbox->written >= waiting) {
		buf_drop_front(&inbox->bytes, inbox->written);
		inbox->written = 0;
	}
	buf_add(&inbox->bytes, packet->data, packet->number);
	return true;
}

void tunnel_inbox_advance(struct tunnel_inbox *inbox, size_t len, uint32_t slot, struct buf *stream)
{
	inbox->written += len;
	inbox->owed += len;
	if (inbox->owed < TUNNEL_WINDOW / 4)
		return;
	tunnel_packet_write(stream,
	                    (struct tunnel_packet){TUNNEL_ROOM, slot, (uint32_t)inbox->owed, NULL});
	inbox->owed = 0;
}

void tunnel_report_write(const struct tunnel_report *report, struct buf *data)
{
	wire_put_u32(data, report->state);
#define X(name) wire_put_u64(data, (uint64_t)report->totals.name);
	TUNNEL_TOTALS(X)
#undef X
}

static int64_t take_total(struct wire *data, int64_t before)
{
	uint64_t total = wire_u64(data);

	if (total <= INT64_MAX && (int64_t)total >= before)
		return (int64_t)total;
	data->bad = true;
	return before;
}

bool tunnel_report_read(struct wire *data, struct tunnel_report *report)
{
	uint32_t state = wire_u32(data);
	struct tunnel_totals totals;

#define X(name) totals.name = take_total(data, report->totals.name);
	TUNNEL_TOTALS(X)
#undef X
	if (data->bad || state >= TUNNEL_STATES)
		return false;
	*report = (struct tunnel_report){state, totals};
	return true;
}
