/*
 * index.db says where to look for runs. It is derived from the store, and can always be made again.
 *
 * Runs are indexed in blocks of consecutive ids. A block has a bitmap for each term, such as
 * "user=alice", so any mix of filters costs a few lookups per block; the range of times in each
 * zone of 64 runs; and a trigram table of its own, so erasing text means rebuilding one block.
 */
#pragma once

#include "base/buf.h"
#include "core/store/db.h"

enum {
	ZONE_RUNS = 64,
	BLOCK_ZONES = 512,
	BLOCK_RUNS = ZONE_RUNS * BLOCK_ZONES,
};

struct bitmap {
	uint64_t zones[BLOCK_ZONES];
};

struct time_range {
	int64_t first, last;
};

struct block {
	int64_t number;
	int64_t through;          /* the last id that was looked at; 0 if none was */
	struct bitmap finished;   /* these are indexed */
	struct bitmap unfinished; /* these were not, and are looked at again */
	struct time_range times[BLOCK_ZONES];
};

void bitmap_set(struct bitmap *bitmap, int64_t id);
bool bitmap_is_empty(const struct bitmap *bitmap);

/* A null value reads as an empty one. */
void term_format(struct buf *term, const char *column, const char *value);
/* For a name that matches in any letter case. */
void term_format_folded(struct buf *term, const char *column, const char *value);
/* Adds the runs of a block that have a term. */
void index_find_term(struct db *index, int64_t block, const char *term, struct bitmap *runs);
/* A block that isn't there reads as empty. */
void index_load_block(struct db *index, int64_t number, bool with_times, struct block *block);

/* The rest are for the one writer. Each reads the store within the caller's snapshot. */

/* Whether the store has enough history to be worth an index. */
bool index_is_needed(struct db *store);
/* Makes the tables in an empty file. */
void index_create(struct db *index);
/* Whether it was made, in this format, from this store or an earlier state of it. */
bool index_matches(struct db *index, struct db *store);
/* Drops the blocks that hold erased runs. Returns whether there were erasures to follow. */
bool index_follow_erasures(struct db *index, struct db *store);
/* Whether enough runs are missing to be worth index_extend. */
bool index_is_behind(struct db *index, struct db *store);
/* Adds one batch of runs. */
void index_extend(struct db *index, struct db *store);
