/*
 * What travels between the service and a helper process: a type, a JSON object and raw bytes. Both
 * ends are on one machine and of one version, so numbers are in the machine's order.
 *
 *     type (4 bytes)  length of the JSON (4)  length of the bytes (4)  JSON  bytes
 */
#pragma once

#include "base/deadline.h"
#include "base/json.h"

/* A helper finds its socket here. */
enum {
	HELPER_FD = 3
};

/* The types that all helpers share. Each numbers its own from MESSAGE_FIRST_OWN. */
enum {
	MESSAGE_READY = 1, /* a helper's first, once it is confined: {version} */
	MESSAGE_FAILURE,   /* {reason, message} */
	MESSAGE_FORK,      /* with the socket for a new process */
	MESSAGE_FORKED,    /* {pid} */
	MESSAGE_FIRST_OWN,
};

struct message {
	unsigned type;
	json_t *fields; /* an object, or NULL */
	const char *data;
	size_t len;
};

enum message_status {
	MESSAGE_COMPLETE,
	MESSAGE_PARTIAL,
	MESSAGE_INVALID, /* malformed, or longer than the limit */
};

/*
 * Reads the first message in bytes, and sets *size to what it takes, or will. The caller releases
 * the fields of a complete one; its data points into bytes.
 */
enum message_status message_decode(const char *bytes, size_t len, size_t most,
                                   struct message *message, size_t *size);
void message_encode(struct buf *out, const struct message *message);

/* One thread may send while another receives. What it has read is wiped when dropped. */
struct message_socket {
	int fd;
	size_t most;    /* the longest message to accept */
	bool takes_fds; /* only a helper does */
	int passed_fd;
	struct buf in;
	size_t used; /* of in, by the messages that were handed out */
	json_t *fields;
	bool garbled; /* it received something that is no message */
};

/* Takes over fd. */
void message_socket_open(struct message_socket *socket, int fd, size_t most);
void message_socket_close(struct message_socket *socket);

/* After anything but WAIT_READY a part may have been sent, so the socket is of no more use. */
enum wait_result message_send(struct message_socket *socket, const struct message *message,
                              struct deadline deadline);
/* The same, and passes a copy of fd with it. */
enum wait_result message_send_fd(struct message_socket *socket, const struct message *message,
                                 int fd, struct deadline deadline);
/*
 * The message is valid until the next call. WAIT_LOST is the end of the stream, or garbage. After a
 * timeout or a cancel, it can be called again. With NO_WAIT it suits an event loop, which must call
 * it until it times out.
 */
enum wait_result message_receive(struct message_socket *socket, struct message *message,
                                 struct deadline deadline);
/* Wipes the messages that were received so far, and gives back the memory if nothing is left. */
void message_forget(struct message_socket *socket);
/* The descriptor that came with the last message, which the caller closes; or -1. */
int message_take_fd(struct message_socket *socket);
