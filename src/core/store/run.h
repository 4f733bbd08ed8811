/* The record of one attempt on one VM. All of its text is masked before it gets here. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/stream.h"
#include "base/strlist.h"
#include "protocol/target.h"

enum run_status {
	RUN_QUEUED,
	RUN_RUNNING,
	RUN_SUCCEEDED,
	RUN_FAILED,
	RUN_TIMEOUT,
	RUN_BLOCKED,
};

extern const char *const run_status_names[6];

/* Strings are owned, and NULL when absent. */
struct run {
	int64_t id;
	struct target target;
	char *vm, *host, *account, *fingerprint;
	int port; /* 0 when absent */

	char *kind;    /* command, read, put, probe or install */
	char *command; /* any bytes but NUL */
	char *cwd, *ticket;
	char *verdict, *why;
	bool destructive; /* it counts among changes, which a guarded run never does */
	bool guarded;
	bool follow;     /* a read that goes on until it is stopped */
	json_t *stopped; /* {action, target}: the attempt at which the guard ended it; or NULL */
	json_t *tunnel;  /* what it carried: see TUNNEL_TOTALS; or NULL */
	int timeout_seconds;
	int64_t input_bytes;
	char *input_sha256;
	char *stdout_sha256;  /* of a download, unless it would confirm a guess at a secret */
	char sent_sha256[65]; /* the same in any case, for whoever got the bytes; never stored */
	char *diff;           /* what a put changed */
	char *credential;     /* the names of those that it was given, with commas between */

	char *user, *on_behalf_of, *trigger, *chat, *justification;
	char *approval;
	struct strlist approved_by;
	bool repeat;   /* its approval was given for an earlier run, and still stood */
	char *runbook; /* the name of the one that it is a run of */
	bool break_glass;

	enum run_status status;
	enum reason reason;
	char *message;
	int exit_code; /* -1 unless the VM reported one */
	char *signal;
	bool may_be_running;
	bool never_started; /* it ended before anything was sent */
	struct buf output[STREAM_COUNT];
	int64_t output_bytes[STREAM_COUNT]; /* the true sizes */
	bool truncated[STREAM_COUNT];
	json_t *cuts[STREAM_COUNT]; /* {offset, length, tail}, as in base/cut.h; or NULL */
	int64_t fleet;              /* see fleet.h; 0 if its order had one target */
	/* In a fleet: the ids of its first run to end, and of the first that printed the same. */
	int64_t output_set, output_group;
	int64_t masked; /* secrets masked in command and output */
	bool redacted;
	int64_t duration_ms; /* -1 unless it started */
	int64_t created_at, started_at, finished_at;
};

/* Queued, and created now. */
struct run *run_new(void);
void run_free(struct run *run);
bool run_is_over(const struct run *run);
/* Whether it ended as a request, whatever has become of that. */
bool run_awaits_approval(const struct run *run);
/* For one that the service's end interrupted. */
void run_set_never_started(struct run *run);
/* Without output, stdout and stderr are left out. */
json_t *run_to_json(const struct run *run, bool with_output);
