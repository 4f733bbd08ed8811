/*
 * Jobs that need approval while the rest of their batch goes on under the guard. Each is set aside,
 * without a session, so that one request can name all of them: its targets never change.
 */
#pragma once

#include "core/scheduler/job.h"

/* For a job whose attempt has ended. Takes over cause, which is masked. */
void aside_enter(struct job *job, char *cause);
/* For a job that has not started. Takes over cause too. */
void aside_enter_untried(struct job *job, char *cause);
/* Lets the request of the job's batch be made, with this masked reason, or NULL for none. */
void aside_give_why(struct job *job, const char *why);
/* Hands the scheduler's hold the jobs of one batch whose others have ended, or are slow to. */
void aside_pump(struct scheduler *scheduler);
