/* Which requests can be asked for again in one step, by whom, and for which targets. */
#pragma once

#include "core/approvals/approvals.h"

/* Whether a request that has just closed must keep its exact text for that. */
bool retry_needs_text(const struct approvals *approvals, const struct approval *approval);
/* Adds the targets on which nothing ran: all if it expired or no longer stands, or those that never
 * started. */
bool retry_targets(struct approvals *approvals, const struct approval *approval,
                   struct strlist *targets, struct error *err);
bool retry_is_allowed(const struct rights *rights, const struct approval *approval,
                      struct error *err);
/* Call it once the new request or its runs are on record. */
void retry_note_made(struct approvals *approvals, const struct approval *approval);
