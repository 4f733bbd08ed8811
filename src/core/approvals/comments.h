/* Questions and answers on a request that goes on waiting. */
#pragma once

#include "core/approvals/approvals.h"

/* Its approvers and its requester may, while it is open. An agent's person speaks for it. */
bool comment_is_allowed(const struct approvals *approvals, const struct rights *rights,
                        const struct approval *approval, struct error *err);
/* Returns the request as it is afterwards. */
json_t *comment_add(struct approvals *approvals, const struct rights *rights, const char *id,
                    const char *text, struct error *err);
