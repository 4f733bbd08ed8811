/* Looking text up in the index's trigram tables, which know what a run holds but not where. */
#pragma once

#include "core/store/index.h"

/* Zero-initialise it, and use it for one text. */
struct trigram_plan {
	bool made;
	struct buf rarest, all; /* FTS5 queries */
};

/* Finds the runs of a block that may hold folded text. False if it is too short to look up. */
bool trigram_find(struct trigram_plan *plan, struct db *index, int64_t block,
                  const struct buf *text, struct bitmap *runs);
void trigram_plan_clear(struct trigram_plan *plan);
