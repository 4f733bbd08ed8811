/* Shows text that someone has to judge: all of it, with nothing hidden. */
#pragma once

#include "cli/output.h"

/*
 * Prints text behind a margin, hidden characters as escapes. marks, which may be NULL, holds pairs
 * of byte offsets to highlight. Returns how many were hidden, newlines and tabs aside.
 */
size_t marked_print(enum stream stream, const struct buf *text, const json_t *marks);
/* The marked words, quoted and joined. The caller frees them. */
char *marked_words(const struct buf *text, const json_t *marks);
