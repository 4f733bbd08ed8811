/* A command line, on a VM or in a sandbox. */
#pragma once

#include "core/policy/run_kind.h"

extern const struct run_kind command_kind;
/* What follows each step of a rolling change. */
extern const struct run_kind check_kind;

/* For the rows of other commands. */
bool command_parse(struct order *order, const json_t *params, struct error *err);
void command_judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                   struct judgement *judgement);
/* The line itself, yet to be wrapped if it is for a sandbox. */
void command_write_terms(const struct order *order, struct permit_terms *terms);
