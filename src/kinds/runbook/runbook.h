/* The request for a runbook, whose approval runs nothing, and the orders that then run it. */
#pragma once

#include "core/policy/run_kind.h"
#include "protocol/runbook.h"

extern const struct run_kind runbook_kind;

/* On a worker, before an order of that kind is judged: checks its command and its patterns. */
bool runbook_examine(struct order *order, const struct mask_spec *masks, struct error *err);

/* From an order of that kind, and [{name, value}]. The caller clears form either way. */
bool runbook_read_values(const struct order *runbook, const json_t *values,
                         struct runbook_form *form, struct error *err);
/* Gives a command's order the directory and the limits of the runbook. */
bool runbook_bind(const struct order *runbook, struct order *order, struct error *err);
