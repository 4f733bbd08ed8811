#include "ui/widgets/list.h"

#include <stdlib.h>
#include <string.h>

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
	free(list->filter);
	free(list->shown);
}

static json_t *key_of(const struct list *list, const json_t *row)
{
	return list->key ? json_object_get(row, list->key) : (json_t *)row;
}

static void render_cell(const struct column *column, const json_t *row, struct rich *out)
{
	(column->render ? column->render : render_field)(out, row, column->field);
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

static bool passes(const struct list *list, const json_t *row, const struct strlist *words)
{
	struct rich cells = {0};
	size_t start, end;
	bool ok = true;

	for (size_t i = 0; words->len && list->columns[i].title; i++) {
		render_cell(&list->columns[i], row, &cells);
		rich_adds(&cells, FACE_TEXT, " ");
	}
	for (size_t i = 0; ok && i < words->len; i++) {
		bool absent = words->items[i][0] == '!';

		ok = reader_find(rich_read(&cells, 0), words->items[i] + absent, &start, &end) !=
		     absent;
	}
	rich_free(&cells);
	return ok;
}

static json_t *hold_selected_key(const struct list *list)
{
	return json_incref(key_of(list, list_selected(list)));
}

/* Applies the filter, puts the cursor back on the row with this key, and releases the key. */
static void reindex(struct list *list, json_t *selected)
{
	struct strlist words = {0};
	size_t index;
	json_t *row;
	int cursor = list->cursor;

	strlist_split(&words, list->filter ? list->filter : "", " ");
	list->shown = xreallocarray(list->shown, json_array_size(list->rows) + 1, sizeof(size_t));
	list->count = 0;
	json_array_foreach (list->rows, index, row) {
		if (!passes(list, row, &words))
			continue;
		if (json_equal(key_of(list, row), selected))
			cursor = list->count;
		list->shown[list->count++] = index;
	}
	list->top += cursor - list->cursor;
	list->cursor = clamp_int(cursor, 0, list->count - 1);
	strlist_free(&words);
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

	replace_string(&list->filter, words);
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

bool list_is_marked(const struct list *list, const json_t *row)
{
	return mark_index(list, key_of(list, row)) < json_array_size(list->marks);
}

static int width_wanted(const struct list *list, size_t column)
{
	return max_int(list->widths[column],
	               list->untitled ? 0 : (int)strlen(list->columns[column].title));
}

int list_width_of(const struct list *list, size_t columns)
{
	int width = GUTTER - GAP + MARGIN;

	for (size_t i = 0; i < columns; i++)
		width += min_int(width_wanted(list, i), list->columns[i].widest) + GAP;
	return width;
}

/* A column that has nothing to show, or no room, gets no width. */
static void fit_columns(const struct list *list, int width, int *widths)
{
	int left = width - GUTTER + GAP, *flexible = NULL;
	size_t last = 0;

	for (size_t i = 0; list->columns[i].title; last = i++) {
		const struct column *column = &list->columns[i];
		int wanted = width_wanted(list, i);

		if (width < column->shown_from || !list->widths[i])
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
}

/* Without a row, draws the titles. */
static void draw_cells(const struct list *list, const json_t *row, struct rect line,
                       const int *widths, enum face face)
{
	for (size_t i = 0; list->columns[i].title; i++) {
		struct rich cell = {0};

		/* A sliver of the last column would say nothing. */
		if (widths[i] <= 0 || line.width < min_int(widths[i], 4))
			continue;

		struct rect room = rect_take_left(&line, widths[i]);

		if (row)
			render_cell(&list->columns[i], row, &cell);
		else
			rich_adds(&cell, FACE_MUTED, list->columns[i].title);
		draw_rich(&room, &cell, face);
		rect_take_left(&line, GAP);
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

	fit_columns(list, area.width - MARGIN, widths);
	if (!list->untitled && area.height > 3) {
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
