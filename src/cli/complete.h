#pragma once

#include "cli/cli.h"

/* The hidden command that the shells' scripts call. */
#define COMPLETE_WORD "__complete" /* also in the completion.* scripts */

/*
 * words are those after the program's name, the last being the one under the cursor. Prints each
 * candidate and its description with a tab between, or ":files". Never starts a service.
 */
void complete_words(struct cli *cli, char *const *words, size_t count);
