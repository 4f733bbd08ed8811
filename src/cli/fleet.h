/* Shows a person the results of one command on many VMs. */
#pragma once

#include "client/fold.h"

/* Zero-initialise it. */
struct fleet {
	struct fold fold; /* the results that have not been printed yet */
	json_t *tally;    /* how many ended in each way */
	json_t *held;     /* one held run of each request, by its id */
	size_t finished, guarded, stopped;
};

void fleet_add(struct fleet *fleet, json_t *run);
/* For a run whose output has been shown already. Only an unexpected end is printed. */
void fleet_add_ending(struct fleet *fleet, json_t *run, bool was_stopped_here);
/* Prints the results so far, identical ones folded. */
void fleet_print(struct fleet *fleet);
/* A check of a rolling change that did not succeed. */
void fleet_print_check(const json_t *run);
/* Prints the rest and a summary of all targets, and frees the fleet. */
void fleet_finish(struct fleet *fleet, size_t targets, int64_t elapsed_ms);
