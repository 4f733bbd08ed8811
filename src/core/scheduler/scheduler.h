/* The runs that are not over, and the sessions that they hold. Only the main thread touches it. */
#pragma once

#include "base/stream.h"
#include "core/inventory/inventory.h"
#include "core/work/work.h"

/* News for the service. A listener may tap or pause a run, and must change nothing else here. */
struct run_listener {
	void (*run_changed)(void *context, const struct run *run);
	void (*run_output)(void *context, const struct run *run, enum output_form form,
	                   enum stream stream, const char *data, size_t len);
	void (*run_notice)(void *context, const struct run *run, const char *message);
	/* next is one of the change's runs that has not started. */
	void (*rollout_changed)(void *context, const struct run *next, json_t *progress);
	/* The run is set aside, and its request waits for aside_give_why. */
	void (*why_wanted)(void *context, const struct run *run, const char *cause);
	void *context;
};

struct submission;

/* Work on VMs and work in sandboxes each have sessions of their own. */
enum lane {
	LANE_VM,
	LANE_BOX,
	LANE_COUNT,
};

struct scheduler {
	/* Borrowed; set these before scheduler_start. */
	struct event_base *base;
	struct work *work;
	struct store *store;
	struct config *config;
	struct inventory *inventory;
	struct run_listener listener;
	/* Makes a request of jobs that were set aside, and ends their submission. */
	void (*hold)(void *context, struct submission *submission);
	void *hold_context;

	struct ssh_pool *pool;
	TAILQ_HEAD(, job) jobs;                /* every one that is not over */
	TAILQ_HEAD(, batch) batches;           /* those with queued jobs */
	TAILQ_HEAD(, job) holders[LANE_COUNT]; /* of a session each */
	TAILQ_HEAD(, job) capped;              /* see caps.h */
	TAILQ_HEAD(, job) aside;               /* see aside.h */
	size_t queued;
	uint64_t starts;
	struct event *pump, *aside_due, *rollout_due;
	struct patrol *patrol;
	LIST_HEAD(, unsaved_run) unsaved_runs;
	struct event *save_again;
	bool stopping;
};

void scheduler_start(struct scheduler *scheduler);
/* Interrupts every run and key check. They end while work_free waits; then call scheduler_clear. */
void scheduler_stop(struct scheduler *scheduler);
void scheduler_clear(struct scheduler *scheduler);
bool scheduler_is_idle(const struct scheduler *scheduler);
/* Applies the settings as they are now; switching tools off stops everything. */
void scheduler_apply_settings(struct scheduler *scheduler);
size_t scheduler_sessions(const struct scheduler *scheduler, enum lane lane);
/* Takes over a result that the store refused, and tries again until it is saved. */
void scheduler_save_later(struct scheduler *scheduler, struct run *run);
