#include "helpers/ssh/link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum {
	/* libssh2 reads until there is no more, so a fast sender would keep it from a deadline. */
	MAX_BYTES_PER_ROUND = 256 * 1024,
	MAX_GREETING_BYTES = 16 * 1024,
};

bool link_library_is_old(void)
{
	return !libssh2_version(0x010b00);
}

bool link_is_to_dropbear(const struct link *link)
{
	const char *banner = libssh2_session_banner_get(link->session);

	return banner && strstr(banner, "dropbear");
}

/*
 * Precedes each of a session's allocations. They are wiped, since passwords pass through them, and
 * listed, since libssh2 loses some in each key exchange.
 */
struct link_block {
	LIST_ENTRY(link_block) entry;
	size_t size;
	max_align_t data[];
};

void *link_allocate(struct link *link, size_t size)
{
	if (size >= SIZE_MAX / 2)
		return NULL;

	struct link_block *block = xmalloc(sizeof(*block) + size);

	block->size = size;
	LIST_INSERT_HEAD(&link->blocks, block, entry);
	return block->data;
}

static struct link_block *block_of(void *data)
{
	return (struct link_block *)((char *)data - offsetof(struct link_block, data));
}

static LIBSSH2_ALLOC_FUNC(allocate)
{
	return link_allocate(*abstract, count);
}

static LIBSSH2_FREE_FUNC(release)
{
	(void)abstract;
	if (!ptr)
		return;
	LIST_REMOVE(block_of(ptr), entry);
	free_wiped(block_of(ptr));
}

static LIBSSH2_REALLOC_FUNC(reallocate)
{
	void *moved = allocate(count, abstract);

	if (moved && ptr) {
		memcpy(moved, ptr, block_of(ptr)->size < count ? block_of(ptr)->size : count);
		release(ptr, abstract);
	}
	return moved;
}

/* These two return 0 when there is nothing yet, and -1 when there never will be. */
static ssize_t read_socket(struct line *line, void *buffer, size_t length)
{
	static const int on = 1;

	if (line->received - line->seen >= MAX_BYTES_PER_ROUND || line->is_drained)
		return 0;

	ssize_t got = recv(line->fd, buffer, length, 0);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (got <= 0)
		return -1;
	if (line->is_interactive) {
		line->is_drained = (size_t)got < length;
		return got;
	}
	/* sshd leaves Nagle's algorithm on, so a delayed acknowledgement would cost 40 ms. */
	if ((size_t)got < length)
		setsockopt(line->fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
	return got;
}

static ssize_t read_tunnel(struct link *link, void *buffer, size_t length)
{
	ssize_t got = libssh2_channel_read(link->tunnel, buffer, length);

	if (got > 0)
		return got;
	if ((got < 0 && got != LIBSSH2_ERROR_EAGAIN) || libssh2_channel_eof(link->tunnel))
		return -1;
	return link->outer->lost ? -1 : 0;
}

/* libssh2 withholds what it has queued once it sees an error, so a loss is only noted here. */
static LIBSSH2_RECV_FUNC(receive)
{
	struct link *link = *abstract;

	(void)socket, (void)flags;
	if (link->abandoned)
		return -ECONNRESET;

	ssize_t got;

	if (link->tunnel)
		got = read_tunnel(link, buffer, length);
	else
		got = read_socket(link->line, buffer, length);
	if (got <= 0) {
		link->lost |= got < 0;
		return -EAGAIN;
	}
	link->line->received += (size_t)got;
	link->owes_ack = true;
	link->heard_ms = clock_steady_ms();
	if (link->keeping_greeting && link->greeting.len < MAX_GREETING_BYTES)
		buf_add(&link->greeting, buffer, (size_t)got);
	return got;
}

static enum wait_result write_some(struct link *link, const char **data, size_t *length)
{
	struct line *line = link->line;
	ssize_t sent;

	if (link->tunnel)
		sent = libssh2_channel_write(link->tunnel, *data, *length);
	else
		sent = send(line->fd, *data, *length, MSG_NOSIGNAL);
	if (sent > 0) {
		*data += sent;
		*length -= (size_t)sent;
		return WAIT_READY;
	}
	if (link->tunnel && (sent == 0 || sent == LIBSSH2_ERROR_EAGAIN))
		return link_wait(link->outer, line->deadline);
	if (!link->tunnel && (errno == EAGAIN || errno == EINTR))
		return deadline_wait(line->deadline, line->fd, POLLOUT);
	return WAIT_LOST;
}

/* What can't be sent is dropped, and the link is lost: see receive. */
static LIBSSH2_SEND_FUNC(transmit)
{
	struct link *link = *abstract;
	const char *data = buffer;
	size_t left = length;
	uint64_t seen = link->line->seen;

	(void)socket, (void)flags;
	link->owes_ack = false;
	while (left && !link->lost && !link->abandoned)
		link->lost |= write_some(link, &data, &left) != WAIT_READY;
	/* Waiting for a tunnel must not hide what arrived from our caller's round. */
	link->line->seen = seen;
	return (ssize_t)length;
}

static LIBSSH2_DISCONNECT_FUNC(note_goodbye)
{
	struct link *link = *abstract;

	(void)session, (void)reason, (void)language, (void)language_len;
	if (message && message_len > 0)
		snprintf(link->goodbye, sizeof(link->goodbye), "%.*s",
		         (int)utf8_prefix(message, (size_t)message_len, sizeof(link->goodbye) - 1),
		         message);
	link->lost = true;
}

static void set_callback(struct link *link, int which, void (*callback)(void))
{
#if LIBSSH2_VERSION_NUM >= 0x010b01
	libssh2_session_callback_set2(link->session, which, callback);
#else
	libssh2_session_callback_set(link->session, which, (void *)callback);
#endif
}

static struct link *link_new(struct line *line)
{
	struct link *link = xcalloc(1, sizeof(*link));

	link->line = line;
	link->keeping_greeting = true;
	link->session = libssh2_session_init_ex(allocate, release, reallocate, link);
	libssh2_session_set_blocking(link->session, 0);
	set_callback(link, LIBSSH2_CALLBACK_RECV, (void (*)(void))receive);
	set_callback(link, LIBSSH2_CALLBACK_SEND, (void (*)(void))transmit);
	set_callback(link, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))note_goodbye);
	return link;
}

struct link *link_over_socket(int fd, struct deadline deadline)
{
	struct line *line = xmalloc(sizeof(*line));

	*line = (struct line){.fd = fd, .deadline = deadline};
	return link_new(line);
}

struct link *link_over_tunnel(struct link *outer, LIBSSH2_CHANNEL *tunnel)
{
	struct link *link = link_new(outer->line);

	link->outer = outer;
	link->tunnel = tunnel;
	return link;
}

void link_free(struct link *link)
{
	if (!link)
		return;

	struct deadline deadline = link->line->deadline;

	link->line->deadline = (struct deadline){.cancel_fd = -1};
	if (!link->keeping_greeting)
		libssh2_session_disconnect(link->session, "done");
	link->abandoned = true;
	libssh2_session_free(link->session);
	for (struct link_block *block = LIST_FIRST(&link->blocks), *next; block; block = next) {
		next = LIST_NEXT(block, entry);
		free_wiped(block);
	}
	/* If the jump host has yet to confirm this, its session frees the channel later. */
	if (link->tunnel)
		libssh2_channel_free(link->tunnel);
	link->line->deadline = deadline;
	if (!link->outer) {
		close(link->line->fd);
		free(link->line);
	}
	buf_free(&link->greeting);
	free(link);
}

void link_free_route(struct link *link)
{
	while (link) {
		struct link *outer = link->outer;

		link_free(link);
		link = outer;
	}
}

void link_begin(struct link *link, struct deadline deadline)
{
	link->line->deadline = deadline;
	link->line->seen = link->line->received;
}

bool link_progressed(const struct link *link)
{
	return link->line->received != link->line->seen;
}

enum wait_result link_wait(struct link *link, struct deadline deadline)
{
	struct line *line = link->line;
	bool progressed = link_progressed(link);

	line->seen = line->received;
	if (!progressed && !link->lost)
		return deadline_wait(deadline, line->fd, POLLIN);
	if (deadline_ended(deadline))
		return deadline_cancelled(deadline) ? WAIT_CANCELLED : WAIT_TIMED_OUT;
	return progressed ? WAIT_READY : WAIT_LOST;
}

bool link_retry(struct link *link)
{
	if (link->abandoned)
		return false;
	link->why = link_wait(link, link->line->deadline);
	link->abandoned = link->why != WAIT_READY;
	return true;
}

bool link_would_block(struct link *link)
{
	return libssh2_session_last_errno(link->session) == LIBSSH2_ERROR_EAGAIN;
}
