/*
 * Puts a script together from files of src/remote and the values that they take. Each function
 * appends to script. Names are ours; values may be anything, and are quoted.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Each sets a variable. NULL and false make it empty, and true makes it "yes". */
void script_set(struct buf *script, const char *name, const char *value);
void script_set_int(struct buf *script, const char *name, int64_t value);
void script_set_flag(struct buf *script, const char *name, bool value);
/* Sets $1 and so on to words, which NULL ends. */
void script_set_arguments(struct buf *script, char *const *words);
/* Calls a function that an earlier part defined. NULL ends the arguments. */
void script_call(struct buf *script, const char *function, ...) __attribute__((sentinel));
void script_call_with(struct buf *script, const char *function, char *const *words);
/*
 * For a shell that reads its script on standard input. It runs body only if all of that arrives,
 * and no program that body starts can read the text.
 */
void script_add_sealed(struct buf *script, const struct buf *body);

/*
 * For a script that must be one line, with "; " between its steps. A line break in a value is
 * written as $sv_nl, which an earlier step must set.
 */
void script_line_add(struct buf *line, const char *step);
void script_line_set(struct buf *line, const char *name, const char *value);
void script_line_set_int(struct buf *line, const char *name, int64_t value);
/* Sets it to a format from which printf makes these bytes, whatever they are. */
void script_line_set_bytes(struct buf *line, const char *name, const struct buf *bytes);
void script_line_add_subshell(struct buf *line, const struct buf *body);
/* Braces make a line that was cut short a syntax error. */
void script_line_add_braced(struct buf *line, const struct buf *body);
