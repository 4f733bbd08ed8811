/* Connections for reading on any thread, each with a snapshot that later writes don't change. */
#pragma once

#include "core/store/state.h"

struct reader {
	struct store *store;
	struct db db;
	struct db index;
	unsigned index_edition; /* 0 if index isn't open */
	const atomic_bool *stop;
	/* What the SQL function holds(column) looks for, folded. */
	struct buf needle, haystack;
	struct reader *next;
};

/* Setting *stop, if given, makes its reads fail. Failures stay in reader->db. */
struct reader *reader_take(struct store *store, const atomic_bool *stop);
/* Reports any failure. */
bool reader_return(struct reader *reader, struct error *err);
/* Whether to go on: nothing has failed, and nobody has asked it to stop. */
bool reader_continues(struct reader *reader);
/* Returns text as a parameter, which is null when there is nothing to look for. */
struct db_value reader_look_for(struct reader *reader, const char *text);
/* Call it before any other read, so that the index is never ahead of the store. */
void reader_use_index(struct reader *reader);
/* Moves to the next of some names between commas, and gives its length; 0 after the last. */
size_t names_next(const char **at);
void readers_close(struct store *store);
