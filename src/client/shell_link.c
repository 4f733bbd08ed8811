#include "client/shell_link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/frame.h"

enum {
	READ_BYTES = 64 * 1024,
	MOST_QUEUED_KEYS = 64 * 1024,
};

void shell_link_begin(struct shell_link *link, struct client *client, uint32_t call)
{
	*link = (struct shell_link){
		.client = client, .call = call, .fd = -1, .keys = SECRET_BUF, .frames = SECRET_BUF};
}

static void close_socket(struct shell_link *link)
{
	if (link->fd >= 0)
		close(link->fd);
	link->fd = -1;
}

void shell_link_clear(struct shell_link *link)
{
	close_socket(link);
	buf_free(&link->keys);
	buf_free(&link->frames);
	buf_free(&link->output);
}

static void send_through_call(struct shell_link *link)
{
	size_t len = link->keys.len < link->room ? link->keys.len : link->room;

	if (link->is_resized)
		client_resize(link->client, link->call, link->rows, link->columns);
	link->is_resized = false;
	if (len > MAX_KEYS_BYTES)
		len = MAX_KEYS_BYTES;
	if (!len)
		return;
	client_input(link->client, link->call, link->keys.data, len);
	buf_drop_front(&link->keys, len);
	link->room -= len;
}

static void make_frames(struct shell_link *link)
{
	size_t len = link->keys.len < MAX_KEYS_BYTES ? link->keys.len : MAX_KEYS_BYTES;

	if (link->is_resized)
		frame_add_size(&link->frames, link->call, link->rows, link->columns);
	link->is_resized = false;
	if (!len)
		return;
	frame_add_input(&link->frames, link->call, INPUT_DATA, link->keys.data, len);
	buf_drop_front(&link->keys, len);
}

static void send_through_socket(struct shell_link *link)
{
	if (!link->frames.len)
		make_frames(link);
	if (!link->frames.len)
		return;

	ssize_t sent =
		send(link->fd, link->frames.data, link->frames.len, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent >= 0)
		buf_drop_front(&link->frames, (size_t)sent);
	else if (errno != EAGAIN && errno != EINTR)
		buf_truncate(&link->frames, 0); /* The shell is over, and its result says why. */
}

static void send_queued(struct shell_link *link)
{
	if (!link->is_open)
		return;
	if (link->fd >= 0) {
		send_through_socket(link);
		return;
	}
	do
		send_through_call(link);
	while (link->keys.len && link->room);
}

void shell_link_take(struct shell_link *link, const struct message *message)
{
	if (message->type == MESSAGE_OUTPUT) {
		if (message->stream == STREAM_OUT)
			buf_add(&link->output, message->data, message->len);
	} else if (message_ends_call(message)) {
		link->room = 0;
	} else if (field_is(message->json, "event", "terminal")) {
		close_socket(link);
		link->fd = client_take_fd(link->client);
	} else if (field_is(message->json, "event", "input")) {
		link->room += (size_t)field_int(message->json, "bytes", 0);
		link->is_open = true;
		send_queued(link);
	}
}

void shell_link_keys(struct shell_link *link, const char *keys, size_t len)
{
	buf_add(&link->keys, keys, len);
	send_queued(link);
}

void shell_link_resize(struct shell_link *link, uint16_t rows, uint16_t columns)
{
	link->rows = rows;
	link->columns = columns;
	link->is_resized = true;
	send_queued(link);
}

bool shell_link_wants_keys(const struct shell_link *link)
{
	return link->is_open && link->keys.len < MOST_QUEUED_KEYS;
}

struct pollfd shell_link_pollfd(const struct shell_link *link)
{
	bool has_unsent = link->is_open && (link->frames.len || link->keys.len || link->is_resized);

	return (struct pollfd){.fd = link->fd, .events = has_unsent ? POLLIN | POLLOUT : POLLIN};
}

static void receive(struct shell_link *link, struct buf *output)
{
	char data[READ_BYTES];
	ssize_t got = recv(link->fd, data, sizeof(data), MSG_DONTWAIT);

	if (got > 0) {
		/* The first byte only says that the shell has started. */
		size_t skipped = link->is_open ? 0 : 1;

		buf_add(output, data + skipped, (size_t)got - skipped);
		link->is_open = true;
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		close_socket(link);
		link->is_resized = false;
	}
}

bool shell_link_exchange(struct shell_link *link, struct buf *output)
{
	size_t before = output->len;

	buf_add(output, buf_str(&link->output), link->output.len);
	buf_truncate(&link->output, 0);
	if (link->fd >= 0)
		receive(link, output);
	send_queued(link);
	return output->len > before;
}
