/* Text that we showed in place of a secret or of a long middle must not be taken for the real
 * thing. */
#pragma once

#include "base/error.h"

#define MASK_MARKER "[masked]"

/* Ends a field of an agent's result that was too long to repeat. */
#define SHORTENED_MARKER "[... cut]"

/* How a message names the marker that the text holds, or NULL if it has none. */
const char *marker_in(const char *text, size_t len);
/* Refuses a person's input, or a piece of it, that holds one. */
bool marker_check_input(const char *text, size_t len, struct error *why);
/*
 * A copy of cause, with a marker for each `quote` from a command that its masked form lacks. Quoted
 * by itself, a secret lacks the context that gave it away in the command.
 */
char *marker_hide_quotes(const char *cause, const char *command, const char *masked_command);
