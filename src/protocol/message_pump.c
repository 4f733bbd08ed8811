#include "protocol/message_pump.h"

#include <errno.h>
#include <poll.h>

enum {
	/* So that a peer that never falls silent can't keep the loop to itself. */
	MESSAGES_A_TURN = 64
};

static void on_readable(UNUSED int fd, UNUSED short what, void *context)
{
	struct message_pump *pump = context;

	for (int i = 0; i < MESSAGES_A_TURN; i++) {
		struct message message;
		enum wait_result result = message_receive(pump->socket, &message, NO_WAIT);

		if (result == WAIT_TIMED_OUT)
			return;
		if (result != WAIT_READY) {
			pump->lost(pump->context);
			return;
		}
		pump->take(pump->context, &message);
		if (!pump->socket)
			return;
	}
	evtimer_add(pump->next_turn, &(struct timeval){0});
}

static void on_writable(int fd, UNUSED short what, void *context)
{
	struct message_pump *pump = context;

	if (evbuffer_write(pump->out, fd) < 0 && errno != EAGAIN && errno != EINTR)
		pump->lost(pump->context);
	else if (!evbuffer_get_length(pump->out))
		event_del(pump->writable);
}

void message_pump_start(struct message_pump *pump, struct event_base *base,
                        struct message_socket *socket)
{
	evutil_make_socket_nonblocking(socket->fd);
	pump->socket = socket;
	pump->readable = event_new(base, socket->fd, EV_READ | EV_PERSIST, on_readable, pump);
	pump->writable = event_new(base, socket->fd, EV_WRITE | EV_PERSIST, on_writable, pump);
	pump->next_turn = evtimer_new(base, on_readable, pump);
	event_add(pump->readable, NULL);
	/* The socket may have read ahead. */
	evtimer_add(pump->next_turn, &(struct timeval){0});
	if (message_pump_queued(pump))
		event_add(pump->writable, NULL);
}

void message_pump_stop(struct message_pump *pump)
{
	if (pump->out)
		evbuffer_free(pump->out);
	if (pump->socket) {
		event_free(pump->readable);
		event_free(pump->writable);
		event_free(pump->next_turn);
	}
	*pump = (struct message_pump){
		.take = pump->take, .lost = pump->lost, .context = pump->context};
}

void message_pump_send(struct message_pump *pump, const struct message *message)
{
	struct buf bytes = {0};

	if (!pump->out)
		pump->out = evbuffer_new();
	message_encode(&bytes, message);
	evbuffer_add(pump->out, bytes.data, bytes.len);
	buf_free(&bytes);
	json_decref(message->fields);
	if (pump->socket)
		event_add(pump->writable, NULL);
}

size_t message_pump_queued(const struct message_pump *pump)
{
	return pump->out ? evbuffer_get_length(pump->out) : 0;
}

bool message_pump_wait(struct message_pump *pump, struct deadline deadline)
{
	int fd = pump->socket->fd;
	short events = POLLIN;

	if (message_pump_queued(pump))
		events |= POLLOUT;
	/* What was read ahead doesn't show in the descriptor. */
	if (!evtimer_pending(pump->next_turn, NULL) &&
	    deadline_wait(deadline, fd, events) != WAIT_READY)
		return false;
	evtimer_del(pump->next_turn);
	if (message_pump_queued(pump))
		on_writable(fd, EV_WRITE, pump);
	if (pump->socket)
		on_readable(fd, EV_READ, pump);
	return !deadline_ended(deadline);
}
