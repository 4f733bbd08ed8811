#include "ui/widgets/pager.h"

#include <stdlib.h>
#include <string.h>

void pager_add(struct pager *pager, const struct rich *part)
{
	pager->parts = xreallocarray(pager->parts, pager->count + 1, sizeof(*pager->parts));
	pager->parts[pager->count++] = part;
}

static size_t index_of(const struct pager *pager, const struct rich *part)
{
	size_t index = 0;

	while (index < pager->count && pager->parts[index] != part)
		index++;
	return index;
}

void pager_remove(struct pager *pager, const struct rich *part)
{
	size_t index = index_of(pager, part);

	if (index == pager->count)
		return;
	pager->count--;
	memmove(pager->parts + index, pager->parts + index + 1,
	        (pager->count - index) * sizeof(*pager->parts));
	if (pager->top.part == index)
		pager->top = (struct place){.part = index};
	else if (pager->top.part > index)
		pager->top.part--;
	pager->match = pager->top;
}

void pager_free(struct pager *pager)
{
	free(pager->parts);
	free(pager->rows);
	free(pager->needle);
	*pager = (struct pager){0};
}

static struct reader read_line(const struct pager *pager, struct place place)
{
	const struct rich *part = pager->parts[place.part];

	return rich_read(part, place.line - part->dropped);
}

/* The line of a part that holds the byte at offset. */
static struct place line_around(const struct pager *pager, size_t index, size_t offset)
{
	const struct rich *part = pager->parts[index];
	const char *before = memrchr(part->bytes.data, '\n', offset);

	return (struct place){
		index, part->dropped + (before ? (size_t)(before - part->bytes.data) + 1 : 0), 0};
}

static bool first_line_from(const struct pager *pager, size_t index, struct place *place)
{
	for (; index < pager->count; index++) {
		if (pager->parts[index]->bytes.len) {
			*place = line_around(pager, index, 0);
			return true;
		}
	}
	return false;
}

static bool last_line_before(const struct pager *pager, size_t index, struct place *place)
{
	while (index--) {
		if (pager->parts[index]->bytes.len) {
			*place = line_around(pager, index, pager->parts[index]->bytes.len - 1);
			return true;
		}
	}
	return false;
}

static bool next_line(const struct pager *pager, struct place *place)
{
	const struct rich *part = pager->parts[place->part];
	size_t next = read_line(pager, *place).end + 1;

	if (next >= part->bytes.len)
		return first_line_from(pager, place->part + 1, place);
	*place = (struct place){place->part, part->dropped + next, 0};
	return true;
}

static bool previous_line(const struct pager *pager, struct place *place)
{
	size_t offset = place->line - pager->parts[place->part]->dropped;

	if (!offset)
		return last_line_before(pager, place->part, place);
	*place = line_around(pager, place->part, offset - 1);
	return true;
}

/* Moves place to a line that exists, since the texts may have changed. False if there is none. */
static bool settle(const struct pager *pager, struct place *place)
{
	const struct rich *part = place->part < pager->count ? pager->parts[place->part] : NULL;

	if (!part || !part->bytes.len) {
		if (first_line_from(pager, place->part, place))
			return true;
		return last_line_before(pager, pager->count, place);
	}

	size_t offset = place->line > part->dropped ? place->line - part->dropped : 0;
	struct place found = line_around(pager, place->part,
	                                 offset < part->bytes.len ? offset : part->bytes.len - 1);

	if (found.line != place->line)
		*place = found;
	return true;
}

/* Advances reader over one row. Returns whether the line goes on. */
static bool skip_row(struct reader *reader, int width)
{
	struct reader before = *reader, after_space = {0};
	struct glyph glyph;

	for (bool first = true; reader_next(reader, &glyph); first = false) {
		bool at_space = reader->between_words && glyph.codepoints[0] == ' ';

		if (reader->column > width && !first) {
			if (!at_space)
				*reader = after_space.text ? after_space : before;
			return reader->at < reader->end;
		}
		if (at_space)
			after_space = *reader;
		before = *reader;
	}
	return false;
}

/* Fills pager->rows for one line, and returns their number. */
static int lay_out(struct pager *pager, struct place place)
{
	struct reader reader = read_line(pager, place);

	for (size_t count = 0;; count++) {
		if (count == pager->rows_cap) {
			pager->rows_cap = count * 2 + 8;
			pager->rows =
				xreallocarray(pager->rows, pager->rows_cap, sizeof(*pager->rows));
		}
		pager->rows[count] = reader;
		if (pager->unwrapped || !skip_row(&reader, pager->width))
			return (int)count + 1;
		pager->rows[count].end = reader.at;
		reader.column = reader.hang <= pager->width / 2 ? reader.hang : 0;
	}
}

static void step(struct pager *pager, struct place *place, int rows)
{
	int row = min_int(place->row, lay_out(pager, *place) - 1) + rows, count;

	while (row < 0 && previous_line(pager, place))
		row += lay_out(pager, *place);
	while (row >= (count = lay_out(pager, *place)) && next_line(pager, place))
		row -= count;
	place->row = clamp_int(row, 0, count - 1);
}

static bool is_before(struct place a, struct place b)
{
	if (a.part != b.part)
		return a.part < b.part;
	if (a.line != b.line)
		return a.line < b.line;
	return a.row < b.row;
}

/* Keeps the top within the text. False if there is no text. */
static bool confine(struct pager *pager)
{
	struct place last_page;

	pager->at_end = true;
	if (!settle(pager, &pager->top) || !last_line_before(pager, pager->count, &last_page))
		return false;
	step(pager, &pager->top, 0);
	last_page.row = lay_out(pager, last_page) - 1;
	step(pager, &last_page, 1 - max_int(pager->height, 1));
	pager->at_end = pager->follow || !is_before(pager->top, last_page);
	if (pager->at_end)
		pager->top = last_page;
	return true;
}

struct highlight {
	struct reader rest;
	size_t start, end;
	bool done;
};

static bool is_highlighted(struct highlight *highlight, const char *needle, size_t offset)
{
	while (!highlight->done && offset >= highlight->end) {
		highlight->done =
			!reader_find(highlight->rest, needle, &highlight->start, &highlight->end);
		highlight->rest.at = highlight->end;
	}
	return !highlight->done && offset >= highlight->start;
}

static void draw_row(const struct pager *pager, struct reader row, struct rect line,
                     struct highlight *highlight)
{
	int shift = pager->unwrapped ? pager->shift : 0;
	struct glyph glyph;

	while (reader_next(&row, &glyph) && row.column - shift <= line.width) {
		int x = row.column - glyph.width - shift;

		if (is_highlighted(highlight, pager->needle, glyph.offset))
			glyph.style = (struct style){.face = FACE_MATCH};
		if (x >= 0)
			terminal_put(line.y, line.x + x, &glyph);
	}
	if (pager->unwrapped && row.column - shift > line.width)
		draw_fill((struct rect){line.y, line.x + line.width - 1, 1, 1}, FACE_KEY, ">");
}

void pager_draw(struct pager *pager, struct rect area)
{
	if (area.height <= 0 || area.width <= 0)
		return;
	pager->height = area.height;
	pager->width = area.width;
	if (!confine(pager))
		return;

	struct place place = pager->top;

	do {
		int count = lay_out(pager, place);
		struct highlight highlight = {read_line(pager, place), .done = !pager->needle};
		bool watched = pager->parts[place.part] == pager->watched && !pager->unwrapped;

		for (int i = place.row; i < count && area.height; i++) {
			struct reader row = pager->rows[i];

			draw_row(pager, row, rect_take_top(&area, 1), &highlight);
			if (watched && row.at <= pager->seen && row.end >= pager->seen)
				pager->seen = row.end + (i == count - 1);
		}
	} while (area.height && next_line(pager, &place));
}

int pager_measure(struct pager *pager, int width)
{
	struct place place;
	int rows = 0;

	pager->width = width;
	for (bool more = first_line_from(pager, 0, &place); more; more = next_line(pager, &place))
		rows += lay_out(pager, place);
	return rows;
}

static size_t count_lines(const struct pager *pager)
{
	size_t lines = 0;

	for (size_t i = 0; i < pager->count; i++)
		lines += pager->parts[i]->lines;
	return lines;
}

void pager_describe(const struct pager *pager, struct rich *out)
{
	size_t before = 0, total = 0, lines = count_lines(pager);

	if (pager->at_end || !pager->height)
		return;
	for (size_t i = 0; i < pager->count; i++) {
		const struct rich *part = pager->parts[i];

		if (i == pager->top.part)
			before = total + (pager->top.line > part->dropped
			                          ? pager->top.line - part->dropped
			                          : 0);
		total += part->bytes.len;
	}
	if (pager->live && lines > pager->lines_when_paused)
		rich_addf(out, FACE_WARNING, "paused, %zu new lines",
		          lines - pager->lines_when_paused);
	else if (pager->below)
		rich_adds(out, FACE_MUTED, pager->below);
	else if (before && total)
		rich_addf(out, FACE_MUTED, "%zu%%, more below", before * 100 / total);
	else
		rich_adds(out, FACE_MUTED, "more below");
}

static void move_to(struct pager *pager, struct place place, int rows)
{
	if (pager->follow)
		pager->lines_when_paused = count_lines(pager);
	pager->follow = false;
	if (settle(pager, &place))
		step(pager, &place, rows);
	pager->top = place;
	confine(pager);
	pager->follow = pager->live && pager->at_end;
}

void pager_scroll(struct pager *pager, int rows)
{
	confine(pager);
	move_to(pager, pager->top, rows);
	pager->match = pager->top;
}

void pager_to_start(struct pager *pager)
{
	move_to(pager, (struct place){0}, 0);
	pager->match = pager->top;
}

void pager_to_end(struct pager *pager)
{
	pager->follow = true;
	pager_scroll(pager, 0);
}

/* The row that holds the byte at offset, with its line laid out. */
static struct place row_around(struct pager *pager, size_t index, size_t offset)
{
	struct place place = line_around(pager, index, offset);
	int count = lay_out(pager, place);

	while (place.row + 1 < count && pager->rows[place.row + 1].at <= offset)
		place.row++;
	return place;
}

void pager_to_unseen(struct pager *pager)
{
	size_t index = index_of(pager, pager->watched);

	if (index < pager->count && pager->seen < pager->watched->bytes.len)
		move_to(pager, row_around(pager, index, pager->seen), 0);
}

static void show_match(struct pager *pager, struct place place, size_t offset)
{
	struct reader reader = read_line(pager, place);
	struct glyph glyph;

	pager->match = place;
	place = row_around(pager, place.part, offset);
	if (pager->unwrapped) {
		while (reader.at < offset && reader_next(&reader, &glyph))
			continue;
		pager->shift =
			reader.column < pager->width * 3 / 4 ? 0 : reader.column - pager->width / 2;
	}
	move_to(pager, place, -pager->height / 3);
}

static void go_round(const struct pager *pager, struct place *place, int direction)
{
	if (direction > 0 && !next_line(pager, place))
		first_line_from(pager, 0, place);
	else if (direction < 0 && !previous_line(pager, place))
		last_line_before(pager, pager->count, place);
}

static bool search(struct pager *pager, int direction, bool skip_current)
{
	struct place place = pager->match;
	size_t start, end;

	if (!pager->needle || !settle(pager, &place))
		return false;
	place.row = 0;
	if (skip_current)
		go_round(pager, &place, direction);

	struct place first = place;

	do {
		if (reader_find(read_line(pager, place), pager->needle, &start, &end)) {
			show_match(pager, place, start);
			return true;
		}
		go_round(pager, &place, direction);
	} while (place.part != first.part || place.line != first.line);
	return false;
}

bool pager_search(struct pager *pager, const char *needle)
{
	if (!pager->needle)
		pager->match = pager->top;
	replace_string(&pager->needle, *needle ? needle : NULL);
	if (!*needle)
		return true;
	return search(pager, 1, false);
}

bool pager_search_again(struct pager *pager, int direction)
{
	return search(pager, direction, true);
}

void pager_plain(const struct pager *pager, struct buf *out)
{
	for (size_t i = 0; i < pager->count; i++)
		rich_plain(pager->parts[i], out);
}
