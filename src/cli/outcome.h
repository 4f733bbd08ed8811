/* How a run ended: as an exit code, in a few words, and as what to do next. */
#pragma once

#include "cli/view.h"
#include "client/client.h"
#include "client/present/remark.h"
#include "client/present/run.h"

/* With remote, the VM's exit code is passed on, and our own 1 and 2 become own_failure. */
int outcome_exit_code(const json_t *run, bool remote, int own_failure);

/* The rest print on standard error. */

/* Why the run failed, if its own output and exit code don't say. label may be NULL. */
void outcome_explain(const json_t *run, const char *label);
/* That the stored output is not the whole of it. label may be NULL. */
void outcome_explain_gaps(const json_t *run, const char *label);
void outcome_remark(const json_t *run, enum topic topic);
/* How to ask again, if it was approved and never started, and the service allows that. */
void outcome_explain_unstarted(struct client *client, const json_t *run);
