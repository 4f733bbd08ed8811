/* Each chat's private sandbox: finding it, and making it on first use. */
#pragma once

#include "core/policy/run_kind.h"
#include "kinds/box/owner.h"
#include "kinds/box/task.h"
#include "protocol/workspace_line.h"

bool workspaces_are_set_up(const struct config *config);
/* Once they are: whether the settings name a group, and an image of it that will do. */
bool workspace_image_is_fit(const struct sandboxes *sandboxes, struct error *err);
struct program_settings workspace_program_settings(const struct config *config);
/* The chat's workspace, even while it is being made, or NULL. */
struct box *workspace_of(const struct sandboxes *sandboxes, const struct actor *actor);
/* Answers with the workspace of the asker's chat, once it exists. It takes no params. */
sandbox_operation workspace_open;

/* A decide for what opens a way out of a workspace. No setting or break-glass lets it through. */
enum gate_action workspace_decide_release(const struct gate_question *question, struct error *why);
