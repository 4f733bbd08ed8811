/*
 * Reading, on a pending request's targets, the files that it depends on: the scripts that it runs,
 * or the file that it replaces. The first reading on a target is what the approver is shown, and a
 * later one that finds something else voids the request.
 */
#pragma once

#include "core/approvals/approvals.h"

/* In rising order. */
enum reading_scope {
	READ_WHAT_LACKS,
	READ_ALL_AGAIN,
	READ_BEFORE_JOINING, /* all again, for an order that is about to join the request */
};

/* One sort of thing to read. The findings of each have found, problems and texts. */
struct reader {
	const char *key; /* the findings of the requests that it reads for have this member */
	const char *subject;
	enum reading_scope repeats_from; /* below this, what has been read is left alone */
	/* Whether target is yet to tell of something. */
	bool (*lacks)(const json_t *findings, const char *target);
	struct order *(*order)(const struct approval *approval);
	/* For a job that is over: its target's member of found, or NULL. It may add to texts. */
	json_t *(*found)(const struct job *job, json_t *texts, struct error *why);
	/* A sentence on how that differs from before, to be freed; or NULL. */
	char *(*compare)(const json_t *findings, const char *target, const json_t *found);
	/* Optional: brings the request's record up to date with its findings. */
	void (*publish)(struct approval *approval, const json_t *findings);
};

/* Only the main thread touches it. */
struct readings;

/* It borrows readers, which NULL ends. */
struct readings *readings_new(struct approvals *approvals, const struct reader *const *readers);
/* Once no job is left. Those who still wait are called. */
void readings_free(struct readings *readings);

/* NULL unless the request is pending, and has something to read. */
const struct reader *readings_reader(const struct readings *readings,
                                     const struct approval *approval);
/* How many of its targets could not be asked. */
size_t readings_count_problems(const struct approval *approval);

/*
 * Does nothing if there is nothing to read, and starts no job yet. To read all again, a reading
 * that has begun is repeated, and those who wait for it go on waiting.
 */
void readings_start(struct readings *readings, const struct approval *approval,
                    enum reading_scope scope);
bool readings_are_under_way(const struct readings *readings, const char *request);
/* For one that is under way: calls done when it ends, or after patience_ms. */
void readings_wait(struct readings *readings, const char *request, int patience_ms,
                   void (*done)(void *context), void *context);

/* Reads all again for the user's pending requests that the order could join. Returns their ids. */
struct strlist readings_start_like(struct readings *readings, const char *user,
                                   const struct order *order, const struct strlist *targets);
/* cause may quote the VM. It does nothing to a request that is void already. */
void readings_void(struct readings *readings, const char *request, const char *cause);
