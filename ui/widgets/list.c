#include "ui/widgets/list.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/text/render.h"

enum {
	GUTTER = 2,
	GAP = 2,
	MARGIN = 1,
	LEAST_FLEXIBLE_WIDTH = 12,
};

void list_init(struct list *list, const struct column *columns, const char *key)
{
	*list = (struct list){
		.columns = columns, .key = key, .rows = json_array(), .marks = json_array()};
}

void list_free(struct list *list)
{
	json_decref(list->rows);
	json_decref(list->marks);
	strlist_free(&list->words);
	free(list->shown);
}

static json_t *key_of(const struct list *list, const json_t *row)
{
	return list->key ? json_object_get(row, list->key) : (json_t *)row;
}

static void render_cell(const struct column *column, const json_t *row, struct rich *out)
{
	if (column->render)
		column->render(out, row, column->field);
	else
		render_format(out, column->format ? column->format : format_value, row,
		              column->field);
}

static void measure(struct list *list, const json_t *row)
{
	for (size_t i = 0; list->columns[i].title; i++) {
		struct rich cell = {0};

		render_cell(&list->columns[i], row, &cell);
		list->widths[i] = max_int(list->widths[i], rich_width(&cell));
		rich_free(&cell);
	}
}

/* A bit for each searched column in which the row has the word. */
static unsigned columns_with(const struct list *list, const json_t *row, const char *word)
{
	unsigned found = 0;
	size_t start, end;

	for (size_t i = 0; list->columns[i].title; i++) {
		struct rich cell = {0};

		if (list->unsearched & 1U << i)
			continue;
		render_cell(&list->columns[i], row, &cell);
		if (reader_find(rich_read(&cell, 0), word, &start, &end))
			found |= 1U << i;
		rich_free(&cell);
	}
	return found;
}

static bool passes(struct list *list, const json_t *row)
{
	unsigned matched = 0;

	for (size_t i = 0; i < list->words.len; i++) {
		const char *word = list->words.items[i];
		bool absent = word[0] == '!';
		unsigned found = columns_with(list, row, word + absent);

		if ((found == 0) != absent)
			return false;
		matched |= found;
	}
	list->matched |= matched;
	return true;
}

static json_t *hold_selected_key(const struct list *list)
{
	return json_incref(key_of(list, list_selected(list)));
}

/* Applies the filter, puts the cursor back on the row with this key, and releases the key. */
static void reindex(struct list *list, json_t *selected)
{
	size_t index;
	json_t *row;
	int cursor = list->cursor;

	list->matched = 0;
	list->shown = xreallocarray(list->shown, json_array_size(list->rows) + 1, sizeof(size_t));
	list->count = 0;
	json_array_foreach (list->rows, index, row) {
		if (!passes(list, row))
			continue;
		if (json_equal(key_of(list, row), selected))
			cursor = list->count;
		list->shown[list->count++] = index;
	}
	list->top += cursor - list->cursor;
	list->cursor = clamp_int(cursor, 0, list->count - 1);
	json_decref(selected);
}

void list_set_rows(struct list *list, json_t *rows)
{
	json_t *selected = hold_selected_key(list), *row;
	size_t index;

	json_decref(list->rows);
	list->rows = rows;
	json_array_foreach (rows, index, row)
		measure(list, row);
	reindex(list, selected);
}

/* The array's size if there is no such row. */
static size_t index_of(const struct list *list, const json_t *key)
{
	size_t index;
	json_t *row;

	json_array_foreach (list->rows, index, row)
		if (json_equal(key_of(list, row), key))
			break;
	return index;
}

void list_put(struct list *list, json_t *row, bool (*precedes)(const json_t *a, const json_t *b))
{
	json_t *selected = hold_selected_key(list), *other;
	size_t index = index_of(list, key_of(list, row));

	if (json_array_set(list->rows, index, row) != 0) {
		json_array_foreach (list->rows, index, other)
			if (precedes && precedes(row, other))
				break;
		json_array_insert(list->rows, index, row);
	}
	measure(list, row);
	reindex(list, selected);
}

static size_t mark_index(const struct list *list, const json_t *key)
{
	size_t index;
	json_t *mark;

	json_array_foreach (list->marks, index, mark)
		if (json_equal(mark, key))
			break;
	return index;
}

bool is_named_before(const json_t *a, const json_t *b)
{
	return strverscmp(field_text_or(a, "name", ""), field_text_or(b, "name", "")) < 0;
}

void list_remove(struct list *list, const json_t *key)
{
	json_t *selected = hold_selected_key(list);

	json_array_remove(list->marks, mark_index(list, key));
	json_array_remove(list->rows, index_of(list, key));
	reindex(list, selected);
}

void list_filter(struct list *list, const char *words)
{
	/* Clearing a filter keeps the row that it found; narrowing starts from the first match. */
	json_t *selected = *words ? NULL : hold_selected_key(list);

	strlist_free(&list->words);
	strlist_split(&list->words, words, " ");
	list->unsearched = list->hidden;
	list->cursor = list->top = 0;
	reindex(list, selected);
}

json_t *list_row(const struct list *list, int position)
{
	if (position < 0 || position >= list->count)
		return NULL;
	return json_array_get(list->rows, list->shown[position]);
}

json_t *list_selected(const struct list *list)
{
	return list_row(list, list->cursor);
}

json_t *list_find(const struct list *list, const char *key)
{
	json_t *wanted = json_text(key), *row = json_array_get(list->rows, index_of(list, wanted));

	json_decref(wanted);
	return row;
}

void list_select(struct list *list, const char *key)
{
	for (int position = 0; position < list->count; position++)
		if (field_is(list_row(list, position), list->key, key))
			list->cursor = position;
}

void list_move(struct list *list, int rows)
{
	list->cursor = clamp_int(list->cursor + rows, 0, list->count - 1);
}

void list_toggle_mark(struct list *list, const json_t *row)
{
	if (row && json_array_remove(list->marks, mark_index(list, key_of(list, row))) != 0)
		json_array_append(list->marks, key_of(list, row));
}

static bool list_is_marked(const struct list *list, const json_t *row)
{
	return mark_index(list, key_of(list, row)) < json_array_size(list->marks);
}

static const char *tag_of(const struct list *list, size_t column)
{
	return list->is_tagged && list->columns[column].tag ? list->columns[column].tag : "";
}

static int width_wanted(const struct list *list, size_t column)
{
	return max_int(list->widths[column] + (int)strlen(tag_of(list, column)),
	               list->untitled ? 0 : (int)strlen(list->columns[column].title));
}

int list_width_of(const struct list *list, size_t columns)
{
	int width = GUTTER - GAP + MARGIN;

	for (size_t i = 0; i < columns; i++)
		width += min_int(width_wanted(list, i), list->columns[i].widest) + GAP;
	return width;
}

/* Takes room from the other columns in the order in which that hurts least. */
static void widen_lead(struct list *list, int width, int *widths, size_t lead)
{
	int wanted = min_int(list->widths[lead], width * 11 / 20);

	for (size_t i = 0; list->columns[i].title && widths[lead] < wanted; i++) {
		if (list->columns[i].yields && widths[i]) {
			widths[lead] += widths[i] + GAP;
			widths[i] = 0;
		}
	}
	if (widths[lead] >= wanted)
		return;
	list->gap = 1;
	for (size_t i = 0; list->columns[i].title; i++)
		widths[lead] += i != lead && widths[i] ? GAP - 1 : 0;
	for (size_t i = 0; list->columns[i].title; i++) {
		int spare = list->columns[i].least ? widths[i] - list->columns[i].least : 0;
		int taken = clamp_int(wanted - widths[lead], 0, spare);

		widths[i] -= taken;
		widths[lead] += taken;
	}
}

/* A column that has nothing to show gets no width, nor does one without room or a match. */
static void fit_columns(struct list *list, int width, int *widths)
{
	int left = width - GUTTER + GAP, *flexible = NULL;
	size_t last = 0;

	for (size_t i = 0; list->columns[i].title; last = i++) {
		const struct column *column = &list->columns[i];
		int wanted = width_wanted(list, i);

		bool has_room = width >= column->shown_from || list->matched & 1U << i;

		if (!has_room || !list->widths[i])
			continue;
		if (column->shown_below && width >= column->shown_below)
			continue;
		widths[i] = min_int(wanted, column->widest ? column->widest : LEAST_FLEXIBLE_WIDTH);
		left -= widths[i] + GAP;
		if (!column->widest)
			flexible = &widths[i];
	}
	/* Without a flexible column, the last is the one that is cut. */
	if (flexible)
		*flexible += max_int(left, 0);
	else
		left += widths[last] + (widths[last] ? GAP : 0);
	for (; left < 0; left++) {
		int *widest = widths;

		for (size_t i = 0; list->columns[i].title; i++)
			if (widths[i] > *widest && (flexible || i != last))
				widest = &widths[i];
		--*widest;
	}
	list->gap = GAP;
	if (flexible && list->columns[flexible - widths].leads)
		widen_lead(list, width, widths, (size_t)(flexible - widths));
}

/* The columns that the text before this offset takes. */
static int width_before(const struct rich *cell, size_t offset)
{
	struct reader reader = rich_read(cell, 0);
	struct glyph glyph;
	int width = 0;

	while (reader_next(&reader, &glyph) && glyph.offset < offset)
		width += glyph.width;
	return width;
}

/* Puts an ellipsis in place of the cell's first columns. */
static void drop_start(struct rich *cell, int width)
{
	struct reader reader = rich_read(cell, 0);
	struct rich rest = {0};
	struct glyph glyph;

	rich_adds(&rest, FACE_MUTED, symbol("…", "~"));
	while (reader_next(&reader, &glyph)) {
		struct buf text = {0};

		for (size_t i = 0; width <= 0 && glyph.codepoints[i]; i++)
			utf8_encode(&text, glyph.codepoints[i]);
		rich_add(&rest, glyph.style.face, buf_str(&text), text.len);
		width -= glyph.width;
		buf_free(&text);
	}
	rich_free(cell);
	*cell = rest;
}

/* A row must not pass the filter for a reason that is out of sight. */
static void reveal_match(const struct list *list, struct rich *cell, int room)
{
	size_t start, end;

	for (size_t i = 0; i < list->words.len && rich_width(cell) > room; i++) {
		if (!reader_find(rich_read(cell, 0), list->words.items[i], &start, &end))
			continue;

		/* An ellipsis takes a column at each end. */
		int excess = width_before(cell, end) - (room - 1);
		int dropped = min_int(excess + 1, width_before(cell, start));

		if (excess > 0 && dropped > 1)
			drop_start(cell, dropped);
	}
}

/* A sliver of the last column would say nothing. */
static bool is_drawn(int width, struct rect line)
{
	return width > 0 && line.width >= min_int(width, 4);
}

static unsigned hidden_columns(const struct list *list, struct rect area, const int *widths)
{
	int width = area.width - MARGIN;
	unsigned hidden = 0;

	rect_take_left(&area, GUTTER);
	for (size_t i = 0; list->columns[i].title; i++) {
		if (is_drawn(widths[i], area))
			rect_take_left(&area, widths[i] + list->gap);
		else if (list->widths[i] || width < list->columns[i].shown_from)
			hidden |= 1U << i;
	}
	return hidden;
}

/* Without a row, draws the titles. */
static void draw_cells(const struct list *list, const json_t *row, struct rect line,
                       const int *widths, enum face face)
{
	for (size_t i = 0; list->columns[i].title; i++) {
		struct rich cell = {0};

		if (!is_drawn(widths[i], line))
			continue;

		struct rect room = rect_take_left(&line, widths[i]);

		if (row)
			render_cell(&list->columns[i], row, &cell);
		else
			rich_adds(&cell, FACE_MUTED, list->columns[i].title);
		if (rich_width(&cell))
			draw_text(&room, face ? face : FACE_MUTED, tag_of(list, i));
		if (row)
			reveal_match(list, &cell, room.width);
		draw_rich(&room, &cell, face);
		rect_take_left(&line, list->gap);
		rich_free(&cell);
	}
}

static void draw_row(const struct list *list, int position, struct rect line, const int *widths,
                     bool focused)
{
	const json_t *row = list_row(list, position);
	bool selected = position == list->cursor, marked = list_is_marked(list, row);
	enum face face = selected && focused ? FACE_SELECTED : FACE_TEXT;

	draw_fill(line, face, " ");
	/* A blank takes the row's face, since any other would cost a change of colour. */
	draw_text(&line, face || !selected ? face : FACE_ACCENT, selected ? symbol("▸", ">") : " ");
	draw_text(&line, face || !marked ? face : FACE_KEY, marked ? "*" : " ");
	draw_cells(list, row, line, widths, face);
}

void list_draw(struct list *list, struct rect area, bool focused)
{
	int widths[MAX_COLUMNS] = {0};

	list->is_tagged = area.height <= 3;
	fit_columns(list, area.width - MARGIN, widths);
	list->hidden = hidden_columns(list, area, widths);
	if (!list->untitled && !list->is_tagged) {
		struct rect titles = rect_take_top(&area, 1);

		rect_take_left(&titles, GUTTER);
		draw_cells(list, NULL, titles, widths, FACE_TEXT);
	}
	list->area = area;

	list->top = clamp_int(list->top, list->cursor - area.height + 1, list->cursor);
	list->top = clamp_int(list->top, 0, list->count - area.height);
	for (int position = list->top; position < list->count && area.height; position++)
		draw_row(list, position, rect_take_top(&area, 1), widths, focused);
}
