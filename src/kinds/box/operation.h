/* Operations of ours on a sandbox or its group. They run on the VM itself, as tasks. */
#pragma once

#include "core/policy/run_kind.h"

extern const struct run_kind box_look_kind, box_change_kind;
/* Only halts a sandbox's processes, so it runs when all else has been stopped. */
extern const struct run_kind box_halt_kind;
/* For a chat: makes its workspace, or works on that. */
extern const struct run_kind workspace_change_kind;

bool order_is_box_operation(const struct order *order);
bool check_policy_allows_boxes(const struct gate_question *question, struct error *why);
