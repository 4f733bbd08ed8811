/* What every front end tells from a run's fields. */
#pragma once

#include "base/json.h"

/* It is queued or running. */
bool run_is_active(const json_t *run);
/* It waits for the decision on its request. */
bool run_is_held(const json_t *run);
/* It never started, for a reason that also ends runs that did, and so doesn't say that. */
bool run_was_called_off(const json_t *run);
/* It was approved and never started. Its request's can_retry tells whether to ask again. */
bool run_left_approval_unused(const json_t *run);
/* Whether a secret was masked in its stored output, which the run need not include. */
bool run_output_is_masked(const json_t *run);
/* It is a follow that someone cancelled, which is how one usually ends. */
bool run_is_stopped_follow(const json_t *run);
