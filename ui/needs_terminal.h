/* Which lines are of no use without a terminal. It only guides: the gate judges what is sent. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum terminal_need {
	NEEDS_NO_TERMINAL,
	NEEDS_READING_SHELL,
	NEEDS_EDITOR,
	NEEDS_WRITE_SHELL,
};

struct terminal_use {
	enum terminal_need need;
	const char *why; /* a read-only shell will not do; static */
	bool sudo;
	bool is_bare_shell; /* the line only asks for a shell's prompt */
	char *file;         /* the editor's one file, or NULL; the caller frees it */
};

struct terminal_use terminal_use_of(const char *line);

/* The prompt's own `shell [--write] [--why TEXT] [--for TIME]`. */
struct shell_line {
	bool is_shell, write;
	char *why; /* or NULL; the caller frees it, also after a failure */
	int64_t seconds;
};

/* Any other line is no failure. */
bool shell_line_read(const char *line, struct shell_line *out, struct error *err);
