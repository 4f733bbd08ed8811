/* A local file at the near end of a run. cli/watch.c drives it. */
#pragma once

#include "cli/draft.h"
#include "client/client.h"

struct local_stream {
	const char *name;         /* for messages */
	int in, out;              /* -1 where there is none */
	int64_t size;             /* of a file that is sent, else -1 */
	struct timespec modified; /* when that was opened; 0 for a private copy */
	int64_t moved, started_ms;
	size_t room; /* how much more the service will take */
	bool in_ended;
	struct error error; /* has a reason once the run should be stopped */

	char *path;
	struct draft draft; /* out writes to it, unless path is a device or a pipe */
};

/* After either of these, also if it fails, call local_close. A path of - is a standard stream.
 */
bool local_stream_open_source(struct local_stream *local, const char *path, struct error *err);
/* If path is a directory, the file in it is named like the end of remote_path. */
bool local_stream_open_sink(struct local_stream *local, const char *path, const char *remote_path,
                            struct error *err);
/* Puts what a sink received in its place. */
bool local_stream_commit(struct local_stream *local, struct error *err);
void local_stream_close(struct local_stream *local);

void local_stream_allow(struct local_stream *local, size_t bytes);
/* The descriptor to wait on before local_send, or -1. */
int local_stream_source_fd(const struct local_stream *local, const struct client *client);
/* Sends what it can without waiting. */
void local_stream_send(struct local_stream *local, struct client *client, uint32_t call);
void local_stream_receive(struct local_stream *local, const char *data, size_t len);
