#include "ui/text/diff.h"

#include <stdlib.h>
#include <string.h>

enum {
	MOST_EDITS = 600,
	CONTEXT_LINES = 3,
};

struct side {
	const char *text;
	uint32_t *starts; /* one more than there are lines */
	bool *changed;
	int count;
};

static struct side split(const struct buf *text)
{
	struct side side = {.text = buf_str(text)};
	size_t most = 2;

	for (size_t at = 0; at < text->len; at++)
		most += text->data[at] == '\n';
	side.starts = xcalloc(most, sizeof(*side.starts));
	side.changed = xcalloc(most, sizeof(*side.changed));
	for (size_t at = 0; at < text->len; at++)
		if (text->data[at] == '\n' || at + 1 == text->len)
			side.starts[++side.count] = (uint32_t)at + 1;
	return side;
}

static size_t line_len(const struct side *side, int line)
{
	return side->starts[line + 1] - side->starts[line];
}

static bool same(const struct side *a, int x, const struct side *b, int y)
{
	return line_len(a, x) == line_len(b, y) &&
	       memcmp(a->text + a->starts[x], b->text + b->starts[y], line_len(a, x)) == 0;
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
static int find_paths(int *paths, const struct side *a, const struct side *b)
{
	for (int edits = 0; edits < MOST_EDITS; edits++) {
		for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
			int x = 0;

			if (edits && comes_by_insertion(paths, edits, diagonal))
				x = *reach(paths, edits - 1, diagonal + 1);
			else if (edits)
				x = *reach(paths, edits - 1, diagonal - 1) + 1;
			while (x < a->count && x - diagonal < b->count &&
			       same(a, x, b, x - diagonal))
				x++;
			*reach(paths, edits, diagonal) = x;
			if (x == a->count && x - diagonal == b->count)
				return edits;
		}
	}
	return -1;
}

static void mark_all_but_the_ends(struct side *a, struct side *b)
{
	int start = 0, a_end = a->count, b_end = b->count;

	while (start < a_end && start < b_end && same(a, start, b, start))
		start++;
	while (start < a_end && start < b_end && same(a, a_end - 1, b, b_end - 1)) {
		a_end--;
		b_end--;
	}
	memset(a->changed + start, true, (size_t)(a_end - start));
	memset(b->changed + start, true, (size_t)(b_end - start));
}

static void mark_changes(struct side *a, struct side *b)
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

static void add_line(struct rich *out, enum face face, const char *sign, const struct side *side,
                     int line)
{
	struct output_stream stream = {.style.face = face};

	rich_adds(out, face, sign);
	rich_hang(out, false);
	rich_add_output(out, &stream, side->text + side->starts[line], line_len(side, line));
	rich_end_output(out, &stream);
}

static void add_unchanged(struct rich *out, const struct side *side, int first, int count)
{
	int hidden = count - 2 * CONTEXT_LINES;

	for (int i = 0; i < count; i++) {
		if (i == CONTEXT_LINES && hidden > 1) {
			rich_paragraph(out, FACE_MUTED, "  [%d equal lines]", hidden);
			i += hidden;
		}
		add_line(out, FACE_TEXT, "  ", side, first + i);
	}
}

size_t render_diff(struct rich *out, const struct buf *before, const struct buf *after)
{
	struct side a = split(before), b = split(after);
	size_t changes = 0;

	mark_changes(&a, &b);
	for (int x = 0, y = 0; x < a.count || y < b.count;) {
		int equal = 0;

		for (; a.changed[x]; changes++)
			add_line(out, FACE_ERROR, "- ", &a, x++);
		for (; b.changed[y]; changes++)
			add_line(out, FACE_OK, "+ ", &b, y++);
		while (x + equal < a.count && !a.changed[x + equal] && !b.changed[y + equal])
			equal++;
		add_unchanged(out, &a, x, equal);
		x += equal;
		y += equal;
	}
	free(a.starts);
	free(a.changed);
	free(b.starts);
	free(b.changed);
	return changes;
}
