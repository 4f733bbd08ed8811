/* The requests that read the history, and the one that erases from it. */
#pragma once

#include "service/call.h"

void handle_runs_list(struct call *call);
void handle_runs_timeline(struct call *call);
void handle_runs_redact(struct call *call);
void handle_approvals_list(struct call *call);
void handle_chats_list(struct call *call);
void handle_audit_list(struct call *call);
void handle_audit_verify(struct call *call);
