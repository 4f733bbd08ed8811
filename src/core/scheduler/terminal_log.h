/* Saves a terminal's recording while its job runs, and stops a job that can't be recorded. */
#pragma once

#include "core/scheduler/job.h"

/* These two make job->terminal_log when it is first needed. */
void terminal_log_add_events(struct job *job, const char *events, size_t len);
/* For when the run's standard output has grown. */
void terminal_log_plan_save(struct job *job);
void terminal_log_close_as_full(struct job *job);
/* Saves what is new at once. It does nothing for a job without a log. */
void terminal_log_save(struct job *job);
/* The part from which the present screen can be drawn. */
int64_t terminal_log_screen_part(const struct job *job);
void terminal_log_free(struct terminal_log *log);
