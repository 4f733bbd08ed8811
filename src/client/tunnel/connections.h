/* The local connections of a tunnel, and their packets: see protocol/tunnel.h. Nothing waits. */
#pragma once

#include <poll.h>

#include "protocol/tunnel.h"

enum {
	POLLS_PER_SLOT = 2,
	CONNECTION_POLLS = POLLS_PER_SLOT * TUNNEL_SLOTS,
};

struct tunnel_connection {
	bool in_use;
	int in, out;   /* the same for a socket; -1 once closed */
	int out_flags; /* as they were, for a descriptor that others may share; else -1 */
	struct tunnel_inbox inbox;
	size_t room; /* at the helper */
	bool in_ended;
	bool aborted, closed; /* by this side, and by the helper */
};

/* Zero-initialise it. */
struct tunnel_connections {
	struct tunnel_connection slots[TUNNEL_SLOTS];
	size_t count;
	size_t first;      /* whose turn it is to send */
	struct buf stream; /* for the helper */
	int64_t made, bytes_sent, bytes_received;
};

/* There must be a free slot. It takes over the descriptors. A socket must not block. */
void connections_add(struct tunnel_connections *connections, int in, int out);
/* One of the helper's packets about a slot. False if it is out of turn. */
bool connections_take(struct tunnel_connections *connections, const struct tunnel_packet *packet);
/* Fills fds, and returns how many. Nothing is read while much of stream is still unsent. */
size_t connections_prepare(const struct tunnel_connections *connections,
                           struct pollfd fds[CONNECTION_POLLS]);
/* After poll, with no packet taken in between. */
void connections_work(struct tunnel_connections *connections, const struct pollfd *fds,
                      size_t count);
void connections_close(struct tunnel_connections *connections);
