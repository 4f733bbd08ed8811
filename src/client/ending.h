/* What the CLI and the console both tell from a finished run's fields. */
#pragma once

#include "base/json.h"

/* It never started, for a reason that also ends runs that did, and so doesn't say that. */
bool run_was_called_off(const json_t *run);
/* It was approved and never started, so `approvals retry` can ask for it again. */
bool run_can_be_retried(const json_t *run);
/* Whether a secret was masked in its stored output, which the run need not include. */
bool run_output_is_masked(const json_t *run);
