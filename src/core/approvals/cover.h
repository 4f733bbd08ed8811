/* Lets the jobs of a new order rest on a standing approval. The gate is then asked as ever. */
#pragma once

#include "core/approvals/approvals.h"

/* A runbook's jobs that it doesn't cover are ended. Other jobs are left to be held. */
void cover_submission(struct approvals *approvals, struct submission *submission);
/*
 * The cause of a hold, followed by what keeps the submission from repeating the nearest standing
 * approval of the same person's same command, if there is one. The caller frees it.
 */
char *cover_explain_hold(struct approvals *approvals, const struct submission *submission,
                         const char *cause);
/* Tells whoever watches a saved submission that it is a repeat, if it is. */
void cover_announce(const struct approvals *approvals, const struct submission *submission);
