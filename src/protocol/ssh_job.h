/*
 * One job, between the service and sandboxvm-ssh. After SSH_RUN the helper sends output as raw
 * data, SSH_CHECKED once a script that checks first has passed, SSH_STOPPING once the VM has begun
 * to stop the job, and SSH_ENDED last. The service may send SSH_CANCEL. For a terminal, what is
 * stored is its transcript, and each SSH_TIMED has one event of its recording. After
 * SSH_RECORD_FULL the helper sends the VM no more keys, and the service has to stop the job.
 *
 * A stream's input is fetched, so that the two are never both stuck in a long send: each
 * SSH_TAKE_INPUT is answered by one SSH_INPUT. After an NEWS_NOTHING the helper asks again only
 * when it has had SSH_INPUT_WAITS.
 */
#pragma once

#include "base/cut.h"
#include "base/stream.h"
#include "protocol/mask_spec.h"
#include "protocol/ssh_messages.h"
#include "protocol/ssh_result.h"
#include "protocol/terminal.h"

enum {
	/* For the VM to say that it is stopping a job, and then that it has. */
	STOP_ANSWER_MS = 3000,
	STOP_FINISH_MS = 15000,
	TERMINAL_OPEN_MS = 30000, /* comes before the time limit of a job with a pty_type */
	MAX_TRAILER_BYTES = 32 * 1024,
	SAMENESS_KEY_BYTES = 32,
	SAMENESS_TAG_BYTES = 16,
};

/* What to run: see permit_terms. The service lends the members, and the helper owns them. */
struct ssh_terms {
	char *script;
	enum dialect dialect;
	struct buf input;
	bool streamed;
	char *resize_script, *stop_script;
	int timeout_seconds;
	bool escalates;
	struct buf sudo_password; /* empty if sudo gets none */
	struct strlist tools;
	bool guarded, proves_guard;
	struct terminal_terms terminal;
	char *pty_type; /* with this, SSH_RUN comes with the client's socket */
};

/* What becomes of its output. The members are lent or owned as above. */
struct output_plan {
	size_t limits[STREAM_COUNT]; /* of what is stored */
	bool keeps_end_of_stdout;
	bool sends_further; /* what comes after the stored start, masked, as it comes */
	bool is_live;       /* someone wants all of it as it comes */
	bool masks_live;    /* and may see it only masked */
	bool has_margins;
	bool checks_first;
	char *trailer_mark;           /* optional */
	char *command, *path;         /* optional: what prints it, or the file that it is */
	struct buf sameness_key;      /* empty if there is no other run to compare with */
	struct mask_spec *site_masks; /* NULL in a message, if the helper has this revision */
	struct mask_spec *run_masks;  /* optional */
};

/* Appends SSH_RUN's data. Returns its fields, which are the masks, or NULL without any. */
json_t *ssh_job_write(const struct ssh_terms *terms, const struct output_plan *plan,
                      struct buf *data);
bool ssh_job_read(const struct message *message, struct ssh_terms *terms, struct output_plan *plan);
/* For what ssh_job_read gave. */
void ssh_job_clear(struct ssh_terms *terms, struct output_plan *plan);

enum input_news {
	NEWS_NOTHING,
	NEWS_DATA, /* as the message's data */
	NEWS_SIZE,
	NEWS_END,
};

struct ssh_input {
	enum input_news news;
	unsigned rows, columns;
};

json_t *ssh_input_write(const struct ssh_input *input);
struct ssh_input ssh_input_read(const json_t *fields);

/* Until the end, the record has had only the start of a stream. */
struct stream_summary {
	int64_t bytes;
	bool truncated;
	struct buf rest;   /* what a reader who has followed the start still lacks */
	struct cut cut;    /* if its length is 0, the record is the start and the rest */
	struct buf record; /* otherwise it is this */
	struct buf tag;    /* of the unmasked bytes, under the sameness key; or empty */
};

/* Zero-initialise it. */
struct output_summary {
	struct stream_summary streams[STREAM_COUNT];
	int64_t masked;
	struct buf trailer;
	bool lost; /* with the helper: only the bytes that were stored are known */
};

void output_summary_clear(struct output_summary *summary);

struct ssh_end {
	struct ssh_result result;
	struct output_summary summary;
	bool reusable; /* the connection can take another job */
};

/* Appends SSH_ENDED's data. */
void ssh_end_write(const struct ssh_end *end, struct buf *data);

/* What the service has heard of one job. It sets the first three, and zeroes the others. */
struct ssh_progress {
	const struct ssh_terms *terms;
	const struct output_plan *plan;
	bool cancelled;

	size_t stored[STREAM_COUNT];
	size_t timed_bytes;
	int64_t timed_to_ms;
	bool checked, stopping, is_full;
	bool ended;
	struct ssh_end end;
};

/* Takes in the helper's next message. False if it is malformed, out of turn or over a limit. */
bool ssh_progress_take(struct ssh_progress *progress, const struct message *message);
