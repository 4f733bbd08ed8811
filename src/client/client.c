#include "client/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/launch.h"
#include "protocol/frame.h"

enum {
	READ_BYTES = 256 * 1024,
	STOP_WAIT_MS = 60 * 1000,
};

struct client {
	int fd;
	uint32_t last_call;
	struct buf out;
	struct buf in;
	size_t consumed;    /* of in */
	struct buf refused; /* failure frames for requests that were too large to send */
	json_t *lent;       /* the last message's JSON */
	int lent_fd;        /* and its descriptor, or -1 */
	struct buf fds;     /* those whose items are yet to be read, oldest first */
	struct error lost;  /* has a reason once the connection is of no more use */
};

struct client *client_connect(enum client_start start, struct error *err)
{
	int fd = launch_connect(start, err);

	if (fd < 0)
		return NULL;

	struct client *client = xcalloc(1, sizeof(*client));

	client->fd = fd;
	client->lent_fd = -1;
	client->out = SECRET_BUF;
	return client;
}

static void send_queued(struct client *client)
{
	if (!client->out.len)
		return;

	ssize_t sent = send(client->fd, client->out.data, client->out.len, MSG_NOSIGNAL);

	if (sent >= 0)
		buf_drop_front(&client->out, (size_t)sent);
	else if (errno == EPIPE || errno == ECONNRESET)
		buf_truncate(&client->out, 0); /* Reading goes on: the service may have said why. */
}

int client_take_fd(struct client *client)
{
	int fd = client->lent_fd;

	client->lent_fd = -1;
	return fd;
}

static void close_lent_fd(struct client *client)
{
	if (client->lent_fd >= 0)
		close(client_take_fd(client));
}

static void lend_next_fd(struct client *client)
{
	close_lent_fd(client);
	if (!client->fds.len)
		return;
	memcpy(&client->lent_fd, client->fds.data, sizeof(int));
	buf_drop_front(&client->fds, sizeof(int));
}

void client_close(struct client *client)
{
	if (!client)
		return;
	send_queued(client);
	close(client->fd);
	while (client->fds.len)
		lend_next_fd(client);
	close_lent_fd(client);
	buf_free(&client->fds);
	buf_free(&client->out);
	buf_free(&client->in);
	buf_free(&client->refused);
	json_decref(client->lent);
	free(client);
}

static void refuse_as_too_large(struct client *client, uint32_t call)
{
	struct error err;

	error_set(&err, REASON_TOO_LARGE,
	          "The request is larger than the limit of %d bytes. Send less at a time.",
	          MAX_REQUEST_BYTES);

	json_t *details = error_to_json(&err);

	frame_add_json(&client->refused, FRAME_FAILURE, call, details);
	json_decref(details);
}

uint32_t client_send(struct client *client, const char *method, json_t *params)
{
	json_t *request = json_object();

	if (++client->last_call == WHOLE_CONNECTION)
		client->last_call++;
	set_text(request, "method", method);
	if (params)
		json_object_set_new(request, "params", params);
	if (!frame_add_json(&client->out, FRAME_REQUEST, client->last_call, request))
		refuse_as_too_large(client, client->last_call);
	json_decref(request);
	send_queued(client);
	return client->last_call;
}

void client_abort(struct client *client, uint32_t call, bool interrupt)
{
	frame_add_abort(&client->out, call, interrupt);
	send_queued(client);
}

void client_input(struct client *client, uint32_t call, const char *data, size_t len)
{
	frame_add_input(&client->out, call, len ? INPUT_DATA : INPUT_END, data, len);
	send_queued(client);
}

void client_resize(struct client *client, uint32_t call, uint16_t rows, uint16_t columns)
{
	frame_add_size(&client->out, call, rows, columns);
	send_queued(client);
}

static bool not_understood(struct client *client)
{
	return failure(&client->lost, REASON_SERVICE_UNAVAILABLE,
	               "What answers on the socket does not speak sandboxvm's protocol. Check "
	               "SANDBOXVM_SOCKET, or restart the service.");
}

static bool read_message(struct client *client, struct frame *frame, struct message *message)
{
	*message = (struct message){.call = frame->call};
	if (frame->version != PROTOCOL_VERSION && frame->type != FRAME_REPLY &&
	    frame->type != FRAME_FAILURE)
		return frame_version_mismatch(PROTOCOL_VERSION, frame->version, &client->lost);

	switch (frame->type) {
	case FRAME_OUTPUT:
		if (!frame_output(frame, &message->run_id, &message->stream))
			return not_understood(client);
		message->type = MESSAGE_OUTPUT;
		message->data = frame->payload;
		message->len = frame->len;
		return true;
	case FRAME_ITEM:
		message->type = MESSAGE_ITEM;
		if (frame->flag)
			lend_next_fd(client);
		break;
	case FRAME_REPLY:
		message->type = MESSAGE_REPLY;
		break;
	case FRAME_FAILURE:
		message->type = MESSAGE_FAILURE;
		break;
	default:
		return not_understood(client);
	}
	message->json = client->lent = frame_answer(frame);
	if (!message->json)
		return not_understood(client);
	if (frame->call == WHOLE_CONNECTION)
		error_from_json(&client->lost, message->json);
	return frame->call != WHOLE_CONNECTION;
}

/* False if no whole message is buffered, or the connection turns out to be lost. */
static bool take_buffered(struct client *client, struct message *message)
{
	struct frame frame;

	if (frame_decode(client->refused.data, client->refused.len, MAX_ANSWER_BYTES, &frame) ==
	    FRAME_COMPLETE) {
		bool ok = read_message(client, &frame, message);

		buf_drop_front(&client->refused, FRAME_HEADER_BYTES + frame.len);
		return ok;
	}
	switch (frame_decode(buf_str(&client->in) + client->consumed,
	                     client->in.len - client->consumed, MAX_ANSWER_BYTES, &frame)) {
	case FRAME_COMPLETE:
		client->consumed += FRAME_HEADER_BYTES + frame.len;
		return read_message(client, &frame, message);
	case FRAME_PARTIAL:
		return false;
	default:
		return not_understood(client);
	}
}

static ssize_t receive_bytes(struct client *client)
{
	struct iovec room = {buf_reserve(&client->in, READ_BYTES), READ_BYTES};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr packet = {.msg_iov = &room,
	                        .msg_iovlen = 1,
	                        .msg_control = &control,
	                        .msg_controllen = CMSG_LEN(sizeof(int))};
	ssize_t got = recvmsg(client->fd, &packet, MSG_CMSG_CLOEXEC);

	if (got > 0 && CMSG_FIRSTHDR(&packet) && control.header.cmsg_type == SCM_RIGHTS)
		buf_add(&client->fds, CMSG_DATA(&control.header), sizeof(int));
	return got;
}

/* Returns whether anything has changed. */
static bool read_more(struct client *client)
{
	buf_drop_front(&client->in, client->consumed);
	client->consumed = 0;

	ssize_t got = receive_bytes(client);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (got > 0)
		buf_advance(&client->in, (size_t)got);
	else
		error_set(
			&client->lost, REASON_SERVICE_UNAVAILABLE,
			"The connection to the service was lost: it stopped or crashed. `sandboxvm "
			"runs list` shows what became of any run.");
	return true;
}

int client_receive(struct client *client, struct message *message, int timeout_ms,
                   struct error *err)
{
	int64_t deadline = timeout_ms > 0 ? clock_steady_ms() + timeout_ms : 0;

	json_decref(client->lent);
	client->lent = NULL;
	close_lent_fd(client);
	while (!client->lost.reason) {
		send_queued(client);
		if (take_buffered(client, message))
			return 1;
		if (client->lost.reason)
			break;

		struct pollfd waiting = client_pollfd(client);

		if (timeout_ms != 0 && poll(&waiting, 1, timeout_ms) <= 0)
			return 0;
		if (!read_more(client) && timeout_ms == 0)
			return 0;
		if (deadline) {
			int64_t left = deadline - clock_steady_ms();

			timeout_ms = left > 0 ? (int)left : 0;
		}
	}
	*err = client->lost;
	return -1;
}

struct pollfd client_pollfd(const struct client *client)
{
	if (!client)
		return (struct pollfd){.fd = -1};

	/* A writable socket also wakes the caller for a refusal that was made on this side. */
	bool has_unsent = client->out.len || client->refused.len;

	return (struct pollfd){.fd = client->fd, .events = has_unsent ? POLLIN | POLLOUT : POLLIN};
}

json_t *client_call(struct client *client, const char *method, json_t *params,
                    void (*each)(void *context, json_t *item), void *context, struct error *err)
{
	uint32_t call = client_send(client, method, params);
	struct message message;

	for (int got; (got = client_receive(client, &message, -1, err)) >= 0;) {
		if (!got || message.call != call)
			continue;
		if (message.type == MESSAGE_REPLY)
			return json_incref(message.json);
		if (message.type == MESSAGE_FAILURE) {
			error_from_json(err, message.json);
			break;
		}
		if (message.type == MESSAGE_ITEM && each)
			each(context, message.json);
	}
	return NULL;
}

pid_t client_service_pid(const struct client *client)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(client->fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 ? peer.pid : 0;
}

static bool wait_for(struct pollfd wanted, int64_t deadline)
{
	for (int64_t left; (left = deadline - clock_steady_ms()) > 0;)
		if (poll(&wanted, 1, (int)left) > 0)
			return true;
	return false;
}

bool client_stop_service(struct client *client, struct error *err)
{
	pid_t pid = client_service_pid(client);
	int process = (int)syscall(SYS_pidfd_open, pid, 0);
	json_t *reply = client_call(client, "stop", NULL, NULL, NULL, err);
	int64_t deadline = clock_steady_ms() + STOP_WAIT_MS;
	struct pollfd ending = {.fd = process, .events = POLLIN};
	bool ok = reply != NULL;

	/* Without a handle on the process, the hang-up will do: the store is released before it. */
	if (process < 0)
		ending = (struct pollfd){.fd = client->fd, .events = POLLRDHUP};
	if (ok && !wait_for(ending, deadline))
		ok = failure(err, REASON_FAILED,
		             "The service (process %d) is still stopping after %d s. Its log may "
		             "say why.",
		             (int)pid, STOP_WAIT_MS / 1000);
	json_decref(reply);
	if (process >= 0)
		close(process);
	return ok;
}
