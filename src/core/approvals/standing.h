/*
 * Approvals that outlast their runs: those that may be repeated for a while, and runbooks. Each is
 * its request's own record, which gets one more version when it ends. None ever starts again.
 */
#pragma once

#include "core/approvals/approvals.h"

bool standing_load(struct approvals *approvals, struct event_base *base, struct error *err);
void standing_clear(struct approvals *approvals);

/* Whether an approver may let this request be repeated for so long. */
bool standing_check_time(const struct approvals *approvals, const struct approval *approval,
                         int64_t seconds, struct error *err);
/*
 * Within the transaction of the last approval needed. It makes approval stand if that is a
 * runbook's, or if all its approvers gave a time.
 */
bool standing_begin(struct approvals *approvals, struct approval *approval,
                    const struct strlist *approvers, struct error *err);
/* Takes over a newly saved version of a closed request, and frees it unless it is to be kept. */
void standing_adopt(struct approvals *approvals, struct approval *approval);

/* Borrowed, and NULL unless approval_is_kept. */
struct approval *standing_find(const struct approvals *approvals, const char *id);
struct approval *standing_find_runbook(const struct approvals *approvals, const char *name);
/* Whether a run may rest on it now. It may end and free one that has no runbook. */
bool standing_is_usable(struct approvals *approvals, struct approval *kept, struct error *why);

/* It ends even if that can't be saved, and kept may be freed. user is NULL for the service. */
bool standing_end(struct approvals *approvals, struct approval *kept, enum standing end,
                  const char *user, const char *message, struct error *err);
/* For its holder, an approver or an admin. */
bool standing_revoke(struct approvals *approvals, const struct rights *rights, const char *id,
                     struct error *err);
/* Ends those whose VMs or people have changed. */
void standing_end_outdated(struct approvals *approvals);
