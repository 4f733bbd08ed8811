#include "client/tunnel/tunnel.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/tunnel/connections.h"

enum {
	MESSAGES_PER_TURN = 8,
	STOP_WAIT_MS = 5000,
	/* A program that retries must not flood the terminal. */
	REPEAT_TROUBLE_MS = 1000,
	ACCEPT_AGAIN_MS = 1000,
	/* Past this, others' attempts are not sent for the record, so they can't fill memory. */
	MOST_UNSENT_BYTES = 1024 * 1024,
};

/* What is waited for, ahead of the connections. */
enum {
	POLL_SERVICE,
	POLL_STOP,
	POLL_PORTS,
	POLL_CONNECTIONS = POLL_PORTS + 2,
};

struct tunnel {
	const struct tunnel_plan *plan;
	uint32_t call;
	struct run_follower follower;
	struct tunnel_connections connections;
	struct buf from_helper;
	size_t room; /* at the service */
	int64_t turned_away;
	bool is_ready, is_stopping;
	int64_t give_up_ms, accept_again_ms;
	char *trouble; /* the latest */
	int64_t trouble_ms;
	struct error error; /* has a reason after a failure on this side */
};

/* Takes over sentence. */
static void report_trouble(struct tunnel *tunnel, char *sentence)
{
	const struct tunnel_hooks *hooks = &tunnel->plan->hooks;
	int64_t now_ms = clock_steady_ms();

	if (!text_equal(sentence, tunnel->trouble) ||
	    now_ms - tunnel->trouble_ms >= REPEAT_TROUBLE_MS) {
		hooks->trouble(hooks->context, sentence);
		tunnel->trouble_ms = now_ms;
	}
	free(tunnel->trouble);
	tunnel->trouble = sentence;
}

static void close_local_end(struct tunnel *tunnel)
{
	if (tunnel->plan->port)
		local_port_close(tunnel->plan->port);
	connections_close(&tunnel->connections);
}

static void send_stream(struct tunnel *tunnel)
{
	struct client *client = tunnel->plan->client;
	struct buf *stream = &tunnel->connections.stream;
	size_t len = stream->len < tunnel->room ? stream->len : tunnel->room;

	if (!len || client_pollfd(client).events & POLLOUT)
		return;
	if (len > TUNNEL_WINDOW)
		len = TUNNEL_WINDOW;
	client_input(client, tunnel->call, stream->data, len);
	tunnel->room -= len;
	buf_drop_front(stream, len);
}

/* The end of its input closes an open tunnel as a success. */
static void stop(struct tunnel *tunnel)
{
	if (tunnel->is_stopping)
		return;
	close_local_end(tunnel);
	send_stream(tunnel);
	if (tunnel->is_ready && !tunnel->error.reason)
		client_input(tunnel->plan->client, tunnel->call, NULL, 0);
	else
		client_abort(tunnel->plan->client, tunnel->call, true);
	buf_truncate(&tunnel->connections.stream, 0);
	tunnel->is_stopping = true;
	tunnel->give_up_ms = clock_steady_ms() + STOP_WAIT_MS;
}

static void open_local_end(struct tunnel *tunnel)
{
	const struct tunnel_plan *plan = tunnel->plan;
	const json_t *run = tunnel->follower.run;

	if (plan->port && !local_port_listen(plan->port, &tunnel->error))
		return;
	if (!plan->port)
		connections_add(&tunnel->connections, plan->in, plan->out);
	tunnel->is_ready = true;
	plan->hooks.ready(plan->hooks.context, run,
	                  clock_wall_ms() + field_int(run, "timeout_seconds", 0) * 1000);
}

static bool take_packet(struct tunnel *tunnel, const struct tunnel_packet *packet)
{
	const json_t *params = tunnel->plan->params;

	if (packet->type == TUNNEL_READY && !tunnel->is_ready) {
		open_local_end(tunnel);
		return true;
	}
	/* For a single connection, the run's result says it. */
	if (packet->type == TUNNEL_CLOSED && packet->number != CLOSED_AFTER_USE &&
	    tunnel->plan->port)
		report_trouble(tunnel,
		               tunnel_explain(packet->number, field_text_or(params, "name", ""),
		                              field_text_or(params, "destination", "")));
	return connections_take(&tunnel->connections, packet);
}

static void take_stream(struct tunnel *tunnel, const char *data, size_t len)
{
	struct buf *in = &tunnel->from_helper;
	struct tunnel_packet packet;
	enum tunnel_read read;

	if (tunnel->is_stopping || tunnel->error.reason)
		return;
	buf_add(in, data, len);

	struct wire stream = wire_of(buf_str(in), in->len);

	while ((read = tunnel_packet_read(&stream, &packet)) == PACKET_COMPLETE)
		if (!take_packet(tunnel, &packet))
			break;
	if (read != PACKET_PARTIAL)
		error_set(&tunnel->error, REASON_FAILED,
		          "The tunnel was closed, because what came through it made no sense. Ask "
		          "for another.");
	buf_drop_front(in, in->len - stream.len);
}

static void take_message(struct tunnel *tunnel, const struct message *message)
{
	const struct tunnel_hooks *hooks = &tunnel->plan->hooks;
	struct run_event event = run_follower_take(&tunnel->follower, message);

	if (event.type == RUN_EVENT_INPUT)
		tunnel->room += event.len;
	else if (event.type == RUN_EVENT_OUTPUT)
		take_stream(tunnel, event.text, event.len);
	else
		hooks->event(hooks->context, &tunnel->follower, &event);
}

/* Returns whether more may be buffered. */
static bool hear_service(struct tunnel *tunnel)
{
	for (int i = 0; i < MESSAGES_PER_TURN && tunnel->follower.active; i++) {
		struct message message;
		struct error lost;
		int got = client_receive(tunnel->plan->client, &message, 0, &lost);

		if (got < 0)
			run_follower_lose(&tunnel->follower, &lost);
		if (got <= 0)
			return false;
		take_message(tunnel, &message);
	}
	return true;
}

static char *describe_stranger(const uid_t *owner)
{
	struct passwd entry, *found = NULL;
	char room[1024];

	if (!owner)
		return xstrdup("Refused a connection whose user the kernel can't name, as when it "
		               "was closed at once. If it was yours, its data was not sent: keep "
		               "it open for a moment, as `nc -N` does.");
	getpwuid_r(*owner, &entry, room, sizeof(room), &found);
	return xasprintf("Refused a connection from %s (uid %u): only you can use this tunnel.",
	                 found ? found->pw_name : "another user", *owner);
}

/* owner is NULL if it is not known. */
static void turn_away(struct tunnel *tunnel, int fd, const uid_t *owner)
{
	struct buf *stream = &tunnel->connections.stream;

	close(fd);
	tunnel->turned_away++;
	if (stream->len < MOST_UNSENT_BYTES)
		tunnel_packet_write(stream, (struct tunnel_packet){.type = TUNNEL_TURNED_AWAY});
	report_trouble(tunnel, describe_stranger(owner));
}

static void note_failed_accept(struct tunnel *tunnel, int cause)
{
	if (cause == EAGAIN || cause == EINTR || cause == ECONNABORTED)
		return;
	tunnel->accept_again_ms = clock_steady_ms() + ACCEPT_AGAIN_MS;
	report_trouble(tunnel, xasprintf("A connection has to wait: %s.", strerror(cause)));
}

static void accept_one(struct tunnel *tunnel, int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	uid_t owner;

	if (fd < 0)
		note_failed_accept(tunnel, errno);
	else if (!local_port_find_owner(tunnel->plan->port, fd, &owner))
		turn_away(tunnel, fd, NULL);
	else if (owner != geteuid())
		turn_away(tunnel, fd, &owner);
	else
		connections_add(&tunnel->connections, fd, fd);
	if (tunnel->connections.count == TUNNEL_SLOTS)
		report_trouble(tunnel,
		               xasprintf("The tunnel has %d connections, its limit. Further "
		                         "ones wait until one closes.",
		                         TUNNEL_SLOTS));
}

static bool is_accepting(const struct tunnel *tunnel)
{
	if (!tunnel->plan->port || !tunnel->is_ready || tunnel->accept_again_ms)
		return false;
	return tunnel->connections.count < TUNNEL_SLOTS;
}

static int ms_to_wait(const struct tunnel *tunnel)
{
	int64_t until = clock_earlier(tunnel->give_up_ms, tunnel->accept_again_ms);
	int64_t left = until - clock_steady_ms();

	if (!until)
		return -1;
	return left > 0 ? (int)left : 0;
}

static void serve_local_end(struct tunnel *tunnel, bool may_wait)
{
	const struct tunnel_plan *plan = tunnel->plan;
	struct pollfd fds[POLL_CONNECTIONS + CONNECTION_POLLS];
	size_t count = connections_prepare(&tunnel->connections, fds + POLL_CONNECTIONS);

	if (tunnel->accept_again_ms <= clock_steady_ms())
		tunnel->accept_again_ms = 0;
	fds[POLL_SERVICE] = client_pollfd(plan->client);
	if (tunnel->connections.stream.len && tunnel->room)
		fds[POLL_SERVICE].events |= POLLOUT;
	fds[POLL_STOP] = (struct pollfd){tunnel->is_stopping ? -1 : plan->stop_fd, POLLIN, 0};
	for (size_t i = POLL_PORTS; i < POLL_CONNECTIONS; i++)
		fds[i] = (struct pollfd){
			is_accepting(tunnel) ? plan->port->fds[i - POLL_PORTS] : -1, POLLIN, 0};
	if (poll(fds, POLL_CONNECTIONS + count, may_wait ? ms_to_wait(tunnel) : 0) <= 0)
		return;
	connections_work(&tunnel->connections, fds + POLL_CONNECTIONS, count);
	for (size_t i = POLL_PORTS; i < POLL_CONNECTIONS; i++)
		if (fds[i].revents && is_accepting(tunnel))
			accept_one(tunnel, fds[i].fd);
	if (fds[POLL_STOP].revents)
		stop(tunnel);
}

static void report_counts(const struct tunnel *tunnel)
{
	const struct tunnel_hooks *hooks = &tunnel->plan->hooks;
	const struct tunnel_connections *connections = &tunnel->connections;

	if (hooks->counted)
		hooks->counted(hooks->context,
		               &(struct tunnel_counts){
				       .open = connections->count,
				       .made = connections->made,
				       .turned_away = tunnel->turned_away,
				       .bytes_sent = connections->bytes_sent,
				       .bytes_received = connections->bytes_received,
			       });
}

static bool has_no_more_use(const struct tunnel *tunnel)
{
	if (tunnel->error.reason)
		return true;
	return !tunnel->plan->port && tunnel->is_ready && !tunnel->connections.count;
}

static void follow(struct tunnel *tunnel)
{
	for (;;) {
		bool has_more = hear_service(tunnel);

		if (!tunnel->follower.active)
			return;
		if (tunnel->is_stopping && clock_steady_ms() >= tunnel->give_up_ms)
			return;
		if (has_no_more_use(tunnel))
			stop(tunnel);
		send_stream(tunnel);
		report_counts(tunnel);
		serve_local_end(tunnel, !has_more);
		send_stream(tunnel);
	}
}

static json_t *conclude(const struct tunnel *tunnel, struct error *err)
{
	if (tunnel->error.reason)
		*err = tunnel->error;
	else if (tunnel->follower.results)
		return json_incref(tunnel->follower.run);
	else if (tunnel->follower.failure.reason)
		*err = tunnel->follower.failure;
	else
		error_set(
			err, REASON_FAILED,
			"The tunnel is closed here, but the service gave no result. See `sandboxvm "
			"runs list --kind forward`.");
	return NULL;
}

json_t *tunnel_run(const struct tunnel_plan *plan, struct error *err)
{
	struct tunnel *tunnel = xcalloc(1, sizeof(*tunnel));

	tunnel->plan = plan;
	set_bool(plan->params, "wait", true);
	run_follower_begin(&tunnel->follower, plan->params, RUN_OUTPUT_LIVE);
	tunnel->call = client_send(plan->client, "forward", json_incref(plan->params));
	follow(tunnel);
	close_local_end(tunnel);
	if (!plan->port && !tunnel->is_ready) {
		close(plan->in);
		close(plan->out);
	}

	json_t *run = conclude(tunnel, err);

	run_follower_clear(&tunnel->follower);
	buf_free(&tunnel->connections.stream);
	buf_free(&tunnel->from_helper);
	free(tunnel->trouble);
	free(tunnel);
	return run;
}
