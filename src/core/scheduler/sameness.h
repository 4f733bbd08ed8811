/*
 * Which of one order's runs printed the very same bytes, before masking and cutting. No caller sees
 * the digests, and their key dies with the order, so no later run can test a guess.
 */
#pragma once

#include "core/store/run.h"
#include "protocol/ssh_job.h"

/* One order's. Zero-initialise it. */
struct sameness {
	unsigned char key[SAMENESS_KEY_BYTES];
	bool has_key;
	int64_t first_run;
	json_t *groups; /* by digest, the first run that printed that */
};

/* Appends the key under which a run's helper is to digest its output. */
void sameness_key(struct sameness *sameness, struct buf *key);
/* Sets the run's output_set and output_group. */
void sameness_assign(struct sameness *sameness, const struct output_summary *summary,
                     struct run *run);
void sameness_clear(struct sameness *sameness);
