/* The vm_list tool. */
#pragma once

#include "mcp/schema.h"
#include "mcp/task.h"

extern const struct property vm_list_input[];
extern const struct property vm_list_output[];
void vm_list_start(struct task *task);
