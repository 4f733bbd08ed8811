/* Makes a script run in a sandbox, on any engine. */
#pragma once

#include "core/policy/permit.h"
#include "kinds/box/sandboxes.h"

/* Each rewrites terms: their script starts the sandbox and runs in there, and a stop reaches it. */
void inside_wrap_command(const struct box *box, struct permit_terms *terms);
void inside_wrap_terminal(const struct box *box, struct permit_terms *terms);
/* For an attached script: ends, as user (UID:GID), what has sandboxvm-run-MARK in its arguments. */
void inside_add_stop(struct buf *script, const char *user, const char *mark);
