/* What the SSH layer's result means for a run's record and for the VM's state. */
#pragma once

#include "core/scheduler/job.h"

/* Ends the job's run. It succeeds only on a proven exit status of 0. */
void outcome_record(struct job *job, const struct ssh_result *result,
                    const struct output_summary *output);
void outcome_note_health(struct scheduler *scheduler, const struct permit_terms *terms,
                         const struct ssh_result *result);
