#include "base/line_diff.h"

#include <stdlib.h>
#include <string.h>

enum {
	MOST_EDITS = 600
};

struct lines lines_split(const struct buf *text)
{
	struct lines lines = {.text = buf_str(text)};
	size_t most = 2;

	for (size_t at = 0; at < text->len; at++)
		most += text->data[at] == '\n';
	lines.starts = xcalloc(most, sizeof(*lines.starts));
	lines.changed = xcalloc(most, sizeof(*lines.changed));
	for (size_t at = 0; at < text->len; at++)
		if (text->data[at] == '\n' || at + 1 == text->len)
			lines.starts[++lines.count] = (uint32_t)at + 1;
	return lines;
}

void lines_free(struct lines *lines)
{
	free(lines->starts);
	free(lines->changed);
}

const char *lines_at(const struct lines *lines, int line)
{
	return lines->text + lines->starts[line];
}

size_t lines_length(const struct lines *lines, int line)
{
	return lines->starts[line + 1] - lines->starts[line];
}

bool lines_same(const struct lines *a, int x, const struct lines *b, int y)
{
	return lines_length(a, x) == lines_length(b, y) &&
	       memcmp(lines_at(a, x), lines_at(b, y), lines_length(a, x)) == 0;
}

/* How far into the first text the best path with this many edits gets on a diagonal. */
static int *reach(int *paths, int edits, int diagonal)
{
	return &paths[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

static bool comes_by_insertion(int *paths, int edits, int diagonal)
{
	return diagonal == -edits ||
	       (diagonal != edits &&
	        *reach(paths, edits - 1, diagonal - 1) < *reach(paths, edits - 1, diagonal + 1));
}

/* Myers' algorithm. Returns the number of edits, or -1 if there are too many. */
static int find_paths(int *paths, const struct lines *a, const struct lines *b)
{
	for (int edits = 0; edits < MOST_EDITS; edits++) {
		for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
			int x = 0;

			if (edits && comes_by_insertion(paths, edits, diagonal))
				x = *reach(paths, edits - 1, diagonal + 1);
			else if (edits)
				x = *reach(paths, edits - 1, diagonal - 1) + 1;
			while (x < a->count && x - diagonal < b->count &&
			       lines_same(a, x, b, x - diagonal))
				x++;
			*reach(paths, edits, diagonal) = x;
			if (x == a->count && x - diagonal == b->count)
				return edits;
		}
	}
	return -1;
}

static void mark_all_but_the_ends(struct lines *a, struct lines *b)
{
	int start = 0, a_end = a->count, b_end = b->count;

	while (start < a_end && start < b_end && lines_same(a, start, b, start))
		start++;
	while (start < a_end && start < b_end && lines_same(a, a_end - 1, b, b_end - 1)) {
		a_end--;
		b_end--;
	}
	memset(a->changed + start, true, (size_t)(a_end - start));
	memset(b->changed + start, true, (size_t)(b_end - start));
}

void lines_mark_changes(struct lines *a, struct lines *b)
{
	int *paths = xcalloc(MOST_EDITS * (MOST_EDITS + 1) / 2, sizeof(*paths));
	int edits = find_paths(paths, a, b);

	if (edits < 0)
		mark_all_but_the_ends(a, b);
	for (int diagonal = a->count - b->count; edits > 0; edits--) {
		bool inserted = comes_by_insertion(paths, edits, diagonal);

		diagonal += inserted ? 1 : -1;

		int x = *reach(paths, edits - 1, diagonal);

		if (inserted)
			b->changed[x - diagonal] = true;
		else
			a->changed[x] = true;
	}
	free(paths);
}
