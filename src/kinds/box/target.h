/* Sandboxes and groups as targets of runs. */
#pragma once

#include "core/policy/run_kind.h"
#include "kinds/box/sandboxes.h"

extern const struct target_type box_target_type;

/* A complete_terms for a script that runs wherever its target is. */
void box_complete_terms(const struct gate_question *question, struct permit_terms *terms);
