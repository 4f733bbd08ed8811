/* Sandboxes and groups as targets of runs. */
#pragma once

#include "core/policy/run_kind.h"
#include "kinds/box/sandboxes.h"

extern const struct target_type box_target_type;

/* Each rewrites terms so that their script runs inside the sandbox; the second on a terminal. */
void box_wrap_command(const struct box_target *box_target, struct permit_terms *terms);
void box_wrap_terminal(const struct box_target *box_target, struct permit_terms *terms);
/* A complete_terms for a script that runs wherever its target is. */
void box_complete_terms(const struct gate_question *question, struct permit_terms *terms);
/* Ends, as user (UID:GID), what has sandboxvm-run-MARK in its arguments. The caller frees it. */
char *target_stop_script(const struct box *box, const char *user, const char *mark);
