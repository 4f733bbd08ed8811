/* A local file or terminal at the near end of a run. cli/watch.c drives it. */
#pragma once

#include <termios.h>

#include "cli/draft.h"
#include "client/client.h"

struct local_stream {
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

/* After any of these three, also if it fails, call local_close. A path of - is a standard stream.
 */
bool local_stream_open_source(struct local_stream *local, const char *path, struct error *err);
/* If path is a directory, the file in it is named like the end of remote_path. */
bool local_stream_open_sink(struct local_stream *local, const char *path, const char *remote_path,
                            struct error *err);
bool local_stream_open_terminal(struct local_stream *local, struct error *err);
/* Puts what a sink received in its place. */
bool local_stream_commit(struct local_stream *local, struct error *err);
void local_stream_close(struct local_stream *local);

void local_stream_allow(struct local_stream *local, size_t bytes);
/* The descriptor to wait on before local_send, or -1. */
int local_stream_source_fd(const struct local_stream *local, const struct client *client);
/* Sends what it can without waiting. */
void local_stream_send(struct local_stream *local, struct client *client, uint32_t call);
void local_stream_receive(struct local_stream *local, const char *data, size_t len);
/* Gives the terminal back, for messages. */
void local_stream_finish(struct local_stream *local);
