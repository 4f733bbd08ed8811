/*
 * A run that we are listening to. The service stores only the ends of long output, so a trail
 * outlives the call that began it: a later vm_wait then still has all that fits a result.
 */
#pragma once

#include "mcp/excerpt.h"
#include "mcp/task.h"

struct trail {
	LIST_ENTRY(trail) entry;
	struct server *server;
	struct exchange *exchange; /* NULL once there is no more to hear */
	json_t *run_ids;           /* each held run, and the one that their approval started */
	json_t *run;               /* the latest summary; NULL before the first */
	json_t *approval;
	struct capture output[STREAM_COUNT];
	struct error failure; /* why we lost sight of it */
	bool own;             /* we started it, so its output comes whole */
	bool in_workspace;
	bool over, interrupted, delivered;
};

/* Makes a request that starts one run, and answers the task with that. Takes over params. */
void trail_start(struct task *task, const char *method, json_t *params);
/* Answers the task once the run is over, or with what there is when the task is due. */
void trail_follow(struct task *task, int64_t run_id);
bool trail_is_held(const struct trail *trail);

/* Stops our commands, but none that is held or was approved. Returns whether one may be left. */
bool trails_stop_running(struct server *server);
void trails_clear(struct server *server);
