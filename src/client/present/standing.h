/* Approvals that outlast their runs: those that may be repeated, and runbooks. */
#pragma once

#include "client/present/sheet.h"

bool approval_is_for_runbook(const json_t *approval);

formatter format_standing;      /* of a request: until when it stands, or why it has ended */
formatter format_runbook_state; /* of a runbook */
formatter format_grantees;
formatter format_param_names;

/* Of a request for a runbook: its name, who may run it, and its parameters. */
void runbook_request_present(const json_t *approval, struct sheet *sheet);
void runbook_present(const json_t *runbook, struct sheet *sheet);
