/* Reads what a VM says about a terminal's job. None of it is trusted. */
#pragma once

#include "protocol/ssh_result.h"

/* An answer is a process id, and perhaps a space and the rest. 0 if it has no id. */
int terminal_read_id(const char *answer, const char **rest);
/* The last report of terminal.sh on this VM. The result's outcome must be SSH_FAILED before. */
void terminal_read_report(const char *report, const char *vm, bool guarded,
                          struct ssh_result *result);
