/*
 * Handlers are called back from on_event alone, and a connection is freed only there. Whatever
 * call.c asks for just queues bytes, writes them, and schedules on_event if more is to be done.
 */
#include "service/connection.h"

#include <errno.h>
#include <event2/buffer.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "protocol/descriptor.h"

/* What happens as the queue for a client grows. */
enum {
	BATCH_BYTES = 32 * 1024,       /* items are written without waiting for more */
	LOW_WATER = 128 * 1024,        /* below this, calls that were held back go on */
	HIGH_WATER = 512 * 1024,       /* calls are told to hold back */
	PAUSE_WATER = 4 * 1024 * 1024, /* further requests wait */
	DROP_WATER = 64 * 1024 * 1024, /* the client is dropped */
};

enum {
	READ_BYTES = 16 * 1024,
	FRAMES_PER_TURN = 16,
	MAX_OPEN_CALLS = 256,
	LAST_FLUSH_MS = 2000,
};

struct connection {
	LIST_ENTRY(connection) link;
	struct connections *connections;
	struct service *service;
	struct session *session;
	uid_t uid;
	int fd; /* -1 once closed; the rest lives until the last call ends */
	struct event *readable, *writable, *again;
	struct buf in;
	struct evbuffer *out;
	struct buf fds; /* to go with the next bytes of out, one with each */
	TAILQ_HEAD(, open_call) calls;
	size_t call_count;
	bool blocked;    /* the socket took less than we had */
	bool unwritable; /* nothing can be written; what the client sent before still counts */
	bool closing;
	bool stopping; /* the service is, so nothing more is read */
};

static size_t queued(const struct connection *connection)
{
	return evbuffer_get_length(connection->out);
}

/* Later in this turn of the loop, which costs no system call. */
static void schedule(struct connection *connection)
{
	event_active(connection->again, EV_TIMEOUT, 0);
}

static int next_fd(const struct connection *connection)
{
	int fd;

	memcpy(&fd, connection->fds.data, sizeof(fd));
	return fd;
}

static void drop_next_fd(struct connection *connection)
{
	close(next_fd(connection));
	buf_drop_front(&connection->fds, sizeof(int));
}

static void stop_writing(struct connection *connection)
{
	while (connection->fds.len)
		drop_next_fd(connection);
	connection->unwritable = true;
	evbuffer_drain(connection->out, queued(connection));
}

/* A descriptor so arrives no later than its item, and in the same order. False with errno. */
static bool write_queued(struct connection *connection)
{
	while (connection->fds.len) {
		if (!send_byte_with_fd(connection->fd, (char)*evbuffer_pullup(connection->out, 1),
		                       next_fd(connection)))
			return false;
		evbuffer_drain(connection->out, 1);
		drop_next_fd(connection);
	}
	return evbuffer_write(connection->out, connection->fd) >= 0;
}

static void flush(struct connection *connection)
{
	if (queued(connection) && !write_queued(connection) && errno != EAGAIN && errno != EINTR)
		stop_writing(connection);
	connection->blocked = queued(connection) > 0;
	if (connection->blocked)
		event_add(connection->writable, NULL);
}

static void after_queueing(struct connection *connection, bool urgent)
{
	if (queued(connection) > DROP_WATER) {
		log_line("Dropped a client of uid %u that stopped reading.", connection->uid);
		stop_writing(connection);
		connection->closing = true;
		schedule(connection);
	} else if (connection->blocked) {
		return;
	} else if (urgent || queued(connection) >= BATCH_BYTES) {
		flush(connection);
	} else {
		schedule(connection);
	}
}

bool connection_send_json(struct connection *connection, enum frame_type type, uint32_t call,
                          const json_t *value)
{
	if (connection->unwritable)
		return true;

	struct buf frame = {0};
	bool fits = frame_add_json(&frame, type, call, value);

	if (fits) {
		evbuffer_add(connection->out, frame.data, frame.len);
		after_queueing(connection, type != FRAME_ITEM);
	}
	buf_free(&frame);
	return fits;
}

void connection_send_fd(struct connection *connection, uint32_t call, const json_t *item, int fd)
{
	struct buf frame = {0};

	if (connection->unwritable) {
		close(fd);
		return;
	}
	frame_add_json(&frame, FRAME_ITEM, call, item);
	frame_note_descriptor(frame.data);
	evbuffer_add(connection->out, frame.data, frame.len);
	buf_add(&connection->fds, &fd, sizeof(fd));
	after_queueing(connection, false);
	buf_free(&frame);
}

void connection_send_output(struct connection *connection,
                            const char header[FRAME_OUTPUT_HEADER_BYTES], const char *data,
                            size_t len)
{
	struct iovec parts[] = {{(void *)header, FRAME_OUTPUT_HEADER_BYTES}, {(void *)data, len}};
	size_t sent = 0;

	if (connection->unwritable)
		return;
	/* While the client keeps up, output is never copied. */
	if (!queued(connection)) {
		ssize_t wrote = writev(connection->fd, parts, ARRAY_LEN(parts));

		sent = wrote > 0 ? (size_t)wrote : 0;
	}
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		size_t skip = sent < parts[i].iov_len ? sent : parts[i].iov_len;

		if (skip < parts[i].iov_len)
			evbuffer_add(connection->out, (char *)parts[i].iov_base + skip,
			             parts[i].iov_len - skip);
		sent -= skip;
	}
	after_queueing(connection, true);
}

bool connection_is_congested(const struct connection *connection)
{
	/* A client that can't hear is about to be closed; until then, nothing need be made for it.
	 */
	return connection->unwritable || queued(connection) > HIGH_WATER;
}

static void free_call(struct open_call *open)
{
	json_decref(open->call.params);
	free((char *)open->call.method);
	free(open);
}

void connection_end_call(struct open_call *open)
{
	struct connection *connection = open->connection;

	TAILQ_REMOVE(&connection->calls, open, link);
	connection->call_count--;
	free_call(open);
	if (connection->fd < 0)
		schedule(connection);
}

static void send_failure(struct connection *connection, uint32_t call, const struct error *err)
{
	json_t *answer = error_to_json(err);

	connection_send_json(connection, FRAME_FAILURE, call, answer);
	json_decref(answer);
}

static void hang_up(struct connection *connection, enum reason reason, const char *why)
{
	struct error err;

	error_set(&err, reason, "The service closed the connection: %s.", why);
	send_failure(connection, WHOLE_CONNECTION, &err);
	connection->closing = true;
}

static struct open_call *find_call(struct connection *connection, uint32_t id)
{
	struct open_call *open;

	TAILQ_FOREACH (open, &connection->calls, link)
		if (open->id == id)
			break;
	return open;
}

/* Returns the request if it may start a call. */
static json_t *admit(struct connection *connection, const struct frame *frame, struct error *err)
{
	json_t *request = frame_request(frame, err);

	if (frame->version != PROTOCOL_VERSION && !field_is(request, "method", "stop"))
		frame_version_mismatch(frame->version, PROTOCOL_VERSION, err);
	else if (connection->call_count >= MAX_OPEN_CALLS)
		error_set(err, REASON_BUSY,
		          "This connection has %d requests open. Wait for one to end.",
		          MAX_OPEN_CALLS);
	else
		return request;
	json_decref(request);
	return NULL;
}

static void start_call(struct connection *connection, const struct frame *frame)
{
	struct error err;

	if (frame->call == WHOLE_CONNECTION || find_call(connection, frame->call)) {
		hang_up(connection, REASON_INVALID, "a request's id was 0 or still in use");
		return;
	}

	json_t *request = admit(connection, frame, &err);

	if (!request) {
		send_failure(connection, frame->call, &err);
		return;
	}

	struct open_call *open = xcalloc(1, sizeof(*open));

	open->call.service = connection->service;
	open->call.session = connection->session;
	open->call.method = xstrdup(field_text(request, "method"));
	open->call.params = json_incref(json_object_get(request, "params"));
	open->connection = connection;
	open->id = frame->call;
	TAILQ_INSERT_TAIL(&connection->calls, open, link);
	connection->call_count++;
	json_decref(request);
	service_dispatch(&open->call);
}

static void abort_call(struct open_call *open, bool interrupt)
{
	if (!open || open->abandoned)
		return;
	open->abandoned = !interrupt;
	if (open->call.on_abort)
		open->call.on_abort(&open->call, interrupt);
}

static void take_input(struct connection *connection, const struct frame *frame)
{
	struct open_call *open = find_call(connection, frame->call);

	/* A call may end while its input is on the way. */
	if (open && !(open->call.on_input &&
	              open->call.on_input(&open->call, frame->flag, frame->payload, frame->len)))
		hang_up(connection, REASON_INVALID, "it was sent input that it had not asked for");
}

/* Returns whether to look for another frame. */
static bool take_frame(struct connection *connection, const struct frame *frame)
{
	if (frame->type == FRAME_ABORT)
		abort_call(find_call(connection, frame->call), frame->flag != 0);
	else if (frame->type == FRAME_INPUT)
		take_input(connection, frame);
	else if (frame->type != FRAME_REQUEST)
		hang_up(connection, REASON_INVALID, "it was sent an unknown kind of frame");
	else if (queued(connection) > PAUSE_WATER)
		return false;
	else
		start_call(connection, frame);
	return true;
}

/* Nothing more is read while a whole frame waits, which bounds the input buffer. */
static void take_frames(struct connection *connection)
{
	struct buf *in = &connection->in;
	enum frame_status status = FRAME_PARTIAL;
	struct frame frame;
	size_t used = 0;

	for (int taken = 0; !connection->closing; taken++) {
		status =
			frame_decode(buf_str(in) + used, in->len - used, MAX_REQUEST_BYTES, &frame);
		if (status != FRAME_COMPLETE)
			break;
		if (taken == FRAMES_PER_TURN) {
			/* A timer, unlike schedule(), lets everyone else have a turn first. */
			event_add(connection->again, &(struct timeval){0});
			break;
		}
		if (!take_frame(connection, &frame))
			break;
		used += FRAME_HEADER_BYTES + frame.len;
	}
	buf_drop_front(in, used);
	if (!in->len && in->cap > 4 * (size_t)READ_BYTES)
		buf_free(in);

	if (status == FRAME_TOO_LARGE)
		hang_up(connection, REASON_TOO_LARGE, "a request was larger than 1 MiB");
	else if (status == FRAME_GARBAGE)
		hang_up(connection, REASON_INVALID, "what it was sent is not sandboxvm's protocol");
	else if (status == FRAME_COMPLETE)
		event_del(connection->readable);
	else
		event_add(connection->readable, NULL);
}

static void read_more(struct connection *connection)
{
	struct buf *in = &connection->in;
	/* What is left over belongs to a large frame. */
	size_t wanted = in->len ? 8 * (size_t)READ_BYTES : READ_BYTES;
	ssize_t got = read(connection->fd, buf_reserve(in, wanted), wanted);

	if (got > 0)
		buf_advance(in, (size_t)got);
	else if (got == 0 || (errno != EAGAIN && errno != EINTR))
		connection->closing = true;
}

/* A callback may end any call, so each search starts again from the first. */
static void resume_calls(struct connection *connection)
{
	bool drained = !connection->unwritable && queued(connection) <= LOW_WATER;
	struct open_call *open;

	TAILQ_FOREACH (open, &connection->calls, link)
		open->drain_due = open->awaits_drain && (drained || open->abandoned);
	for (open = TAILQ_FIRST(&connection->calls); open;) {
		if (!open->drain_due) {
			open = TAILQ_NEXT(open, link);
			continue;
		}
		open->drain_due = open->awaits_drain = false;
		/* To the back of the line, so that one stream can't always fill the queue first. */
		TAILQ_REMOVE(&connection->calls, open, link);
		TAILQ_INSERT_TAIL(&connection->calls, open, link);
		if (open->call.on_drain)
			open->call.on_drain(&open->call);
		open = TAILQ_FIRST(&connection->calls);
	}
}

static void close_socket(struct connection *connection)
{
	stop_writing(connection);
	event_del(connection->readable);
	event_del(connection->writable);
	buf_free(&connection->in);
	close(connection->fd);
	connection->fd = -1;
}

static void abandon_calls(struct connection *connection)
{
	for (struct open_call *open = TAILQ_FIRST(&connection->calls); open;) {
		if (open->abandoned) {
			open = TAILQ_NEXT(open, link);
		} else {
			abort_call(open, false);
			open = TAILQ_FIRST(&connection->calls);
		}
	}
}

static void free_connection(struct connection *connection)
{
	connection->connections->last_closed_at = clock_steady_ms();
	LIST_REMOVE(connection, link);
	session_close(connection->session);
	event_free(connection->readable);
	event_free(connection->writable);
	event_free(connection->again);
	evbuffer_free(connection->out);
	buf_free(&connection->fds);
	free(connection);
}

static void on_event(UNUSED int fd, short what, void *context)
{
	struct connection *connection = context;

	if (connection->stopping)
		return;
	if (what & EV_WRITE || !connection->blocked)
		flush(connection);
	if (what & EV_READ)
		read_more(connection);
	if (!connection->closing)
		take_frames(connection);
	if (connection->closing && connection->fd >= 0) {
		close_socket(connection);
		abandon_calls(connection);
	}
	resume_calls(connection);
	if (connection->fd < 0 && !connection->call_count)
		free_connection(connection);
}

void connection_turn_away(int fd, const struct error *err)
{
	json_t *answer = error_to_json(err);
	struct buf frame = {0};

	frame_add_json(&frame, FRAME_FAILURE, WHOLE_CONNECTION, answer);
	send(fd, frame.data, frame.len, MSG_NOSIGNAL);
	close(fd);
	buf_free(&frame);
	json_decref(answer);
}

void connection_open(struct connections *connections, struct service *service, int fd, uid_t uid)
{
	struct error err;
	struct session *session = session_open(service, uid, &err);

	if (!session) {
		connection_turn_away(fd, &err);
		return;
	}

	struct connection *connection = xmalloc(sizeof(*connection));

	*connection = (struct connection){
		.connections = connections,
		.service = service,
		.session = session,
		.uid = uid,
		.fd = fd,
		.readable =
			event_new(service->base, fd, EV_READ | EV_PERSIST, on_event, connection),
		.writable = event_new(service->base, fd, EV_WRITE, on_event, connection),
		.again = evtimer_new(service->base, on_event, connection),
		.in = SECRET_BUF,
		.out = evbuffer_new(),
	};
	TAILQ_INIT(&connection->calls);
	LIST_INSERT_HEAD(&connections->all, connection, link);
	event_add(connection->readable, NULL);
}

void connections_stop_reading(struct connections *connections)
{
	struct connection *connection;

	LIST_FOREACH (connection, &connections->all, link) {
		connection->stopping = true;
		event_del(connection->readable);
	}
}

void connections_flush(struct connections *connections)
{
	int64_t deadline = clock_steady_ms() + LAST_FLUSH_MS;
	struct connection *connection;

	/* All are tried in each round, so that a stalled client can't use up the others' time. */
	for (;;) {
		struct pollfd waiting = {.fd = -1, .events = POLLOUT};

		LIST_FOREACH (connection, &connections->all, link) {
			flush(connection);
			if (connection->blocked)
				waiting.fd = connection->fd;
		}
		if (waiting.fd < 0 || clock_steady_ms() >= deadline)
			return;
		poll(&waiting, 1, 10);
	}
}

void connections_close(struct connections *connections)
{
	for (struct connection *connection = LIST_FIRST(&connections->all), *next; connection;
	     connection = next) {
		next = LIST_NEXT(connection, link);
		if (connection->fd >= 0)
			close_socket(connection);
		for (struct open_call *open = TAILQ_FIRST(&connection->calls), *later; open;
		     open = later) {
			later = TAILQ_NEXT(open, link);
			free_call(open);
		}
		free_connection(connection);
	}
}
