/*
 * One libssh2 session and what carries it: a socket, or a tunnel through another link.
 *
 * Receiving never blocks. Sending blocks until the line's deadline, because libssh2 can't start
 * one call while another's packet is half sent.
 */
#pragma once

#include <libssh2.h>
#include <sys/queue.h>

#include "base/buf.h"
#include "base/deadline.h"

/* The TCP connection that all the links of a route share. */
struct line {
	int fd;
	struct deadline deadline;
	uint64_t received; /* bytes, by any link */
	uint64_t seen;     /* of those, when the current round of calls began */
	/*
	 * It leads straight to a server that has a terminal open. Such a server sends each packet
	 * at once, so acknowledgements can wait. Its owner polls it, and resets is_drained.
	 */
	bool is_interactive;
	bool is_drained; /* reading would find nothing */
};

struct link {
	LIBSSH2_SESSION *session;
	LIST_HEAD(, link_block) blocks;
	struct line *line;
	struct link *outer; /* with tunnel, when there is a jump host */
	LIBSSH2_CHANNEL *tunnel;
	int64_t heard_ms;      /* when the last byte arrived */
	bool owes_ack;         /* the last packet was the server's */
	bool lost;             /* nothing more will arrive */
	bool abandoned;        /* libssh2 now gets errors, which make it release its state */
	enum wait_result why;  /* it was abandoned */
	bool keeping_greeting; /* the server's first bytes explain a failed handshake */
	struct buf greeting;
	char goodbye[200]; /* the server's reason for disconnecting */
	void *context;     /* for callbacks that libssh2 gives nothing but the session's */
};

/* The link owns fd. */
struct link *link_over_socket(int fd, struct deadline deadline);
/* The link owns tunnel, but not outer. */
struct link *link_over_tunnel(struct link *outer, LIBSSH2_CHANNEL *tunnel);
/* Never waits. */
void link_free(struct link *link);
/* Frees link and all those that carry it. */
void link_free_route(struct link *link);

/* Memory for libssh2 to free. */
void *link_allocate(struct link *link, size_t size);

/* Starts a round of libssh2 calls that doesn't follow a link_wait. */
void link_begin(struct link *link, struct deadline deadline);
/* Whether anything arrived in this round. One call may have queued what another looked for. */
bool link_progressed(const struct link *link);
/* After a round of calls that all gave EAGAIN: waits until another round may get further. */
enum wait_result link_wait(struct link *link, struct deadline deadline);
/* For `while (call() == LIBSSH2_ERROR_EAGAIN && link_retry(link))`. Giving up abandons link. */
bool link_retry(struct link *link);
/* Whether the last call that returned NULL only has to be repeated. */
bool link_would_block(struct link *link);

bool link_is_to_dropbear(const struct link *link);
/* Whether libssh2 is older than 1.11, and the words for what to do about it. */
bool link_library_is_old(void);
#define LIBRARY_REMEDY "run sandboxvmd with libssh2 1.11 or later"
