/* The table of the kinds of run. */
#pragma once

#include "core/policy/run_kind.h"
#include "kinds/common/state.h"

struct kinds kinds_table(struct kind_state *state);
/* What is read for a request before it is decided. NULL ends them. */
extern const struct reader *const kinds_readers[];
