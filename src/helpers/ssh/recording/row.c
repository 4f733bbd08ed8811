#include "helpers/ssh/recording/row.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/marker.h"

void cells_extend(struct cells *cells, int len)
{
	if (len <= cells->len)
		return;
	if (len > cells->room) {
		cells->room = len > 2 * cells->room ? len : 2 * cells->room;
		cells->at = xreallocarray(cells->at, (size_t)cells->room, sizeof(*cells->at));
	}
	memset(cells->at + cells->len, 0, (size_t)(len - cells->len) * sizeof(*cells->at));
	cells->len = len;
}

void cells_free(struct cells *cells)
{
	free(cells->at);
	*cells = (struct cells){0};
}

bool cell_is_blank(const struct cell *cell)
{
	return (!cell->character || cell->character == ' ') && !(cell->flags & CELL_SECOND_HALF);
}

void cells_add_text(const struct cells *cells, int column, struct buf *out)
{
	const struct cell *cell = &cells->at[column];

	if (cell->flags & CELL_SECOND_HALF)
		return;
	if (cell->flags & CELL_TAB) {
		if (!column || !(cell[-1].flags & CELL_TAB))
			buf_addc(out, '\t');
		return;
	}
	utf8_encode(out, cell->character ? cell->character : ' ');
	if (cell->accent)
		utf8_encode(out, cell->accent);
}

void row_free(struct row *row)
{
	if (row->cells.room)
		explicit_bzero(row->cells.at, (size_t)row->cells.room * sizeof(struct cell));
	cells_free(&row->cells);
	free(row);
}

bool row_has_secret(const struct row *row)
{
	for (int i = 0; i < row->cells.len; i++)
		if (row->cells.at[i].flags & CELL_MASKED)
			return true;
	return false;
}

bool row_is_full(const struct row *row, int columns)
{
	return row->cells.len == columns && !cell_is_blank(&row->cells.at[columns - 1]);
}

static void add_cell(struct cells *picture, struct cell cell)
{
	cells_extend(picture, picture->len + 1);
	picture->at[picture->len - 1] = cell;
}

/* What is left of a wide character that was half overwritten or cut off is a blank. */
static void mend_halves(struct cells *picture)
{
	for (int i = 0; i < picture->len; i++) {
		struct cell *cell = &picture->at[i];
		bool has_first = i && cell[-1].flags & CELL_WIDE;
		bool has_second = i + 1 < picture->len && cell[1].flags & CELL_SECOND_HALF;

		if ((cell->flags & CELL_WIDE && !has_second) ||
		    (cell->flags & CELL_SECOND_HALF && !has_first))
			*cell = (struct cell){0};
	}
}

struct cells row_picture(const struct row *row, int len, int columns)
{
	struct cells picture = {0};

	cells_extend(&picture, len);
	picture.len = 0;
	for (int i = 0; i < len; i++) {
		const struct cell *cell = &row->cells.at[i];

		if (!(cell->flags & CELL_MASKED))
			add_cell(&picture, *cell);
		else if (!i || !(cell[-1].flags & CELL_MASKED))
			for (const char *marker = MASK_MARKER; *marker; marker++)
				add_cell(&picture, (struct cell){.character = (uint32_t)*marker});
	}
	if (picture.len > columns)
		picture.len = columns;
	mend_halves(&picture);
	return picture;
}

struct span rows_line_around(struct row *const *rows, size_t count, size_t i)
{
	struct span line = {i, i + 1};

	while (line.first && rows[line.first - 1]->wraps)
		line.first--;
	while (line.end < count && rows[line.end - 1]->wraps)
		line.end++;
	return line;
}

void row_keep_suspects_secret(struct row *row)
{
	for (int x = 0; x < row->cells.len; x++)
		if (row->cells.at[x].flags & CELL_SUSPECT)
			row->cells.at[x].flags |= CELL_SECRET;
}
