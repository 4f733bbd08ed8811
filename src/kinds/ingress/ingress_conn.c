/* A visit lives until both its socket and its run have ended. */
#include "kinds/ingress/ingress_conn.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kinds/ingress/admit.h"

enum {
	READ_AHEAD_BYTES = 2 * HTTP_MAX_HEAD_BYTES,
	LOW_WATER = 128 * 1024,
	HIGH_WATER = 512 * 1024,
	/* Connections that have not shown a good request yet. The busiest port's give way. */
	MAX_STRANGERS = 256,
	FIRST_REQUEST_SECONDS = 20,
	IDLE_SECONDS = 120,
	/* For a visitor to read our last words, and for a run to end by itself. */
	PARTING_SECONDS = 3,
};

#define SWITCHED "HTTP/1.1 101"

enum visit_state {
	VISIT_REQUESTS,
	VISIT_UPGRADING, /* the response will tell whether requests go on */
	VISIT_UPGRADED,
	VISIT_FLUSHING,
	VISIT_PARTING,
};

struct visit {
	TAILQ_ENTRY(visit) link;
	struct ingress *ingress;
	struct exposure *exposure; /* NULL, as is socket, once that is closed */
	struct bufferevent *socket;
	char peer[NI_MAXHOST];
	enum visit_state state;
	struct http_body body;
	struct buf status_line; /* the start of the response to an upgrade */
	bool is_stranger, unanswered;
	struct event *timer, *room;
	struct feed *feed;
	struct job *job;
};

static void allow_seconds(struct visit *visit, int seconds)
{
	evtimer_add(visit->timer, &(struct timeval){.tv_sec = seconds});
}

static void cease_being_stranger(struct visit *visit)
{
	visit->ingress->strangers -= visit->is_stranger;
	visit->exposure->strangers -= visit->is_stranger;
	visit->is_stranger = false;
}

static void visit_free(struct visit *visit)
{
	TAILQ_REMOVE(&visit->ingress->visits, visit, link);
	event_free(visit->timer);
	if (visit->room)
		event_free(visit->room);
	feed_release(visit->feed);
	buf_free(&visit->status_line);
	free(visit);
}

/* May free the visit. With why, its run is stopped rather than left to end. */
static void hang_up(struct visit *visit, const struct error *why)
{
	cease_being_stranger(visit);
	bufferevent_free(visit->socket);
	visit->socket = NULL;
	visit->exposure = NULL;
	if (!visit->job) {
		visit_free(visit);
		return;
	}
	event_del(visit->room);
	feed_end(visit->feed);
	job_pause(visit->job, false);
	allow_seconds(visit, PARTING_SECONDS);
	if (why)
		job_stop(visit->job, why);
}

/* Closing while the visitor still sends would reset the connection, and lose what we wrote. */
static void part(struct visit *visit)
{
	SSL *tls = bufferevent_openssl_get_ssl(visit->socket);

	if (tls)
		SSL_shutdown(tls);
	shutdown(bufferevent_getfd(visit->socket), SHUT_WR);
	visit->state = VISIT_PARTING;
	allow_seconds(visit, PARTING_SECONDS);
}

/* Sends last_words, which it frees, and then closes. */
static void finish(struct visit *visit, struct buf *last_words)
{
	struct evbuffer *in = bufferevent_get_input(visit->socket);

	if (visit->state >= VISIT_FLUSHING) {
		buf_free(last_words);
		return;
	}
	visit->state = VISIT_FLUSHING;
	evbuffer_drain(in, evbuffer_get_length(in));
	bufferevent_setwatermark(visit->socket, EV_WRITE, 0, 0);
	bufferevent_write(visit->socket, buf_str(last_words), last_words->len);
	buf_free(last_words);
	if (!evbuffer_get_length(bufferevent_get_output(visit->socket)))
		part(visit);
}

static bool refuse(struct visit *visit, const char *status, const char *text)
{
	struct buf response = {0};

	admit_respond(&response, status, "", text);
	finish(visit, &response);
	return false;
}

static void note_response(struct visit *visit, const char *data, size_t len)
{
	struct buf *line = &visit->status_line;
	size_t missing = strlen(SWITCHED) - line->len;

	buf_add(line, data, len < missing ? len : missing);
	if (len < missing)
		return;
	visit->state = strcmp(line->data, SWITCHED) == 0 ? VISIT_UPGRADED : VISIT_REQUESTS;
	buf_free(line);
	event_active(visit->room, EV_READ, 0);
}

static void on_run_output(struct job *job, enum stream stream, const char *data, size_t len)
{
	struct visit *visit = job->context;

	if (stream != STREAM_OUT || !visit->socket || visit->state >= VISIT_FLUSHING)
		return;
	if (visit->state == VISIT_UPGRADING)
		note_response(visit, data, len);
	visit->unanswered = false;
	allow_seconds(visit, IDLE_SECONDS);
	bufferevent_write(visit->socket, data, len);
	if (evbuffer_get_length(bufferevent_get_output(visit->socket)) > HIGH_WATER)
		job_pause(job, true);
}

static void on_run_over(struct job *job, UNUSED const struct ssh_result *result)
{
	struct visit *visit = job->context;
	struct buf response = {0};

	visit->job = NULL;
	visit->ingress->carried--;
	if (!visit->socket) {
		visit_free(visit);
		return;
	}
	/* A visitor need not be a user, so the record has the details. */
	if (visit->unanswered && !job->run->output_bytes[STREAM_OUT]) {
		struct buf text = {0};

		buf_addf(&text,
		         "The sandbox gave no answer on port %d. Check that its server is running.",
		         visit->exposure->port);
		if (job->run->id)
			buf_addf(&text, " `sandboxvm runs show %lld` has the details.",
			         (long long)job->run->id);
		admit_respond(&response, "502 Bad Gateway", "", text.data);
		buf_free(&text);
	}
	finish(visit, &response);
}

static void on_run_recorded(void *context, const struct submission *submission,
                            UNUSED const struct approval *approval)
{
	struct visit *visit = context;
	struct job *job = visit->job = submission->jobs[0];

	visit->ingress->carried++;
	job->feed = feed_hold(visit->feed);
	job->live = on_run_output;
	job->over = on_run_over;
	job->context = visit;
	job_tap(job, true);
}

static void on_room(int fd, short what, void *context);

/* A sandbox may hold only as many connections as are left for the others. */
static bool has_room(const struct exposure *exposure)
{
	const struct ingress *ingress = exposure->ingress;
	int64_t most = config_int(ingress->config, SETTING_INGRESS_CONNECTIONS);
	int64_t held = 0;
	const struct visit *visit;

	TAILQ_FOREACH (visit, &ingress->visits, link)
		held += visit->job && visit->job->box_target_id == exposure->box->id;
	return held < most - (int64_t)ingress->carried;
}

static bool start_run(struct visit *visit)
{
	struct ingress *ingress = visit->ingress;
	struct error err;

	if (!has_room(visit->exposure))
		return refuse(visit, "503 Service Unavailable",
		              "This sandbox has its share of connections open "
		              "(max_ingress_connections). Try again shortly.");
	if (!(visit->feed = feed_new(&err)))
		return refuse(visit, "503 Service Unavailable", err.message);
	visit->room = event_new(ingress->base, feed_room_fd(visit->feed), EV_READ | EV_PERSIST,
	                        on_room, visit);
	event_add(visit->room, NULL);
	cease_being_stranger(visit);
	if (!ingress_submit(visit->exposure, visit->peer, on_run_recorded, visit, &err))
		return refuse(visit, "503 Service Unavailable", err.message);
	return visit->job != NULL;
}

static bool pass_request(struct visit *visit, struct http_request *request)
{
	struct buf response = SECRET_BUF;
	struct error err;

	if (!admit_request(visit->exposure, request, &response)) {
		finish(visit, &response);
		return false;
	}
	/* Asked for each request, so that a connection doesn't outlast the right to it. */
	if (!ingress_gate_is_open(visit->exposure, &err)) {
		char *text =
			xasprintf("The gate is closed to this sandbox (%s). Ask whoever exposed "
		                  "it: `sandboxvm box exposed` tells them why.",
		                  reason_name(err.reason));

		refuse(visit, "503 Service Unavailable", text);
		free(text);
		return false;
	}
	visit->unanswered = true;
	if (!visit->feed && !start_run(visit))
		return false;
	buf_addf(&request->head, "X-Forwarded-For: %s\r\nX-Forwarded-Proto: %s\r\n\r\n",
	         visit->peer, ingress_scheme(visit->ingress));
	feed_write(visit->feed, request->head.data, request->head.len);
	visit->body = request->body;
	if (request->upgrades && request->body.state == BODY_OVER)
		visit->state = VISIT_UPGRADING;
	return true;
}

/* Each take_ function returns how many bytes it has dealt with. */
static size_t take_head(struct visit *visit, const char *data, size_t len)
{
	const char *end =
		memmem(data, len < HTTP_MAX_HEAD_BYTES ? len : HTTP_MAX_HEAD_BYTES, "\r\n\r\n", 4);
	struct http_request request = {0};
	bool ok = false;

	if (!end && len >= HTTP_MAX_HEAD_BYTES)
		refuse(visit, "431 Request Header Fields Too Large",
		       "A request's headers can be at most 64 KiB.");
	else if (*data < 'A' || *data > 'Z' ||
	         (end && !http_request_parse(&request, data, (size_t)(end + 4 - data))))
		refuse(visit, "400 Bad Request",
		       "This is not a well-formed HTTP/1.1 request. Check the URL's http or "
		       "https.");
	else if (end)
		ok = pass_request(visit, &request);
	http_request_clear(&request);
	return ok ? (size_t)(end + 4 - data) : 0;
}

static size_t take_body(struct visit *visit, const char *data, size_t len)
{
	ssize_t taken = visit->state == VISIT_UPGRADED ? (ssize_t)len
	                                               : http_body_take(&visit->body, data, len);

	if (taken < 0)
		refuse(visit, "400 Bad Request",
		       "The request's chunks are malformed, or have trailers.");
	if (taken <= 0)
		return 0;
	feed_write(visit->feed, data, (size_t)taken);
	return (size_t)taken;
}

static void on_readable(struct bufferevent *socket, void *context)
{
	struct visit *visit = context;
	struct evbuffer *in = bufferevent_get_input(socket);
	size_t len;

	if (visit->state >= VISIT_FLUSHING) {
		evbuffer_drain(in, evbuffer_get_length(in));
		return;
	}
	while ((len = evbuffer_get_length(in)) && visit->state != VISIT_UPGRADING &&
	       (!visit->feed || feed_room(visit->feed))) {
		const char *data = (const char *)evbuffer_pullup(in, -1);
		bool at_head = visit->state == VISIT_REQUESTS && visit->body.state == BODY_OVER;
		size_t taken = (at_head ? take_head : take_body)(visit, data, len);

		if (!taken)
			break;
		evbuffer_drain(in, taken);
		allow_seconds(visit, IDLE_SECONDS);
	}
	/* Not a watermark, at which libevent would call again without end. */
	if (evbuffer_get_length(in) >= READ_AHEAD_BYTES)
		bufferevent_disable(socket, EV_READ);
	else
		bufferevent_enable(socket, EV_READ);
}

static void on_room(UNUSED int fd, UNUSED short what, void *context)
{
	struct visit *visit = context;

	feed_room(visit->feed);
	on_readable(visit->socket, visit);
}

static void on_written(struct bufferevent *socket, void *context)
{
	struct visit *visit = context;

	if (visit->state == VISIT_FLUSHING && !evbuffer_get_length(bufferevent_get_output(socket)))
		part(visit);
	else if (visit->job)
		job_pause(visit->job, false);
}

static void on_closed(UNUSED struct bufferevent *socket, short what, void *visit)
{
	if (!(what & BEV_EVENT_CONNECTED))
		hang_up(visit, NULL);
}

static void on_timer(UNUSED int fd, UNUSED short what, void *context)
{
	struct visit *visit = context;
	struct error why;

	error_set(&why, REASON_CANCELLED,
	          "The visitor left, and the connection inside did not end.");
	if (visit->socket)
		hang_up(visit, NULL);
	else
		job_stop(visit->job, &why);
}

static void make_room_for_stranger(struct ingress *ingress)
{
	struct visit *visit, *oldest = NULL;

	if (ingress->strangers < MAX_STRANGERS)
		return;
	TAILQ_FOREACH (visit, &ingress->visits, link)
		if (visit->is_stranger &&
		    (!oldest || visit->exposure->strangers > oldest->exposure->strangers))
			oldest = visit;
	if (oldest)
		hang_up(oldest, NULL);
}

static struct bufferevent *socket_new(const struct ingress *ingress, int fd)
{
	struct event_base *base = ingress->base;
	int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	if (!ingress->tls)
		return bufferevent_socket_new(base, fd, options);

	SSL *tls = SSL_new(ingress->tls);

	return tls ? bufferevent_openssl_socket_new(base, fd, tls, BUFFEREVENT_SSL_ACCEPTING,
	                                            options)
	           : NULL;
}

void ingress_conn_open(struct exposure *exposure, int fd, const struct sockaddr *peer,
                       socklen_t len)
{
	struct ingress *ingress = exposure->ingress;
	struct bufferevent *socket = socket_new(ingress, fd);

	if (!socket) {
		close(fd);
		return;
	}

	struct visit *visit = xcalloc(1, sizeof(*visit));

	make_room_for_stranger(ingress);
	visit->ingress = ingress;
	visit->exposure = exposure;
	visit->socket = socket;
	visit->is_stranger = true;
	visit->timer = evtimer_new(ingress->base, on_timer, visit);
	getnameinfo(peer, len, visit->peer, sizeof(visit->peer), NULL, 0, NI_NUMERICHOST);
	TAILQ_INSERT_TAIL(&ingress->visits, visit, link);
	ingress->strangers++;
	exposure->strangers++;
	allow_seconds(visit, FIRST_REQUEST_SECONDS);
	bufferevent_setcb(socket, on_readable, on_written, on_closed, visit);
	bufferevent_setwatermark(socket, EV_WRITE, LOW_WATER, 0);
	bufferevent_set_max_single_write(socket, HIGH_WATER);
	bufferevent_enable(socket, EV_READ);
}

void ingress_conns_close(struct exposure *exposure, const struct error *why)
{
	for (struct visit *visit = TAILQ_FIRST(&exposure->ingress->visits), *next; visit;
	     visit = next) {
		next = TAILQ_NEXT(visit, link);
		if (visit->exposure == exposure)
			hang_up(visit, why);
	}
}
