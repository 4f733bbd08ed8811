/* A run as a model gets it: the record, output that fits, and what to do next. */
#pragma once

#include "mcp/schema.h"
#include "mcp/tracked_run.h"

extern const struct property run_properties[];

/* The follower must have heard of a run. */
json_t *run_result(const struct tracked_run *tracked);
/* The same shape, for a call that has no run to show. */
json_t *run_result_of_failure(const struct task *task, const struct error *err);

/* For a row of the table of tools. */
#define RETURNS_A_RUN .output = run_properties, .describe_failure = run_result_of_failure
