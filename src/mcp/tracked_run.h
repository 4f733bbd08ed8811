/*
 * A run that we are listening to. The service stores only the ends of long output, so this
 * outlives the call that began it: a later vm_wait then still has all that fits a result.
 */
#pragma once

#include "client/run_follower.h"
#include "mcp/excerpt.h"
#include "mcp/task.h"

struct tracked_run {
	LIST_ENTRY(tracked_run) entry;
	struct server *server;
	struct run_follower follower;
	json_t *run_ids; /* each held run, and the one that their approval started */
	struct capture output[STREAM_COUNT];
	bool own; /* we started it, so its output comes whole */
	bool in_workspace;
	bool awaits_scripts; /* it is held, and its request is yet to read them */
	bool interrupted, delivered;
	bool has_new_comment; /* on its request, since the last answer */
};

/* Makes a request that starts one run, and answers the task with that. Takes over params. */
void tracked_run_start(struct task *task, const char *method, json_t *params);
/* Answers the task once the run is over, or with what there is when the task is due. */
void tracked_run_wait(struct task *task, int64_t run_id);

/* Stops our commands, but none that is held or was approved. Returns whether one may be left. */
bool tracked_runs_stop_running(struct server *server);
void tracked_runs_clear(struct server *server);
