/* What a handler can do with a system call. */
#pragma once

#include "remote/guard/tasks.h"

typedef void call_handler(struct call *call);

/* The kernel makes the call. Its arguments in registers must make it safe, or else Landlock. */
void call_proceed(struct call *call);
/* The same, and sequel sees the result. */
void call_proceed_then(struct call *call, call_sequel *sequel);
/* The kernel sees this value, and the task gets its own back afterwards. */
void call_set_arg(struct call *call, int index, unsigned long value);
/* The same for a short path, which it puts on the task's stack. False if it can't. */
bool call_set_path(struct call *call, int index, const char *path);
/* Where so many bytes can lie on the task's stack until the call returns. */
unsigned long call_stack_room(const struct call *call, size_t size);
/* The kernel makes this call in its place. */
void call_replace(struct call *call, long number);
/* For a sequel: the task makes its own call once more, and never sees this result. */
void call_repeat(struct call *call);
/* The call returns result, and the kernel never makes it. */
void call_answer(struct call *call, long result);
/* The call would change something or connect, so the run ends. Previews and shells go on. */
void call_attempt(struct call *call, enum action action, const char *target);
/* The same, for an attempt that shows only after its call. */
void note_attempt(enum action action, const char *target);

/* For the tracer: handles a stop in the filter. True if it wants one after the call too. */
bool call_begin(struct task *task);
/* Handles a stop after a call, or before one of a watched task. */
void call_step(struct task *task);
