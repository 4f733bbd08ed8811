/* Any bytes, as a tunnel's destination, as its helper's report, and as its stream of packets. */
#include <stdlib.h>
#include <string.h>

#include "protocol/tunnel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* What the approver reads must be what is connected to. */
static void try_destination(const uint8_t *data, size_t len)
{
	char *text = xmemdup(data, len);
	struct destination first, second;
	struct error err;

	if (destination_parse(text, &first, &err)) {
		char *shown = destination_format(&first);

		if (!destination_parse(shown, &second, &err))
			abort();
		if (first.port != second.port || strcmp(first.host, second.host) != 0)
			abort();
		destination_is_metadata(&first);
		free(shown);
	}
	free(text);
}

static void try_packets(const uint8_t *data, size_t len)
{
	struct wire stream = wire_of(data, len);
	struct tunnel_inbox inbox = {0};
	struct tunnel_packet packet;
	struct buf again = {0}, rooms = {0};

	while (tunnel_packet_read(&stream, &packet) == PACKET_COMPLETE) {
		tunnel_packet_write(&again, packet);
		if (packet.type == TUNNEL_DATA && tunnel_inbox_add(&inbox, &packet))
			tunnel_inbox_advance(&inbox, packet.number / 2, packet.slot, &rooms);
		if (packet.slot >= TUNNEL_SLOTS || tunnel_inbox_waiting(&inbox) > TUNNEL_WINDOW)
			abort();
	}
	if (again.len != len - stream.len || memcmp(buf_str(&again), data, again.len) != 0)
		abort();
	buf_free(&inbox.bytes);
	buf_free(&again);
	buf_free(&rooms);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct wire message = wire_of(data, len);
	struct tunnel_report report = {.totals.bytes_sent = 1};

	if (tunnel_report_read(&message, &report) &&
	    (report.state >= TUNNEL_STATES || report.totals.bytes_sent < 1))
		abort();
	try_destination(data, len);
	try_packets(data, len);
	return 0;
}
