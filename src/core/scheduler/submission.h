/* The jobs of one order are judged, saved in one commit, and only then released. */
#pragma once

#include "core/scheduler/job.h"

struct submission {
	struct scheduler *scheduler;
	struct batch *batch;
	struct job **jobs;
	size_t len;
};

/* Takes over order. */
struct submission submission_new(struct scheduler *scheduler, const struct actor *actor,
                                 struct order *order);
struct job *submission_add(struct submission *submission, const char *target);
/* Prepares the jobs that can start now and saves all, inside the caller's transaction if any. */
bool submission_save(struct submission *submission, struct error *err);
/* One of these two ends every submission: the first after a commit, the second otherwise. */
void submission_release(struct submission *submission);
void submission_discard(struct submission *submission);
