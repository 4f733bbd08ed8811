/*
 * The near end of a shell: sends keys and sizes, and gets what the terminal is to show. Nothing
 * here waits. Send SHELL_METHOD, follow the call with a run_follower, and give each of the call's
 * messages to shell_link_take as well. In the loop, poll shell_link_pollfd and call
 * shell_link_exchange.
 *
 * A VM's shell has a socket of its own, which leads straight to the SSH helper. A sandbox's goes
 * through the call.
 */
#pragma once

#include "client/client.h"

#define SHELL_METHOD "shell"

struct shell_link {
	bool is_open; /* the shell has started, and stays true after its end */

	struct client *client;
	uint32_t call;
	int fd;      /* the shell's own socket, or -1 */
	size_t room; /* without one: how much more the call takes */
	struct buf keys, frames, output;
	uint16_t rows, columns;
	bool is_resized;
};

void shell_link_begin(struct shell_link *link, struct client *client, uint32_t call);
/* It doesn't end the shell: client_abort does. */
void shell_link_clear(struct shell_link *link);
void shell_link_take(struct shell_link *link, const struct message *message);

/* These two send at once if they can, and otherwise queue. */
void shell_link_keys(struct shell_link *link, const char *keys, size_t len);
void shell_link_resize(struct shell_link *link, uint16_t rows, uint16_t columns);
/* False while so much is queued that no more keys should be read. */
bool shell_link_wants_keys(const struct shell_link *link);

/* Its descriptor is -1 when there is nothing to wait for but the call. */
struct pollfd shell_link_pollfd(const struct shell_link *link);
/*
 * Sends what is queued, and appends up to 64 KiB or so of output. Returns whether there was any.
 * Call it after shell_link_take too, and at the run's result until it is false: the last output may
 * still be on its way then.
 */
bool shell_link_exchange(struct shell_link *link, struct buf *output);
