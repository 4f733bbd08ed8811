/*
 * A job on a terminal from the server. It has a channel of its own, which carries nothing but keys
 * and output between its start and its end. The claimed channel runs the keeper: a job that does
 * nothing, and whose wrapper ends the terminal's session when it is stopped.
 */
#pragma once

#include "helpers/ssh/capture.h"
#include "helpers/ssh/run.h"

enum terminal_end {
	TERMINAL_OPEN,
	TERMINAL_REPORTED, /* on its channel */
	TERMINAL_TIMED_OUT,
	TERMINAL_CANCELLED,
	TERMINAL_FAILED, /* see error */
};

/* The caller sets the first four, and zeroes the others. */
struct terminal {
	struct runner *runner;
	const struct ssh_terms *terms;
	struct capture *capture;
	int client_fd; /* frames of input come in, and raw output goes out; -1 once it is gone */

	enum terminal_end end;
	struct error error;
	bool is_sent; /* the job and the keeper have left, so the keeper must be stopped */

	struct channel *channel;
	struct buf frames;     /* from the client, the last one perhaps in part */
	struct buf unsent;     /* to the client */
	struct buf unrecorded; /* an echo, until the person has had time to see it */
	bool has_started, was_warned, seems_frozen, has_shown;
	size_t unread_keys; /* bytes that may still be waiting in the server */
	int64_t ends_at_ms;
	int64_t chores_at_ms; /* when the record and the other channels are next seen to */
};

/* Opens the terminal within the deadline, and serves it until it has an end. */
void terminal_serve(struct terminal *terminal, struct deadline deadline);
/* After the keeper was stopped: how the job ended. stopped says that the VM confirmed the stop. */
void terminal_conclude(const struct terminal *terminal, bool stopped, struct ssh_result *result);
/* The connection can take no other job afterwards. */
void terminal_clear(struct terminal *terminal);
