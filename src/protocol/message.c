#include "protocol/message.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	LEAST_READ = 16 * 1024
};

struct header {
	uint32_t type, fields_len, data_len;
};

union control {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(sizeof(int))];
};

enum message_status message_decode(const char *bytes, size_t len, size_t most,
                                   struct message *message, size_t *size)
{
	struct header header;

	*message = (struct message){0};
	*size = sizeof(header);
	if (len < sizeof(header))
		return MESSAGE_PARTIAL;
	memcpy(&header, bytes, sizeof(header));
	if (header.fields_len > most || header.data_len > most - header.fields_len)
		return MESSAGE_INVALID;
	*size += (size_t)header.fields_len + header.data_len;
	if (len < *size)
		return MESSAGE_PARTIAL;

	const char *text = bytes + sizeof(header);
	json_t *fields = NULL;

	if (header.fields_len) {
		fields = json_loadb(text, header.fields_len, JSON_REJECT_DUPLICATES, NULL);
		if (!json_is_object(fields)) {
			json_decref(fields);
			return MESSAGE_INVALID;
		}
	}
	*message = (struct message){header.type, fields, text + header.fields_len, header.data_len};
	return MESSAGE_COMPLETE;
}

/* All that goes before the message's data. */
static void encode_head(struct buf *out, const struct message *message)
{
	struct header header = {message->type, 0, (uint32_t)message->len};
	size_t start = out->len;

	buf_add(out, &header, sizeof(header));
	if (message->fields)
		json_append(out, message->fields);
	header.fields_len = (uint32_t)(out->len - start - sizeof(header));
	memcpy(out->data + start, &header, sizeof(header));
}

void message_encode(struct buf *out, const struct message *message)
{
	encode_head(out, message);
	buf_add(out, message->data, message->len);
}

void message_socket_open(struct message_socket *socket, int fd, size_t most)
{
	*socket =
		(struct message_socket){.fd = fd, .most = most, .passed_fd = -1, .in = SECRET_BUF};
}

void message_socket_close(struct message_socket *socket)
{
	if (socket->fd >= 0)
		close(socket->fd);
	if (socket->passed_fd >= 0)
		close(socket->passed_fd);
	buf_free(&socket->in);
	json_decref(socket->fields);
	message_socket_open(socket, -1, 0);
}

static void skip_sent(struct iovec *part, size_t *sent)
{
	size_t len = *sent < part->iov_len ? *sent : part->iov_len;

	if (!len)
		return;
	part->iov_base = (char *)part->iov_base + len;
	part->iov_len -= len;
	*sent -= len;
}

static void attach_fd(struct msghdr *packet, union control *control, int fd)
{
	packet->msg_control = control;
	packet->msg_controllen = sizeof(*control);
	control->aligned.cmsg_level = SOL_SOCKET;
	control->aligned.cmsg_type = SCM_RIGHTS;
	control->aligned.cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(&control->aligned), &fd, sizeof(fd));
}

enum wait_result message_send_fd(struct message_socket *socket, const struct message *message,
                                 int fd, struct deadline deadline)
{
	struct buf head = SECRET_BUF;

	encode_head(&head, message);

	struct iovec parts[] = {{head.data, head.len}, {(char *)message->data, message->len}};
	struct msghdr packet = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};
	union control control = {.bytes = {0}};
	enum wait_result result = WAIT_READY;

	if (fd >= 0)
		attach_fd(&packet, &control, fd);
	while (result == WAIT_READY && parts[0].iov_len + parts[1].iov_len) {
		ssize_t count = sendmsg(socket->fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (count < 0) {
			result = WAIT_LOST;
			if (errno == EAGAIN)
				result = deadline_wait(deadline, socket->fd, POLLOUT);
			continue;
		}

		size_t sent = (size_t)count;

		skip_sent(&parts[0], &sent);
		skip_sent(&parts[1], &sent);
		packet.msg_control = NULL;
		packet.msg_controllen = 0;
	}
	buf_free(&head);
	return result;
}

enum wait_result message_send(struct message_socket *socket, const struct message *message,
                              struct deadline deadline)
{
	return message_send_fd(socket, message, -1, deadline);
}

/* Without room for it, the kernel closes a descriptor that was passed. */
static ssize_t read_some(struct message_socket *socket, size_t len)
{
	struct iovec room = {buf_reserve(&socket->in, len), len};
	struct msghdr packet = {.msg_iov = &room, .msg_iovlen = 1};
	union control control;

	if (socket->takes_fds) {
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_LEN(sizeof(int));
	}

	ssize_t got = recvmsg(socket->fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (got <= 0)
		return got;
	buf_advance(&socket->in, (size_t)got);
	if (CMSG_FIRSTHDR(&packet) && control.aligned.cmsg_type == SCM_RIGHTS) {
		if (socket->passed_fd >= 0)
			close(socket->passed_fd);
		memcpy(&socket->passed_fd, CMSG_DATA(&control.aligned), sizeof(int));
	}
	return got;
}

static void drop_used(struct message_socket *socket)
{
	if (socket->used)
		buf_drop_front(&socket->in, socket->used);
	socket->used = 0;
}

/* Reads towards a message of that size. */
static enum wait_result read_more(struct message_socket *socket, size_t size,
                                  struct deadline deadline)
{
	drop_used(socket);
	if (deadline.at_ms) {
		enum wait_result result = deadline_wait(deadline, socket->fd, POLLIN);

		if (result != WAIT_READY)
			return result;
	}

	size_t missing = size - socket->in.len;
	ssize_t got = read_some(socket, missing > LEAST_READ ? missing : LEAST_READ);

	if (got > 0)
		return WAIT_READY;
	if (got == 0 || errno != EAGAIN)
		return WAIT_LOST;
	return deadline.at_ms ? WAIT_READY : WAIT_TIMED_OUT;
}

enum wait_result message_receive(struct message_socket *socket, struct message *message,
                                 struct deadline deadline)
{
	json_decref(socket->fields);
	socket->fields = NULL;
	for (;;) {
		size_t size;
		enum message_status status =
			message_decode(buf_str(&socket->in) + socket->used,
		                       socket->in.len - socket->used, socket->most, message, &size);

		if (status == MESSAGE_INVALID) {
			socket->garbled = true;
			return WAIT_LOST;
		}
		if (status == MESSAGE_COMPLETE) {
			socket->used += size;
			socket->fields = message->fields;
			return WAIT_READY;
		}

		enum wait_result result = read_more(socket, size, deadline);

		if (result != WAIT_READY)
			return result;
	}
}

void message_forget(struct message_socket *socket)
{
	json_decref(socket->fields);
	socket->fields = NULL;
	drop_used(socket);
	if (!socket->in.len)
		buf_free(&socket->in);
}

int message_take_fd(struct message_socket *socket)
{
	int fd = socket->passed_fd;

	socket->passed_fd = -1;
	return fd;
}
