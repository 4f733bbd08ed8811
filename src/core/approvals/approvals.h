/* The requests that are open: making them, and every way to close one without a decision. */
#pragma once

#include "core/approvals/submit.h"

bool approvals_load(struct executor *executor, struct error *err);
void approvals_clear(struct executor *executor);
/* From the store, after expiring what is due. The caller frees it. */
struct approval *approvals_get(struct executor *executor, const char *id, struct error *err);

/*
 * Holds every job of the submission that is not over, and saves them with one request: a new one,
 * or the same one that is pending already. After break-glass the job runs instead. The result is
 * the executor's.
 */
struct approval *approvals_request(struct submission *submission, const char *cause, bool *is_new,
                                   struct error *err);
/* Ties a job to the approval's target at index, so that it counts as approved. */
void approvals_authorise(const struct approval *approval, size_t index, struct job *job);

/* Marks approval as closed now, without saving it. */
void approvals_set_closed(struct approval *approval, enum approval_state state,
                          const char *message);
/* Takes over a newly saved version, and announces it. */
void approvals_adopt(struct executor *executor, struct approval *approval);
bool approvals_close(struct executor *executor, const char *id, enum approval_state state,
                     const char *message, struct error *err);
/* Returns the next moment at which one expires, or 0. */
int64_t approvals_expire(struct executor *executor, int64_t now_ms);
/* Moves the expiry of every pending request earlier. */
void approvals_hasten(struct executor *executor, int64_t by_ms);
/* Whether its VMs and its requester's rights are what they were. */
bool approvals_still_hold(struct executor *executor, const struct approval *approval,
                          struct error *why);
void approvals_void_outdated(struct executor *executor);

/* What became of a request that is no longer pending, as its requester should hear it. */
void approvals_explain_end(const struct approval *approval, struct error *err);
