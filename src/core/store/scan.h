/* Finding the runs that match a filter, in order, with whatever help the index can give. */
#pragma once

#include "core/store/history.h"
#include "core/store/index.h"
#include "core/store/reader.h"

struct tally {
	int64_t runs, failed, blocked;
};

struct scan {
	struct reader *reader;
	const struct history_filter *filter;
	void *context;
	/*
	 * Gets id, target, vm, status, may_be_running, created_at, user, on_behalf_of, trigger and
	 * chat, all borrowed. Returns whether to go on.
	 */
	bool (*visit)(void *context, const struct run *run);
	/* Optional: offered matches that need not be read. Returns whether it has counted them. */
	bool (*visit_many)(void *context, struct time_range times, struct tally tally);
};

void scan_runs(const struct scan *scan);
/* Adds one run. */
void tally_run(struct tally *tally, const struct run *run);
