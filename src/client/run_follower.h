/*
 * Reads the messages of a call that starts or follows runs. It keeps how they stand, and says what
 * each message means. What to show, and when to stop waiting, is up to the front end.
 */
#pragma once

#include "client/client.h"

/* Zero-initialise it. */
struct run_follower {
	bool active; /* its call has not ended */
	bool held;   /* some of its runs are, by a request that is still open */
	size_t targets, results;
	int64_t output_bytes;
	int64_t run_id;    /* the latest that was heard of, or 0 */
	int64_t began_at;  /* when the earliest was created */
	json_t *run;       /* its summary or result; NULL before the first */
	json_t *approval;  /* the latest to change, or one that is still open; or NULL */
	json_t *requests;  /* each as it stood last, by id. A fleet's stops can make two. */
	json_t *open_runs; /* the status of each that has no result yet, by VM */
	json_t *rollout;   /* how far a rolling or paused change is; NULL before the first word */
	struct error failure; /* has a reason if the call failed, or the service was lost */
};

enum run_event_type {
	RUN_EVENT_NONE,
	RUN_EVENT_TARGETS,
	RUN_EVENT_STATUS,  /* run was queued, held or started */
	RUN_EVENT_REQUEST, /* request was made or has changed */
	RUN_EVENT_NOTICE,  /* text, about vm */
	RUN_EVENT_ASK_WHY, /* the guard has stopped run_id, as text says: see runs.justify */
	RUN_EVENT_INPUT,   /* len more bytes may be sent */
	RUN_EVENT_OUTPUT,  /* len bytes of text, on stream */
	RUN_EVENT_RESULT,  /* run is the last word on its target */
	RUN_EVENT_CHECK,   /* run checked a target of a rolling change, and is over */
	RUN_EVENT_ROLLOUT, /* the follower's rollout has changed */
	RUN_EVENT_DONE,
	RUN_EVENT_FAILED,
};

/* Borrows from its message. */
struct run_event {
	enum run_event_type type;
	json_t *run, *request;
	const char *vm, *text;
	size_t len;
	int64_t run_id;
	enum stream stream;
	bool newly_held;        /* this is the first word of a pending request */
	bool restarts;          /* run takes over from a try that had printed something */
	size_t known_decisions; /* how many of the request's came with earlier events */
	size_t known_comments;
};

enum run_output {
	RUN_OUTPUT_NONE,
	RUN_OUTPUT_LIVE,   /* as events */
	RUN_OUTPUT_STORED, /* in each result */
};

/* Call it before sending params, to which it adds how output is to come. */
void run_follower_begin(struct run_follower *follower, json_t *params, enum run_output output);
/*
 * Begins to follow a run that exists, through its approval if it is held, with live output. Returns
 * the parameters for RUN_FOLLOW_METHOD.
 */
json_t *run_follower_join(struct run_follower *follower, int64_t run_id);
#define RUN_FOLLOW_METHOD "runs.follow"

struct run_event run_follower_take(struct run_follower *follower, const struct message *message);
/* For a connection that ended without a message. */
void run_follower_lose(struct run_follower *follower, const struct error *why);
/* Whether joining run_id would take up a wait that was cut off. */
bool run_follower_can_resume(const struct run_follower *follower);
/* Counts the open runs with this status, and lists their VMs if names is not NULL. */
size_t run_follower_count(const struct run_follower *follower, const char *status,
                          struct buf *names);
void run_follower_clear(struct run_follower *follower);
