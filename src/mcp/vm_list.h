/* The vm_list tool. */
#pragma once

#include "mcp/task.h"

json_t *vm_list_input(void);
json_t *vm_list_output(void);
void vm_list_start(struct task *task);
