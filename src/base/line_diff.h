/* Which lines differ between two texts. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* A text by lines, each with its newline if it has one. It borrows the text. */
struct lines {
	const char *text;
	uint32_t *starts; /* one more than there are lines */
	bool *changed;    /* one more too, which is false */
	int count;
};

struct lines lines_split(const struct buf *text);
void lines_free(struct lines *lines);
const char *lines_at(const struct lines *lines, int line);
size_t lines_length(const struct lines *lines, int line);
bool lines_same(const struct lines *a, int x, const struct lines *b, int y);
/* Sets changed in both. Past several hundred changes it is still right, but marks too many. */
void lines_mark_changes(struct lines *a, struct lines *b);
