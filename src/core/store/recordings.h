/* The timed recordings of terminals, in parts that are saved while their runs go on. */
#pragma once

#include "core/store/store.h"

/* Zero-initialise it. */
struct recording_part {
	char *id;          /* RUN/PART */
	int64_t run, part; /* parts count from 1 */
	struct buf text;   /* what the transcript gained, for a run that never gets to save it */
	struct buf events; /* see protocol/terminal.h */
};

/* Sets its id. It is sealed in the chain. */
bool store_part_add(struct store *store, struct recording_part *part, struct error *err);
/* Leaves part->id NULL if there is none. */
bool store_part_load(struct store *store, int64_t run, int64_t number, struct recording_part *part,
                     struct error *err);
void recording_part_clear(struct recording_part *part);

/* For the store's own files, within a transaction. */
struct db;

/* Appends the text of a run's parts, up to any that was altered. False if it read none. */
bool parts_read_text(struct store *store, int64_t run, struct buf *text);
void parts_redact(struct store *store, int64_t run);
void parts_remove(struct db *db, int64_t run);
