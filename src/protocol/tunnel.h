/*
 * A tunnel's connections share one stream each way between the client and sandboxvm-ssh. The
 * service passes both on unread. They consist of packets, with big-endian numbers:
 *
 *     type (4 bytes)  slot (4)  number (4)  data
 *
 * No packet holds an address. A connection keeps its slot from the client's TUNNEL_OPEN until the
 * helper's TUNNEL_CLOSED. Each side may send TUNNEL_WINDOW bytes on it, and then as many more as it
 * is given room for, so a connection that nobody reads holds up no other.
 */
#pragma once

#include "base/buf.h"
#include "protocol/destination.h"
#include "protocol/wire.h"

enum {
	TUNNEL_SLOTS = 128,
	TUNNEL_WINDOW = 512 * 1024,
	TUNNEL_MOST_DATA = 64 * 1024, /* in one packet */
	TUNNEL_HEADER_BYTES = 12,
};

enum tunnel_packet_type {
	TUNNEL_DATA, /* number bytes follow */
	TUNNEL_END,  /* of this side's data */
	TUNNEL_ROOM, /* for number more bytes */
	/* From the client. */
	TUNNEL_OPEN,
	TUNNEL_ABORT,
	TUNNEL_TURNED_AWAY, /* it refused another user, which is for the record */
	/* From the helper. */
	TUNNEL_READY,  /* its first */
	TUNNEL_CLOSED, /* number is a tunnel_closing */
	TUNNEL_PACKET_TYPES,
};

enum tunnel_closing {
	CLOSED_AFTER_USE,
	CLOSED_UNREACHABLE,
	CLOSED_PROHIBITED,
	TUNNEL_CLOSINGS,
};

struct tunnel_packet {
	enum tunnel_packet_type type;
	uint32_t slot, number;
	const char *data;
};

enum tunnel_read {
	PACKET_COMPLETE,
	PACKET_PARTIAL,
	PACKET_INVALID,
};

/* Moves stream past a complete packet, whose data points into it. */
enum tunnel_read tunnel_packet_read(struct wire *stream, struct tunnel_packet *packet);
void tunnel_packet_write(struct buf *stream, struct tunnel_packet packet);
/* Why a connection could not be made. The caller frees it. */
char *tunnel_explain(enum tunnel_closing closing, const char *vm, const char *destination);

/* What has arrived for one connection, and is yet to be written to it. Zero-initialise it. */
struct tunnel_inbox {
	struct buf bytes;
	size_t written; /* of bytes */
	size_t owed;    /* written, and not yet given back as room */
	bool ended;
};

/* For TUNNEL_DATA. False if the sender had no room for it. */
bool tunnel_inbox_add(struct tunnel_inbox *inbox, const struct tunnel_packet *packet);
size_t tunnel_inbox_waiting(const struct tunnel_inbox *inbox);
/* Counts len bytes as written, and now and then appends a TUNNEL_ROOM to stream. */
void tunnel_inbox_advance(struct tunnel_inbox *inbox, size_t len, uint32_t slot,
                          struct buf *stream);

/* The names are those of a run's field `tunnel`. */
#define TUNNEL_TOTALS(X) \
	X(connections) \
	X(bytes_sent) \
	X(bytes_received) \
	X(unreachable) \
	X(prohibited) \
	X(turned_away)

struct tunnel_totals {
#define X(name) int64_t name;
	TUNNEL_TOTALS(X)
#undef X
};

enum tunnel_state {
	TUNNEL_IS_UP,
	TUNNEL_IS_LOST,
	TUNNEL_HAS_NO_SESSION,
	TUNNEL_IS_GARBLED, /* by the client */
	TUNNEL_STATES,
};

/*
 * Between the service and a helper that has logged in: SSH_TUNNEL names the destination, and from
 * then on the helper takes only SSH_INPUT, with the client's stream as its data. It sends only
 * SSH_CARRIED, whose data is this report and then more of its own stream.
 */
struct tunnel_report {
	enum tunnel_state state;
	struct tunnel_totals totals;
};

void tunnel_report_write(const struct tunnel_report *report, struct buf *data);
/* Replaces the one before, and moves data past it. False if it is malformed, or a total fell. */
bool tunnel_report_read(struct wire *data, struct tunnel_report *report);
