/* The requests that are open: making them, and every way to close one without a decision. */
#pragma once

#include "core/inventory/accounts.h"
#include "core/scheduler/submission.h"
#include "core/work/wall_timer.h"

/* News for the service. */
struct approval_listener {
	void (*changed)(void *context, const struct approval *approval, bool is_new);
	/* Comes before changed. The comment is its last. */
	void (*commented)(void *context, const struct approval *approval);
	void *context;
};

/* Only the main thread touches it. */
struct approvals {
	/* Borrowed; set these before approvals_load. */
	struct store *store;
	struct config *config;
	struct inventory *inventory;
	struct scheduler *scheduler;
	struct approval_listener listener;

	struct approval **open; /* pending or needing review, oldest first */
	size_t open_count;
	struct wall_timer expiry;

	struct approval **kept; /* see standing.h; oldest first */
	size_t kept_count;
	struct wall_timer standing_expiry;
};

/* Expires what fell due while the service was stopped. */
bool approvals_load(struct approvals *approvals, struct event_base *base, struct error *err);
/* Also after a failed load. */
void approvals_clear(struct approvals *approvals);
/* Whether none is pending. */
bool approvals_are_idle(const struct approvals *approvals);
/* From the store, after expiring what is due. The caller frees it. */
struct approval *approvals_get(struct approvals *approvals, const char *id, struct error *err);
/* The row of the request's kind; NULL if its record names none. */
const struct run_kind *approvals_kind(const struct approvals *approvals,
                                      const struct approval *approval);
/* What was asked for, from a request that still has its exact text. The caller frees it. */
struct order *approvals_order(const struct approvals *approvals, const struct approval *approval);

/*
 * Holds every job of the submission that is not over, and saves them with one request: a new one,
 * or the same one that is pending already. After break-glass the job runs instead. The result is
 * borrowed.
 */
struct approval *approvals_request(struct approvals *approvals, struct submission *submission,
                                   const char *cause, bool *is_new, struct error *err);
/* Ties a job to the approval's target at index, so that it counts as approved. */
void approvals_authorise(const struct approval *approval, size_t index, struct job *job);

/* Marks approval as closed now, without saving it. */
void approvals_set_closed(const struct approvals *approvals, struct approval *approval,
                          enum approval_state state, const char *message);
/* Takes over a newly saved version, and announces it. */
void approvals_adopt(struct approvals *approvals, struct approval *approval);
bool approvals_close(struct approvals *approvals, const char *id, enum approval_state state,
                     const char *message, struct error *err);
/* Whether its VMs and its requester's rights are what they were. */
bool approvals_still_hold(struct approvals *approvals, const struct approval *approval,
                          enum membership membership, struct error *why);
void approvals_void_outdated(struct approvals *approvals);

/* What became of a request that is no longer pending, as its requester should hear it. */
void approvals_explain_end(const struct approvals *approvals, const struct approval *approval,
                           struct error *err);
/* The same, for one of its runs that did start, under the guard. */
void approvals_explain_end_of_try(const struct approvals *approvals,
                                  const struct approval *approval, struct error *err);
