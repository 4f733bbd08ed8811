/* One SSH channel with the wrapper at its other end. Nothing here waits. */
#pragma once

#include "base/stream.h"
#include "helpers/ssh/framing.h"
#include "helpers/ssh/link.h"
#include "helpers/ssh/wrapper.h"
#include "protocol/ssh_job.h"

enum channel_state {
	CHANNEL_OPENING,
	CHANNEL_REQUESTING, /* that the bootstrap be run */
	CHANNEL_STARTING,   /* the login shell is at its start-up files */
	CHANNEL_WAITING,    /* for a job */
	CHANNEL_RUNNING,
	CHANNEL_ENDED,   /* with or without a report */
	CHANNEL_CLOSED,  /* on the server too */
	CHANNEL_REFUSED, /* the server would not open it */
};

/* How far its shell is from holding the guard. */
enum delivery_stage {
	DELIVERY_NONE,
	DELIVERY_ASKING, /* which machine it is on */
	DELIVERY_SENDING,
	DELIVERY_DONE,
};

struct channel_output {
	void (*write)(void *context, enum stream stream, const char *data, size_t len);
	void *context;
};

struct channel {
	struct link *link;
	LIBSSH2_CHANNEL *raw;
	enum channel_state state;
	enum dialect dialect;
	bool is_terminal;               /* it runs terminal.sh in place of the wrapper */
	const struct ssh_terms *pty_of; /* until the server has given these their terminal */
	char mark[MARK_LEN + 1];
	struct buf outbox;
	size_t outbox_sent;
	bool feeds_start_up; /* send blank lines at once, for start-up files that read input */
	int64_t first_job_ms, job_ms; /* when they were sent */
	bool forked;                  /* its job may leave it fit for another */
	bool awaits_answer;
	char *answer; /* to a step of the delivery, until that is taken in */
	enum delivery_stage delivery;
	bool stop_wanted, stop_sent, stop_begun;
	bool close_sent;
	struct {
		struct framing framing;
		int starts_due; /* what comes before the wrapper's last start is not the job's */
		bool ended;
	} streams[STREAM_COUNT];
	struct buf noise; /* the end of what was printed before the wrapper started */
	char *report;     /* the wrapper's last words */
	struct channel_output output;
};

/* A link can have only one channel in CHANNEL_OPENING. */
struct channel *channel_new(struct link *link, enum dialect dialect);
/* It borrows terms. Its shell answers with its id as soon as it waits. */
struct channel *channel_new_terminal(struct link *link, const struct ssh_terms *terms);
/* Both do what they can just now: the first in CHANNEL_OPENING, the second in later states. */
void channel_open(struct channel *channel);
void channel_advance(struct channel *channel);
/* Only the sending half of that. */
void channel_transmit(struct channel *channel);
void channel_feed_start_up(struct channel *channel);
/* Sends a packet that changes nothing. */
void channel_acknowledge(struct channel *channel);
/* Clears awaits_answer when the waiting shell answers. */
void channel_ping(struct channel *channel);
/* The waiting shell answers with its id, a space and its SUDO_ASKPASS. */
void channel_ask_id(struct channel *channel);
/* A running keeper answers "read" if its terminal has no keys waiting, and otherwise "unread". */
void channel_ask_about_keys(struct channel *keeper);
/* Comes before a job, and replaces the waiting shell if the job needs another. */
void channel_suit(struct channel *channel, const struct ssh_terms *terms);
/* From here on the job may have left. With may_reuse, the shell may serve later jobs too. */
void channel_send_job(struct channel *channel, const struct ssh_terms *terms, bool may_reuse,
                      struct channel_output output);
/* Sends the keeper to one waiting shell, and the job to the terminal's. */
void channel_send_terminal_job(struct channel *keeper, struct channel *terminal,
                               const struct terminal_job *job, struct channel_output output);
/* After its job: makes the channel wait for another if it can, and otherwise ends it. */
void channel_finish_job(struct channel *channel);
/* Asks the wrapper to end the job's processes. */
void channel_stop_job(struct channel *channel);
/* Makes libssh2 handle what has arrived for the link, even after the channel ended. */
void channel_serve_link(struct channel *channel);
/* For one that is closed or refused. */
void channel_free(struct channel *channel);
/* For a link that is about to be freed. */
void channel_forget(struct channel *channel);
