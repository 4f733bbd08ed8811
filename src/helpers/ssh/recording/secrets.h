/* Finds the secrets in a terminal's rows, judging what follows a prompt as a command. */
#pragma once

#include "helpers/ssh/recording/row.h"
#include "mask/mask.h"

enum {
	LONGEST_PROMPT = 160
};

/* Set rules, and zero the rest. */
struct secret_finder {
	struct mask_rules *rules;        /* borrowed */
	char prompt[LONGEST_PROMPT + 1]; /* the latest */
};

/*
 * Sets CELL_SUSPECT on the cells of secrets, clears it on the others, and fills the rows' members
 * for secrets.c. Returns the source of what follows the rows.
 */
unsigned secrets_find(struct secret_finder *finder, struct row *const *rows, size_t count,
                      int columns);
/* Whether its text ends as a shell's prompt does. */
bool row_ends_like_prompt(const struct row *row);
