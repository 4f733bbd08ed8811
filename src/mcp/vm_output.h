/* The vm_output tool: a range of what the service stored of a run. */
#pragma once

#include "mcp/schema.h"
#include "mcp/task.h"

extern const struct property vm_output_input[];
extern const struct property vm_output_output[];
void vm_output_start(struct task *task);
