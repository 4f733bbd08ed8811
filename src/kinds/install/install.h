/* Installing a missing diagnostic tool, as a run of its own, before the command that needs it. */
#pragma once

#include "core/scheduler/job.h"

/* The line's programs that could be installed. judgement may be NULL. */
struct strlist install_candidates(const struct judgement *judgement);
/* For a job whose command never started. It is started again afterwards, or concluded. */
void install_for(struct job *job, const char *tool);
