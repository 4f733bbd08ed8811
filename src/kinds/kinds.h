/* The table of the kinds of run. */
#pragma once

#include "core/policy/run_kind.h"

/* What the kinds keep while the service runs. The core only passes it back to them. */
struct kind_state {
	struct sandboxes *sandboxes;
	struct pulls *pulls; /* NULL while the service starts or stops */
};

struct kinds kinds_table(struct kind_state *state);
