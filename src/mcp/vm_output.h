/* The vm_output tool: a range of what the service stored of a run. */
#pragma once

#include "mcp/task.h"

json_t *vm_output_input(void);
json_t *vm_output_output(void);
void vm_output_start(struct task *task);
