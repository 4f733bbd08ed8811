/* Installing a missing diagnostic tool, as a run of its own, before the command that needs it. */
#pragma once

#include "core/scheduler/job.h"

extern const struct run_kind install_kind;

/* The line's programs that could be installed. */
struct strlist install_candidates(const struct judgement *judgement);
/* For a job whose command never started. It is started again afterwards, or concluded. */
void install_for(struct job *job, const char *tool);
/* It keeps the tools that it has tried as the job's state. */
void install_free_state(void *state);
