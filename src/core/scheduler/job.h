/* One run from its record to its result, and the batch of runs that one order makes. */
#pragma once

#include "core/scheduler/attempt.h"
#include "core/scheduler/backlog.h"
#include "core/scheduler/rollout.h"

struct batch {
	TAILQ_ENTRY(batch) link;
	TAILQ_HEAD(, job) waiting;
	size_t references, running;
	uint64_t last_start; /* for taking turns */
	int64_t changed_ms;  /* when one of its jobs last started, ended or was set aside */
	bool has_request;    /* for jobs that were set aside */
	bool asks_why;       /* its caller wants to give a reason before that request is made */
	bool awaits_why;     /* and has been asked for it */
	struct actor actor;
	struct account *account;
	struct order *order;
	char *failed_vm; /* the first failure, once stop_on_failure has seen one */
	struct rollout rollout;
	struct batch *checked; /* for checks: a reference to the batch that owns their order */
	size_t targets;
	char *input_sha256; /* or NULL without input */
	struct sameness sameness;
	struct store *store;
	bool keeps_request_text; /* in case the service stops before every run has started */
};

struct job {
	TAILQ_ENTRY(job) link, queue_link;
	struct scheduler *scheduler;
	struct batch *batch;
	struct run *run;
	char *approved_binding;         /* the route that was approved; NULL without an approval */
	char *tried_binding;            /* the route on which the guard tried it, or NULL */
	char *held_because;             /* while it is set aside: see aside.h */
	int64_t host_id, box_target_id; /* 0 where there is none */
	int64_t checked_run;            /* for a check: the run that it follows */

	bool parked; /* prepared, and waiting for its sandbox */
	bool listed, waiting, has_session;
	enum run_cap cap;
	bool is_long;    /* see shares.h */
	bool is_counted; /* against its cap */
	bool unrecorded; /* fetching a host key runs nothing */
	bool tapped;
	bool passed_check; /* see checks_first in permit.h */
	struct attempt *attempt;
	struct feed *feed;  /* a reference; a streamed job that starts without one is stopped */
	struct buf printed; /* standard output, for its kind's digest */
	struct backlog further[STREAM_COUNT]; /* of a follow, past its stored start */
	struct terminal_log *terminal_log;    /* or NULL */
	struct error *stop;                   /* why it was told to stop */

	void *state;          /* optional, and its kind's own */
	struct job *delegate; /* at work on this job's behalf, in its session */

	/* Optional. Called once the run is over and saved; result is NULL if nothing was tried. */
	void (*over)(struct job *job, const struct ssh_result *result);
	void (*checked)(struct job *job); /* optional: it has passed its check */
	/* Optional. Gets all the output, in place of any client, once the job is tapped. */
	void (*live)(struct job *job, enum stream stream, const char *data, size_t len);
	void *context;
};

/* Takes over order. The caller and each job hold a reference. */
struct batch *batch_new(struct scheduler *scheduler, const struct actor *actor,
                        struct order *order);
/* A reference to the batch that has the checks of this one's step. */
struct batch *batch_of_checks(struct scheduler *scheduler, struct batch *batch);
void batch_release(struct batch *batch);

/* With a queued run that is not saved yet. */
struct job *job_new(struct scheduler *scheduler, struct batch *batch, const char *target);
void job_free(struct job *job);
struct gate_question job_question(const struct job *job);
struct kind_state *job_kind_state(const struct job *job);
struct job *job_find(const struct scheduler *scheduler, int64_t run_id);
/* Whether the VM is its target, or a jump host that it is using. */
bool job_involves(const struct job *job, int64_t vm_id);

/* Whether its target is still what was asked for, approved or tried. */
bool job_has_same_target(const struct job *job, const struct gate_question *question);

/* Asks the gate, and on its permit makes the run read running; otherwise the run is over. */
bool job_prepare(struct job *job);
bool job_save(struct job *job, struct error *err);
/* Lets job_find find a saved job, and tells nobody. */
void job_list(struct job *job);
/* Makes a saved job known, and sends it on its way if it was prepared. */
void job_publish(struct job *job);
/* Tries again to send the jobs that wait for their sandboxes. */
void job_launch_parked(struct scheduler *scheduler);
/* Prepares, saves and publishes. If any of that fails the job is concluded. */
void job_dispatch(struct job *job);
/* Stops a job that waits at once, and a running one as soon as the VM has. */
void job_stop(struct job *job, const struct error *why);

/* A masked copy of a sentence that may quote the job's command. */
char *job_mask_cause(const struct job *job, const char *cause);
/* Marks the run as over, without saving it. */
void job_set_end(struct job *job, enum run_status status, const struct error *why);
/* Its attempt's hook. */
void job_take_output(void *argument, enum output_form form, enum stream stream, const char *data,
                     size_t len);
/* Until this, the record has had only the start of the stream. */
void job_complete_output(struct job *job, enum stream stream, const struct stream_summary *summary);
/* Passes on what its kind's digest wrote, and concludes it. */
void job_digested(struct job *job, const struct ssh_result *result);
/* Saves and announces a run that is over, and frees the job. */
void job_conclude(struct job *job, const struct ssh_result *result);

/* Whether to relay the whole output. */
void job_tap(struct job *job, bool tapped);
void job_pause(struct job *job, bool paused);
