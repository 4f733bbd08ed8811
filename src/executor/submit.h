/* How runs come to be: a lineup of jobs is judged, saved in one commit, and only then released. */
#pragma once

#include "executor/job.h"

struct lineup {
	struct executor *executor;
	struct batch *batch;
	struct job **jobs;
	size_t len;
};

/* Takes over order. */
struct lineup lineup_new(struct executor *executor, const struct actor *actor, struct order *order);
struct job *lineup_add(struct lineup *lineup, const char *target);
/* Prepares the jobs that can start now and saves all, inside the caller's transaction if any. */
bool lineup_save(struct lineup *lineup, struct error *err);
/* One of these two ends every lineup: the first after a commit, the second otherwise. */
void lineup_release(struct lineup *lineup);
void lineup_discard(struct lineup *lineup);

/*
 * Takes an order through the gate for each target, and takes it over. recorded gets the saved runs,
 * and the request if there is one, before any news of them. Fails only if nothing was recorded.
 */
bool submit(struct executor *executor, const struct actor *actor, struct order *order,
            const struct strlist *targets,
            void (*recorded)(void *context, const struct lineup *lineup,
                             const struct approval *approval),
            void *context, struct error *err);
