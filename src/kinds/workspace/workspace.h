/* Each chat's private sandbox: finding it, and making it on first use. */
#pragma once

#include "judge/workspace/programs.h"
#include "kinds/box/owner.h"
#include "kinds/box/task.h"

void workspace_install_hooks(struct sandboxes *sandboxes);
bool workspaces_are_set_up(const struct config *config);
/* Once they are: whether the settings name a group, and an image of it that will do. */
bool workspace_image_is_fit(const struct sandboxes *sandboxes, struct error *err);
struct program_settings workspace_program_settings(const struct config *config);
/* The chat's workspace, even while it is being made, or NULL. */
struct box *workspace_of(const struct sandboxes *sandboxes, const struct actor *actor);
/* Answers with the workspace of the asker's chat, once it exists. It takes no params. */
sandbox_operation workspace_open;

/* An order that a workspace admits. Its script runs as the workspace's user, in WORKSPACE_ROOT. */
struct order *workspace_order(enum run_kind kind, int timeout_seconds);
