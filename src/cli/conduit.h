/* A local file or terminal at the near end of a run. cli/watch.c drives it. */
#pragma once

#include <termios.h>

#include "cli/draft.h"
#include "client/client.h"

struct conduit {
	const char *name; /* for messages */
	int in, out;      /* -1 where there is none */
	int64_t size;     /* of a file that is sent, else -1 */
	int64_t moved, started_ms;
	size_t room; /* how much more the service will take */
	bool started, in_ended;
	struct error error; /* has a reason once the run should be stopped */

	char *path;
	struct draft draft; /* out writes to it, unless path is a device or a pipe */

	bool is_terminal, is_raw;
	struct termios cooked;
	uint16_t rows, columns;
	enum {
		AT_LINE_START,
		AFTER_TILDE,
		WITHIN_LINE
	} typing;
};

/* After any of these three, also if it fails, call conduit_close. A path of - is a standard stream.
 */
bool conduit_open_source(struct conduit *conduit, const char *path, struct error *err);
/* If path is a directory, the file in it is named like the end of remote_path. */
bool conduit_open_sink(struct conduit *conduit, const char *path, const char *remote_path,
                       struct error *err);
bool conduit_open_terminal(struct conduit *conduit, struct error *err);
/* Puts what a sink received in its place. */
bool conduit_commit(struct conduit *conduit, struct error *err);
void conduit_close(struct conduit *conduit);

void conduit_allow(struct conduit *conduit, size_t bytes);
/* The descriptor to wait on before conduit_send, or -1. */
int conduit_source_fd(const struct conduit *conduit, const struct client *client);
/* Sends what it can without waiting. */
void conduit_send(struct conduit *conduit, struct client *client, uint32_t call);
void conduit_receive(struct conduit *conduit, const char *data, size_t len);
/* Gives the terminal back, for messages. */
void conduit_finish(struct conduit *conduit);
