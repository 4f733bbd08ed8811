/* What people do about a request. */
#pragma once

#include "core/approvals/approvals.h"

enum decision {
	DECISION_APPROVE,
	DECISION_DENY,
	DECISION_REVIEW,
	DECISION_WITHDRAW,
};

/* The account that asked, or the person for whom it did. */
bool decision_is_requester(const struct rights *rights, const struct approval *approval);
/* The permissions that rights hold on every one of the request's targets. */
unsigned decision_permissions(const struct inventory *inventory, const struct rights *rights,
                              const struct approval *approval);
/* Whether they are an approver for it. On their own request, that takes allow_self_approval. */
bool decision_is_theirs(const struct approvals *approvals, const struct rights *rights,
                        const struct approval *approval);
bool decision_is_allowed(struct approvals *approvals, const struct rights *rights,
                         const struct approval *approval, enum decision decision,
                         struct error *err);
/* Whether they could approve it now, or review it if that is what it needs. */
bool decision_is_awaited(struct approvals *approvals, const struct rights *rights,
                         const struct approval *approval);
/* The request as JSON, with that as can_decide. */
json_t *decision_describe(struct approvals *approvals, const struct rights *rights,
                          const struct approval *approval);
/*
 * Records the decision, and with the last approval needed starts the runs, all in one commit.
 * Returns the request as JSON. note may be NULL. So may judged: it points to the request's order as
 * the judge has seen it, which becomes NULL if it is taken. for_seconds is 0, or has passed
 * standing_check_time.
 */
json_t *decision_make(struct approvals *approvals, const struct actor *actor, const char *id,
                      enum decision decision, const char *note, int64_t for_seconds,
                      struct order **judged, struct error *err);
