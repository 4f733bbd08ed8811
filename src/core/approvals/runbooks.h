/* Standing approvals with a name: who may ask for one, run it and remove it. */
#pragma once

#include "core/approvals/approvals.h"

/* In a request's findings: the site rule that held its line, which its approvers were shown. */
#define FINDING_SITE_HOLD "site_hold"

/* Borrowed: the request that waits to add or change it, or NULL. */
struct approval *runbook_pending(const struct approvals *approvals, const char *name);
bool runbook_is_granted(const struct approval *runbook, const struct rights *rights);

/* A name that is in use belongs to its author and to admins. */
bool runbook_may_ask(const struct approvals *approvals, const struct rights *rights,
                     const char *name, struct error *err);
/* For a new request: audits it, and withdraws an earlier one for the same name. */
void runbook_note_request(struct approvals *approvals, const struct approval *request);
/* Borrowed: the version that rights may run now. Fails with not_found if the name is unknown. */
struct approval *runbook_to_run(struct approvals *approvals, const struct rights *rights,
                                const char *name, struct error *err);
/* Also withdraws a request for it. */
bool runbook_remove(struct approvals *approvals, const struct rights *rights, const char *name,
                    struct error *err);
bool runbook_refuse_unknown(const char *name, struct error *err);
