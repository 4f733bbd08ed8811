/* One client's socket and its open calls. Shared by connection.c, call.c and listener.c only. */
#pragma once

#include "protocol/frame.h"
#include "service/service.h"

/* A call, with what its handler doesn't see. */
struct open_call {
	struct call call; /* first, so that either pointer gives the other */
	struct connection *connection;
	TAILQ_ENTRY(open_call) link;
	uint32_t id;
	bool abandoned;
	bool awaits_drain; /* it was told of congestion */
	bool drain_due;
	bool lost_item; /* one was too large, so the call must not end as a success */
};

struct connections {
	LIST_HEAD(, connection) all;
	int64_t last_closed_at; /* on the steady clock */
};

/* Takes over fd. A user who is refused is told why. */
void connection_open(struct connections *connections, struct service *service, int fd, uid_t uid);
/* Takes over fd, which never becomes a connection. */
void connection_turn_away(int fd, const struct error *err);

/* The steps of shutting down: no more requests; last replies go out, briefly; all are closed. */
void connections_stop_reading(struct connections *connections);
void connections_flush(struct connections *connections);
void connections_close(struct connections *connections);

/* For call.c. None of these runs a callback. False means too large for a frame. */
bool connection_send_json(struct connection *connection, enum frame_type type, uint32_t call,
                          const json_t *value);
/* For a small item. Takes over fd. */
void connection_send_fd(struct connection *connection, uint32_t call, const json_t *item, int fd);
void connection_send_output(struct connection *connection,
                            const char header[FRAME_OUTPUT_HEADER_BYTES], const char *data,
                            size_t len);
bool connection_is_congested(const struct connection *connection);
/* Frees a call that has been answered. */
void connection_end_call(struct open_call *open);
