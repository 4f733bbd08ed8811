/* What the SSH layer's result means for a run's record and for the VM's state. */
#pragma once

#include "core/scheduler/job.h"

/* Notes in the job's run what the attempt did. */
void outcome_record(struct job *job, const struct ssh_result *result,
                    const struct output_summary *output);
/* Then ends that run. It succeeds only on a proven exit status of 0. */
void outcome_end(struct job *job, const struct ssh_result *result);
/* Whether the guard stopped the attempt, or could not confine it. */
bool outcome_needs_approval(const struct ssh_result *result);
/* For such a result, once it is recorded: the cause, masked. The caller frees it. */
char *outcome_guard_cause(const struct job *job, const struct ssh_result *result);
void outcome_note_health(struct scheduler *scheduler, const struct permit_terms *terms,
                         const struct ssh_result *result);
/* Keeps in the VM's facts what a guarded job found out about its guard. */
void outcome_note_guard(struct scheduler *scheduler, const struct permit_terms *terms,
                        const struct ssh_result *result);
/* After outcome_end, which it may overrule. */
void outcome_take_trailer(struct job *job, const struct permit_terms *terms,
                          const struct buf *trailer);
