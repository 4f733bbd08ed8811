#include "ui/text/diff.h"

#include "base/line_diff.h"

enum {
	CONTEXT_LINES = 3
};

static void add_line(struct rich *out, enum face face, const char *sign, const struct lines *lines,
                     int line)
{
	struct output_stream stream = {.style.face = face};

	rich_adds(out, face, sign);
	rich_hang(out, false);
	rich_add_output(out, &stream, lines_at(lines, line), lines_length(lines, line));
	rich_end_output(out, &stream);
}

static void add_unchanged(struct rich *out, const struct lines *lines, int first, int count)
{
	int hidden = count - 2 * CONTEXT_LINES;

	for (int i = 0; i < count; i++) {
		if (i == CONTEXT_LINES && hidden > 1) {
			rich_paragraph(out, FACE_MUTED, "  [%d equal lines]", hidden);
			i += hidden;
		}
		add_line(out, FACE_TEXT, "  ", lines, first + i);
	}
}

size_t render_diff(struct rich *out, const struct buf *before, const struct buf *after)
{
	struct lines a = lines_split(before), b = lines_split(after);
	size_t changes = 0;

	lines_mark_changes(&a, &b);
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
	lines_free(&a);
	lines_free(&b);
	return changes;
}
