/* A run's masked output, for a call that didn't start it and so must not slow it down. */
#pragma once

#include "core/scheduler/job.h"
#include "service/call.h"

struct onlooker {
	struct call *call;
	int64_t run_id;
	struct backlog unsent[STREAM_COUNT]; /* of a follow, while the call reads too slowly */
};

/* Sends what the run has printed so far. job is NULL if it is over. */
void onlooker_catch_up(struct onlooker *onlooker, const struct run *run, const struct job *job);
void onlooker_pass_on(struct onlooker *onlooker, const struct run *run, enum output_form form,
                      enum stream stream, const char *data, size_t len);
/* Sends what was held back. */
void onlooker_flush(struct onlooker *onlooker);
void onlooker_clear(struct onlooker *onlooker);
