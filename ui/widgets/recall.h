/* What a prompt remembers: earlier commands to step through, search and complete from. */
#pragma once

#include "base/strlist.h"
#include "ui/widgets/editor.h"

/* Zero-initialise it. */
struct recall {
	struct strlist commands; /* oldest first, each once */
	size_t back;             /* how far from the end the shown one is; 0 for the draft */
	char *draft;
	bool searching, found;
	struct editor needle;
};

void recall_add(struct recall *recall, const char *command);
void recall_free(struct recall *recall);
/* Shows the next older (1) or newer (-1) command in line. */
void recall_step(struct recall *recall, struct editor *line, int direction);
/* Starts a reverse search, or goes on to an older match. */
void recall_search(struct recall *recall, struct editor *line);
/* Returns whether the search took the key. Any key that it has no use for ends it. */
bool recall_search_key(struct recall *recall, struct editor *line, const struct key *key);

/*
 * Extends the word from start to the cursor by what its matches among words have in common, and
 * adds those matches to matches.
 */
void complete_word(struct editor *line, size_t start, const struct strlist *words,
                   struct strlist *matches);
