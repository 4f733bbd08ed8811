/*
 * The runs that one order makes on several VMs are a fleet, known by the id of its first run. The
 * runs that an approval starts are in the fleet of those that it held.
 */
#pragma once

#include "core/store/history.h"
#include "core/store/reader.h"

/* For the runs that are saved next, within the same transaction. */
int64_t store_next_fleet(struct store *store);
/* The fleet that a request held, or 0. */
int64_t store_held_fleet(struct store *store, const char *approval);

/* What has been learnt about the fleets on one page. Zero-initialise it. */
struct fleet_folder {
	json_t *foldings; /* by run id */
};

enum folding {
	FOLDING_NONE, /* it is in no fleet, or is the only match in its own */
	FOLDING_HIDDEN,
	FOLDING_STANDS_FOR_ALL,
};

/* For a run that the filter finds. The answer is the same on every page. */
enum folding fleet_fold(struct fleet_folder *folder, struct reader *reader,
                        const struct history_filter *filter, int64_t run_id);
void fleet_folder_clear(struct fleet_folder *folder);
/* Of the filter's own fleet, or 0. */
int64_t fleet_latest_match(struct reader *reader, const struct history_filter *filter);
/* {vms, outcomes}: the VMs that the filter's owner may see, and how their latest runs stand. */
json_t *fleet_summarise(struct reader *reader, const struct history_filter *filter, int64_t fleet);
