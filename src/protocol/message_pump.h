/* Sends and receives a socket's messages from an event loop, without ever waiting. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>

#include "protocol/message.h"

struct message_pump {
	/* Set by the owner. Either may stop the pump. */
	void (*take)(void *context, const struct message *message);
	void (*lost)(void *context);
	void *context;

	struct message_socket *socket;
	struct evbuffer *out;
	struct event *readable, *writable, *next_turn;
};

/* Messages that were sent before this go out first. The socket stays the caller's. */
void message_pump_start(struct message_pump *pump, struct event_base *base,
                        struct message_socket *socket);
/* Drops what has not been sent. It can be started again. */
void message_pump_stop(struct message_pump *pump);
/* Queues the message and releases its fields. It never calls back. */
void message_pump_send(struct message_pump *pump, const struct message *message);
size_t message_pump_queued(const struct message_pump *pump);
/* Waits for one round of sending and receiving, before the loop runs. False at the deadline. */
bool message_pump_wait(struct message_pump *pump, struct deadline deadline);
