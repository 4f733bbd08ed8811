#include "helpers/ingress/visitor.h"

#include <arpa/inet.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "helpers/ingress/admit.h"
#include "protocol/ingress.h"

enum {
	READ_AHEAD_BYTES = 2 * HTTP_MAX_HEAD_BYTES,
	/* Connections that have not been admitted yet. The busiest port's give way. */
	MAX_STRANGERS = 256,
	FIRST_REQUEST_SECONDS = 20,
	IDLE_SECONDS = 120,
};

#define SWITCHED "HTTP/1.1 101"

enum visitor_state {
	VISITOR_REQUESTS,
	VISITOR_UPGRADING, /* the response will tell whether requests go on */
	VISITOR_UPGRADED,
	VISITOR_FLUSHING,
	VISITOR_PARTING,
};

struct visitor {
	TAILQ_ENTRY(visitor) link;
	struct front *front;
	struct port *port;
	struct bufferevent *socket;
	struct event *timer;
	char peer[INET6_ADDRSTRLEN];
	enum visitor_state state;
	struct http_body body;
	struct buf status_line; /* the start of the response to an upgrade */
	bool is_stranger, has_left;

	int64_t conn;       /* 0 until the service hears of it, and once the service has ended it */
	struct buf unsent;  /* checked, and waiting for room */
	size_t room;        /* what the service will take */
	size_t unconfirmed; /* what the service sent, and has not heard of again */
};

static void allow_seconds(struct visitor *visitor, int seconds)
{
	if (!visitor->has_left)
		evtimer_add(visitor->timer, &(struct timeval){.tv_sec = seconds});
}

static void cease_being_stranger(struct visitor *visitor)
{
	visitor->front->strangers -= visitor->is_stranger;
	visitor->port->strangers -= visitor->is_stranger;
	visitor->is_stranger = false;
}

static void hang_up(struct visitor *visitor)
{
	if (visitor->conn) {
		struct message gone = ingress_about(visitor->conn, INGRESS_GONE);

		message_pump_send(&visitor->front->service, &gone);
	}
	cease_being_stranger(visitor);
	TAILQ_REMOVE(&visitor->front->visitors, visitor, link);
	bufferevent_free(visitor->socket);
	event_free(visitor->timer);
	buf_free(&visitor->status_line);
	buf_free(&visitor->unsent);
	free(visitor);
}

/* Closing while the visitor still sends would reset the connection, and lose what we wrote. */
static void part(struct visitor *visitor)
{
	SSL *tls = bufferevent_openssl_get_ssl(visitor->socket);

	if (tls)
		SSL_shutdown(tls);
	shutdown(bufferevent_getfd(visitor->socket), SHUT_WR);
	visitor->state = VISITOR_PARTING;
	allow_seconds(visitor, INGRESS_PARTING_SECONDS);
}

/* Sends response, which it frees, and then closes. */
static void finish(struct visitor *visitor, struct buf *response)
{
	if (visitor->state < VISITOR_FLUSHING) {
		visitor->state = VISITOR_FLUSHING;
		bufferevent_setwatermark(visitor->socket, EV_WRITE, 0, 0);
		bufferevent_write(visitor->socket, buf_str(response), response->len);
		if (!evbuffer_get_length(bufferevent_get_output(visitor->socket)))
			part(visitor);
	}
	buf_free(response);
}

static void refuse(struct visitor *visitor, const char *status, const char *text)
{
	struct buf response = {0};

	admit_respond(&response, status, "", text);
	finish(visitor, &response);
}

/* The service checks the token again, and asks the gate. */
static void announce_request(struct visitor *visitor, const char *token)
{
	bool is_first = !visitor->conn;

	if (is_first)
		visitor->conn = ++visitor->front->last_conn;

	struct message message =
		ingress_about(visitor->conn, is_first ? INGRESS_VISITOR : INGRESS_REQUEST);

	if (is_first) {
		set_int(message.fields, INGRESS_PORT, visitor->port->number);
		set_text(message.fields, INGRESS_PEER, visitor->peer);
	}
	set_text(message.fields, INGRESS_TOKEN, token);
	message_pump_send(&visitor->front->service, &message);
}

static bool pass_request(struct visitor *visitor, const struct http_request *request)
{
	struct buf response = SECRET_BUF;
	const char *token;

	if (!admit_request(visitor->port, request, &token, &response)) {
		finish(visitor, &response);
		return false;
	}
	announce_request(visitor, token);
	buf_add(&visitor->unsent, request->head.data, request->head.len);
	buf_addf(&visitor->unsent, "X-Forwarded-For: %s\r\nX-Forwarded-Proto: %s\r\n\r\n",
	         visitor->peer, front_scheme(visitor->front));
	visitor->body = request->body;
	if (request->upgrades && request->body.state == BODY_OVER)
		visitor->state = VISITOR_UPGRADING;
	return true;
}

static void refuse_malformed(struct visitor *visitor)
{
	refuse(visitor, "400 Bad Request",
	       "This is not a well-formed HTTP/1.1 request. Check the URL's http or https.");
}

/* Each take_ function returns how many bytes it has dealt with. */
static size_t take_head(struct visitor *visitor, const char *data, size_t len)
{
	const char *end =
		memmem(data, len < HTTP_MAX_HEAD_BYTES ? len : HTTP_MAX_HEAD_BYTES, "\r\n\r\n", 4);

	if (!end && len >= HTTP_MAX_HEAD_BYTES) {
		refuse(visitor, "431 Request Header Fields Too Large",
		       "A request's headers can be at most 64 KiB.");
		return 0;
	}
	if (*data < 'A' || *data > 'Z') {
		refuse_malformed(visitor);
		return 0;
	}
	if (!end)
		return 0;

	size_t head_len = (size_t)(end + 4 - data);
	struct http_request request;
	bool passed = false;

	if (http_request_parse(&request, data, head_len))
		passed = pass_request(visitor, &request);
	else
		refuse_malformed(visitor);
	http_request_clear(&request);
	return passed ? head_len : 0;
}

static size_t take_body(struct visitor *visitor, const char *data, size_t len)
{
	ssize_t taken = (ssize_t)len;

	if (visitor->state != VISITOR_UPGRADED)
		taken = http_body_take(&visitor->body, data, len);
	if (taken < 0)
		refuse(visitor, "400 Bad Request",
		       "The request's chunks are malformed, or have trailers.");
	if (taken <= 0)
		return 0;
	buf_add(&visitor->unsent, data, (size_t)taken);
	return (size_t)taken;
}

/* Returns whether all of it went. */
static bool send_unsent(struct visitor *visitor)
{
	while (visitor->unsent.len && visitor->room) {
		struct message message = ingress_about(visitor->conn, INGRESS_DATA);

		message.data = visitor->unsent.data;
		message.len = MIN(MIN(visitor->unsent.len, visitor->room), INGRESS_MOST_DATA);
		message_pump_send(&visitor->front->service, &message);
		visitor->room -= message.len;
		buf_drop_front(&visitor->unsent, message.len);
	}
	return !visitor->unsent.len;
}

/* Returns whether it took anything. */
static bool take_input(struct visitor *visitor, struct evbuffer *in)
{
	size_t len = evbuffer_get_length(in);

	if (!len || visitor->state == VISITOR_UPGRADING || visitor->state >= VISITOR_FLUSHING)
		return false;

	const char *data = (const char *)evbuffer_pullup(in, -1);
	size_t taken;

	if (visitor->state == VISITOR_REQUESTS && visitor->body.state == BODY_OVER)
		taken = take_head(visitor, data, len);
	else
		taken = take_body(visitor, data, len);
	evbuffer_drain(in, taken);
	return taken > 0;
}

/* Passes on what the visitor has sent, as far as there is room. May free the visitor. */
static void advance(struct visitor *visitor)
{
	struct evbuffer *in = bufferevent_get_input(visitor->socket);

	while (send_unsent(visitor) && take_input(visitor, in))
		allow_seconds(visitor, IDLE_SECONDS);
	if (visitor->state >= VISITOR_FLUSHING)
		evbuffer_drain(in, evbuffer_get_length(in));
	if (visitor->has_left) {
		if (!visitor->unsent.len)
			hang_up(visitor);
		return;
	}
	/* Not a watermark, at which libevent would call again without end. */
	if (evbuffer_get_length(in) >= READ_AHEAD_BYTES)
		bufferevent_disable(visitor->socket, EV_READ);
	else
		bufferevent_enable(visitor->socket, EV_READ);
}

static void on_readable(UNUSED struct bufferevent *socket, void *visitor)
{
	advance(visitor);
}

static void on_written(struct bufferevent *socket, void *context)
{
	struct visitor *visitor = context;

	if (visitor->state == VISITOR_FLUSHING &&
	    !evbuffer_get_length(bufferevent_get_output(socket)))
		part(visitor);
	if (!visitor->conn || visitor->unconfirmed < INGRESS_LOW_WATER)
		return;

	struct message written = ingress_about(visitor->conn, INGRESS_WRITTEN);

	set_int(written.fields, INGRESS_BYTES, (int64_t)visitor->unconfirmed);
	message_pump_send(&visitor->front->service, &written);
	visitor->unconfirmed = 0;
}

/* A request that was sent just before the close is still delivered, if room comes soon. */
static void on_closed(UNUSED struct bufferevent *socket, short what, void *context)
{
	struct visitor *visitor = context;

	if (what & BEV_EVENT_CONNECTED)
		return;
	allow_seconds(visitor, INGRESS_PARTING_SECONDS);
	visitor->has_left = true;
	advance(visitor);
}

static void on_timer(UNUSED int fd, UNUSED short what, void *visitor)
{
	hang_up(visitor);
}

static void note_response(struct visitor *visitor, const char *data, size_t len)
{
	struct buf *line = &visitor->status_line;
	size_t missing = strlen(SWITCHED) - line->len;

	buf_add(line, data, MIN(len, missing));
	if (len < missing)
		return;
	visitor->state = strcmp(line->data, SWITCHED) == 0 ? VISITOR_UPGRADED : VISITOR_REQUESTS;
	buf_free(line);
}

static void write_response(struct visitor *visitor, const char *data, size_t len)
{
	if (visitor->state >= VISITOR_FLUSHING)
		return;
	if (visitor->state == VISITOR_UPGRADING)
		note_response(visitor, data, len);
	allow_seconds(visitor, IDLE_SECONDS);
	bufferevent_write(visitor->socket, data, len);
	visitor->unconfirmed += len;
}

static void end(struct visitor *visitor, const struct message *message)
{
	int64_t status = field_int(message->fields, INGRESS_STATUS, INGRESS_NO_RESPONSE);
	char *text = xmemdup(message->data, message->len);

	visitor->conn = 0;
	buf_free(&visitor->unsent);
	if (status == INGRESS_BAD_GATEWAY)
		refuse(visitor, "502 Bad Gateway", text);
	else if (status == INGRESS_UNAVAILABLE)
		refuse(visitor, "503 Service Unavailable", text);
	else
		finish(visitor, &(struct buf){0});
	free(text);
}

void visitors_take(struct front *front, const struct message *message)
{
	int64_t conn = field_int(message->fields, INGRESS_CONN, -1);
	struct visitor *visitor;

	TAILQ_FOREACH (visitor, &front->visitors, link)
		if (visitor->conn == conn)
			break;
	if (!visitor)
		return;
	switch (message->type) {
	case INGRESS_ROOM:
		cease_being_stranger(visitor);
		visitor->room += (size_t)field_int(message->fields, INGRESS_BYTES, 0);
		break;
	case INGRESS_DATA:
		write_response(visitor, message->data, message->len);
		break;
	case INGRESS_END:
		end(visitor, message);
		break;
	default:
		hang_up(visitor);
		return;
	}
	advance(visitor);
}

static void make_room_for_stranger(struct front *front)
{
	struct visitor *visitor, *oldest = NULL;

	if (front->strangers < MAX_STRANGERS)
		return;
	TAILQ_FOREACH (visitor, &front->visitors, link)
		if (visitor->is_stranger &&
		    (!oldest || visitor->port->strangers > oldest->port->strangers))
			oldest = visitor;
	if (oldest)
		hang_up(oldest);
}

static struct bufferevent *socket_new(const struct front *front, int fd)
{
	int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	if (!front->tls)
		return bufferevent_socket_new(front->base, fd, options);

	SSL *tls = SSL_new(front->tls);

	if (!tls)
		return NULL;
	return bufferevent_openssl_socket_new(front->base, fd, tls, BUFFEREVENT_SSL_ACCEPTING,
	                                      options);
}

static void name_peer(struct visitor *visitor, const struct sockaddr *peer)
{
	const void *address = &((const struct sockaddr_in *)peer)->sin_addr;

	if (peer->sa_family == AF_INET6)
		address = &((const struct sockaddr_in6 *)peer)->sin6_addr;
	inet_ntop(peer->sa_family, address, visitor->peer, sizeof(visitor->peer));
}

void visitor_open(struct port *port, int fd, const struct sockaddr *peer)
{
	struct front *front = port->front;
	struct bufferevent *socket = socket_new(front, fd);

	if (!socket) {
		close(fd);
		return;
	}

	struct visitor *visitor = xcalloc(1, sizeof(*visitor));

	make_room_for_stranger(front);
	visitor->front = front;
	visitor->port = port;
	visitor->socket = socket;
	visitor->is_stranger = true;
	visitor->timer = evtimer_new(front->base, on_timer, visitor);
	name_peer(visitor, peer);
	TAILQ_INSERT_TAIL(&front->visitors, visitor, link);
	front->strangers++;
	port->strangers++;
	allow_seconds(visitor, FIRST_REQUEST_SECONDS);
	bufferevent_setcb(socket, on_readable, on_written, on_closed, visitor);
	bufferevent_setwatermark(socket, EV_WRITE, INGRESS_LOW_WATER, 0);
	bufferevent_set_max_single_write(socket, INGRESS_HIGH_WATER);
	bufferevent_enable(socket, EV_READ);
}

void visitors_hang_up(struct port *port)
{
	for (struct visitor *visitor = TAILQ_FIRST(&port->front->visitors), *next; visitor;
	     visitor = next) {
		next = TAILQ_NEXT(visitor, link);
		if (visitor->port == port)
			hang_up(visitor);
	}
}
