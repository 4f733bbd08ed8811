/* Making a script begin in its order's directory, and telling that it could not. */
#pragma once

#include "base/error.h"
#include "core/policy/permit.h"

/* Gives the terms a trailer_mark, unless they have one. */
void trailer_draw_mark(struct permit_terms *terms);
/*
 * Appends what enters the terms' cwd, if they have one. The gate does that on a VM. For a sandbox,
 * it is up to whoever wraps the script.
 */
void enter_write(struct buf *script, const struct permit_terms *terms);
/* Puts that before the terms' own script. */
void enter_first(struct permit_terms *terms);
/* Whether the trailer says that the directory could not be entered. If so, fills why. */
bool enter_failed(const struct permit_terms *terms, const struct buf *trailer, const char *shown,
                  const char *target, struct error *why);
