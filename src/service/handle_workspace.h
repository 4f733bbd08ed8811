/* Requests about workspaces: an agent's in its own, and a person's for what it hands over. */
#pragma once

#include "kinds/workspace/workspace.h"
#include "service/service.h"

void handle_workspace_exec(struct call *call);
void handle_workspace_file(struct call *call);
void handle_workspace_export(struct call *call);

void handle_workspace_list(struct call *call);
void handle_workspace_programs(struct call *call);
void handle_workspace_delete(struct call *call);
void handle_workspace_exports(struct call *call);
void handle_workspace_download(struct call *call);

/* Finds or makes the workspace of the caller's chat and goes on with then, or fails the call. */
void call_in_workspace(struct call *call, void (*then)(struct call *call, struct box *box));
/* For a call that needs earlier work: fails it if the chat has yet to hear that that is gone. */
bool call_fail_if_workspace_lost(struct call *call, struct box *box);
/* Submits an order and has the call watch it. Takes over order, which is NULL with err. */
void call_run_in(struct call *call, const struct box *box, struct order *order, struct error *err);
