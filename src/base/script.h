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
/*
 * For a shell that reads its script on standard input. It runs body only if all of that arrives,
 * and no program that body starts can read the text.
 */
void script_add_sealed(struct buf *script, const struct buf *body);
