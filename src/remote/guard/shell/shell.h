/* A person's shell under the guard. An attempt only fails there, and the terminal says why. */
#pragma once

#include "remote/guard/file_call.h"

extern bool in_shell;

/* False, with a report, unless standard input is a terminal. */
bool terminals_begin(void);
/* The guard's own descriptor for the person's terminal. It never blocks. */
int terminal_fd(void);
/* These two are true if they took the call, because it is about a terminal of the shell's own. */
bool terminal_open(struct call *call, const struct file_call *file);
bool terminal_ioctl(struct call *call);

/* Opens something as the guard, and returns the descriptor or a negative errno. */
typedef int opener(struct call *call, unsigned flags);
/* The call returns a descriptor for what open gives, which Landlock would refuse to the task. */
void handover_begin(struct call *call, opener *open, unsigned flags);
/* True if the call is a further step of a handover, and has been dealt with. */
bool handover_continues(struct call *call);

void hint_refusal(enum action action, const char *target);
void hint_limit(const char *words, bool emptied_scratch);
/* A hint is given once for each line that is typed. A shell sets its terminal's modes for each. */
void hints_note_modes(void);
/* A task has ended, and may have given the screen back. */
void hints_note_end(bool was_last);
