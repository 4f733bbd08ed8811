#include "helpers/ssh/recording/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "protocol/terminal.h"

enum {
	TAB_WIDTH = 8,
	/* Bounds what the filter makes of it, and what libvterm puts on the stack. */
	PIECE_BYTES = 256,
	MOST_ACCENTS = 32,
};

#define TELL(screen, hook, ...) (screen)->hooks.hook((screen)->hooks.context, __VA_ARGS__)

static int within(int value, int least, int most)
{
	return MAX(least, MIN(value, most));
}

static struct row *row_new(struct screen *screen)
{
	struct row *row = xmalloc(sizeof(*row));

	*row = (struct row){.id = ++screen->last_id,
	                    .source = screen->source,
	                    .is_redrawn = screen->main_rows != NULL};
	return row;
}

static struct row **rows_new(struct screen *screen)
{
	struct row **rows = xcalloc(MOST_RECORDED_ROWS, sizeof(struct row *));

	for (int y = 0; y < screen->height; y++)
		rows[y] = row_new(screen);
	return rows;
}

static void rows_free(const struct screen *screen, struct row **rows)
{
	for (int y = 0; rows && y < screen->height; y++)
		row_free(rows[y]);
	free(rows);
}

static bool has_text(const struct row *row, int from, int to)
{
	for (int x = from; x < to && x < row->cells.len; x++)
		if (!cell_is_blank(&row->cells.at[x]))
			return true;
	return false;
}

static void note_wrap(struct screen *screen, VTermPos pos, int width)
{
	if (!pos.col && pos.row && screen->rows[pos.row - 1]->id == screen->at_margin)
		screen->rows[pos.row - 1]->wraps = true;
	/* A wide character that comes next may not fit. */
	screen->at_margin = pos.col + width >= screen->width - 1 ? screen->rows[pos.row]->id : 0;
}

static void note_accents(struct screen *screen, const uint32_t *chars)
{
	size_t count = 0;

	while (count <= MOST_ACCENTS && chars[count])
		count++;
	screen->accents_pile_up |= count > MOST_ACCENTS;
}

static int put_glyph(VTermGlyphInfo *glyph, VTermPos pos, void *context)
{
	struct screen *screen = context;
	int width = glyph->width > 1 ? 2 : 1, end = pos.col + width;

	note_accents(screen, glyph->chars);
	if (glyph->width < 1 || !glyph->chars[0] || pos.row < 0 || pos.row >= screen->height ||
	    pos.col < 0 || end > screen->width)
		return 1;
	note_wrap(screen, pos, width);
	screen->cursor = pos;

	struct row *row = screen->rows[pos.row];
	struct cells *cells = &row->cells;
	struct cell cell = {glyph->chars[0], glyph->chars[1], screen->pen, 0};
	/* Line editors move to the right by drawing what is there. */
	bool is_same = pos.col < cells->len && cells->at[pos.col].character == cell.character;
	bool follows_tab = !row->is_redrawn && pos.col % TAB_WIDTH == 0;
	int old_len = cells->len;

	if (is_same)
		cell.flags = cells->at[pos.col].flags & CELL_MASKED;
	else if (has_text(row, pos.col, end))
		TELL(screen, will_lose, pos.row, pos.col);
	TELL(screen, will_change, pos.row, end, cell.character);
	cells_extend(cells, end);
	for (int x = old_len; follows_tab && x < pos.col; x++)
		cells->at[x].flags = CELL_TAB;
	cells->at[pos.col] = cell;
	if (width == 2) {
		cells->at[pos.col].flags |= CELL_WIDE;
		cells->at[pos.col + 1] = (struct cell){.flags = cell.flags | CELL_SECOND_HALF};
	}
	return 1;
}

static int move_cursor(VTermPos pos, VTermPos old UNUSED, int visible UNUSED, void *context)
{
	struct screen *screen = context;

	pos.row = within(pos.row, 0, screen->height - 1);
	pos.col = within(pos.col, 0, screen->width - 1);
	if (pos.row != screen->cursor.row || pos.col < screen->width - 1)
		screen->at_margin = 0;
	if (pos.row == screen->cursor.row + 1)
		TELL(screen, will_feed_line, screen->cursor.row);
	screen->cursor = pos;
	return 1;
}

static void erase_in_row(struct screen *screen, int y, int from, int to)
{
	struct row *row = screen->rows[y];
	struct cells *cells = &row->cells;

	if (from >= cells->len || from >= to)
		return;
	if (has_text(row, from, to))
		TELL(screen, will_lose, y, from);
	TELL(screen, will_change, y, 0, 0);
	if (to < cells->len) {
		memset(cells->at + from, 0, (size_t)(to - from) * sizeof(struct cell));
	} else {
		cells->len = from;
		row->wraps = false;
	}
}

static void erase_all(struct screen *screen)
{
	screen->hooks.will_replace(screen->hooks.context);
	rows_free(screen, screen->rows);
	screen->rows = rows_new(screen);
	screen->hooks.was_replaced(screen->hooks.context);
}

static VTermRect clamp(const struct screen *screen, VTermRect rect)
{
	return (VTermRect){
		within(rect.start_row, 0, screen->height), within(rect.end_row, 0, screen->height),
		within(rect.start_col, 0, screen->width), within(rect.end_col, 0, screen->width)};
}

static int erase(VTermRect rect, int selective UNUSED, void *context)
{
	struct screen *screen = context;

	rect = clamp(screen, rect);

	bool is_wide = !rect.start_col && rect.end_col == screen->width;
	/* Erasing from the top left corner comes as the first row, and then the others. */
	bool from_top = !rect.start_row || (rect.start_row == 1 && !screen->rows[0]->cells.len);

	if (is_wide && from_top && rect.end_row == screen->height) {
		erase_all(screen);
		return 1;
	}
	for (int y = rect.start_row; y < rect.end_row; y++)
		erase_in_row(screen, y, rect.start_col, rect.end_col);
	return 1;
}

/* Deletes count cells at column, or inserts them if that is negative. */
static void shift_in_row(struct screen *screen, int y, int column, int count)
{
	struct cells *cells = &screen->rows[y]->cells;
	int len = cells->len;

	if (column >= len)
		return;
	TELL(screen, will_lose, y, column);
	TELL(screen, will_change, y, screen->width, 0);
	if (count > 0) {
		count = MIN(count, len - column);
		memmove(cells->at + column, cells->at + column + count,
		        (size_t)(len - column - count) * sizeof(struct cell));
		cells->len -= count;
		return;
	}
	cells_extend(cells, len - count);
	memmove(cells->at + column - count, cells->at + column,
	        (size_t)(len - column) * sizeof(struct cell));
	memset(cells->at + column, 0, (size_t)-count * sizeof(struct cell));
	cells->len = MIN(cells->len, screen->width);
}

static void scroll_rows(struct screen *screen, int top, int bottom, int count)
{
	struct row **rows = screen->rows;
	int lost = abs(count), kept = bottom - top - lost;
	int first_lost = count > 0 ? top : top + kept, first_new = count > 0 ? top + kept : top;

	if (count == 1 && screen->cursor.row == bottom - 1)
		TELL(screen, will_feed_line, bottom - 1);
	TELL(screen, will_scroll, top, bottom, count);
	for (int y = first_lost; y < first_lost + lost; y++) {
		if (count > 0 && !top)
			TELL(screen, keep, rows[y]);
		else
			row_free(rows[y]);
	}
	memmove(rows + top + (count > 0 ? 0 : lost), rows + top + (count > 0 ? lost : 0),
	        (size_t)kept * sizeof(struct row *));
	for (int y = first_new; y < first_new + lost; y++)
		rows[y] = row_new(screen);
}

static int scroll(VTermRect rect, int up, int left, void *context)
{
	struct screen *screen = context;

	rect = clamp(screen, rect);

	int height = rect.end_row - rect.start_row;

	if (up && height > 0)
		scroll_rows(screen, rect.start_row, rect.end_row, within(up, -height, height));
	for (int y = rect.start_row; left && y < rect.end_row; y++)
		shift_in_row(screen, y, rect.start_col,
		             within(left, -screen->width, screen->width));
	return 1;
}

static uint16_t colour_number(const VTermColor *colour)
{
	if (VTERM_COLOR_IS_DEFAULT_FG(colour) || VTERM_COLOR_IS_DEFAULT_BG(colour))
		return 0;
	if (VTERM_COLOR_IS_INDEXED(colour))
		return colour->indexed.idx + 1;
	/* The nearest in the cube of 6 by 6 by 6 that follows the first 16. */
	return (uint16_t)(17 + 36 * (colour->rgb.red / 51) + 6 * (colour->rgb.green / 51) +
	                  colour->rgb.blue / 51);
}

static void set_style(struct pen *pen, uint16_t style, bool on)
{
	pen->styles = on ? pen->styles | style : pen->styles & (uint16_t)~style;
}

static int set_pen(VTermAttr attribute, VTermValue *value, void *context)
{
	struct pen *pen = &((struct screen *)context)->pen;

	if (attribute == VTERM_ATTR_FOREGROUND)
		pen->foreground = colour_number(&value->color);
	else if (attribute == VTERM_ATTR_BACKGROUND)
		pen->background = colour_number(&value->color);
	else if (attribute == VTERM_ATTR_BOLD)
		set_style(pen, PEN_BOLD, value->boolean);
	else if (attribute == VTERM_ATTR_ITALIC)
		set_style(pen, PEN_ITALIC, value->boolean);
	else if (attribute == VTERM_ATTR_UNDERLINE)
		set_style(pen, PEN_UNDERLINE, value->number);
	else if (attribute == VTERM_ATTR_REVERSE)
		set_style(pen, PEN_REVERSE, value->boolean);
	return 1;
}

static void switch_screen(struct screen *screen)
{
	screen->hooks.will_replace(screen->hooks.context);
	if (screen->main_rows) {
		rows_free(screen, screen->rows);
		screen->rows = screen->main_rows;
		screen->main_rows = NULL;
	} else {
		screen->main_rows = screen->rows;
		screen->rows = rows_new(screen);
	}
	screen->hooks.was_replaced(screen->hooks.context);
}

static int set_property(VTermProp property, VTermValue *value, void *context)
{
	struct screen *screen = context;

	if (property == VTERM_PROP_CURSORVISIBLE)
		screen->shows_cursor = value->boolean;
	else if (property == VTERM_PROP_ALTSCREEN && !value->boolean != !screen->main_rows)
		switch_screen(screen);
	return 1;
}

/* The person's own terminal answers questions. */
static void drop_answer(const char *bytes UNUSED, size_t len UNUSED, void *context UNUSED)
{
}

void screen_init(struct screen *screen, int height, int width, struct screen_hooks hooks)
{
	static const VTermStateCallbacks callbacks = {
		.putglyph = put_glyph,
		.movecursor = move_cursor,
		.scrollrect = scroll,
		.erase = erase,
		.setpenattr = set_pen,
		.settermprop = set_property,
	};

	*screen = (struct screen){
		.height = within(height, FEWEST_RECORDED_ROWS, MOST_RECORDED_ROWS),
		.width = within(width, FEWEST_RECORDED_COLUMNS, MOST_RECORDED_COLUMNS),
		.shows_cursor = true,
		.hooks = hooks,
		.filter.for_emulator = true,
	};
	screen->rows = rows_new(screen);
	screen->vterm = vterm_new(screen->height, screen->width);
	vterm_set_utf8(screen->vterm, 1);
	vterm_output_set_callback(screen->vterm, drop_answer, NULL);

	VTermState *state = vterm_obtain_state(screen->vterm);

	vterm_state_reset(state, 1);
	/* The first restoring of the cursor would otherwise hide it, and draw in black. */
	vterm_input_write(screen->vterm, "\0337", 2);
	vterm_state_set_callbacks(state, &callbacks, screen);
}

void screen_clear(struct screen *screen)
{
	vterm_free(screen->vterm);
	rows_free(screen, screen->rows);
	rows_free(screen, screen->main_rows);
}

void screen_write(struct screen *screen, const char *data, size_t len)
{
	struct buf safe = SECRET_BUF;

	for (size_t at = 0; at < len; at += PIECE_BYTES) {
		/* libvterm would keep them all, and copy them for each new one. */
		if (screen->accents_pile_up)
			buf_addc(&safe, '?');
		screen->accents_pile_up = false;
		term_filter_feed(&screen->filter, data + at, MIN(len - at, PIECE_BYTES), &safe);
		vterm_input_write(screen->vterm, buf_str(&safe), safe.len);
		buf_truncate(&safe, 0);
	}
	buf_free(&safe);
}

static void resize_rows(struct screen *screen, struct row **rows, int height, int width)
{
	for (int y = height; y < screen->height; y++)
		row_free(rows[y]);
	for (int y = screen->height; y < height; y++)
		rows[y] = row_new(screen);
	for (int y = 0; y < height; y++)
		rows[y]->cells.len = MIN(rows[y]->cells.len, width);
}

static void write_own(struct screen *screen, struct buf *sequence)
{
	vterm_input_write(screen->vterm, sequence->data, sequence->len);
	buf_free(sequence);
}

void screen_resize(struct screen *screen, int height, int width)
{
	VTermPos cursor = screen->cursor;
	struct buf sequence = {0};

	height = within(height, FEWEST_RECORDED_ROWS, MOST_RECORDED_ROWS);
	width = within(width, FEWEST_RECORDED_COLUMNS, MOST_RECORDED_COLUMNS);
	if (height == screen->height && width == screen->width)
		return;

	/* As on a terminal, the cursor's row stays in sight. */
	int excess = MAX(cursor.row + 1 - height, 0);

	/* libvterm keeps margins that no longer fit. */
	buf_adds(&sequence, "\033[r");
	if (excess)
		buf_addf(&sequence, "\033[%dS", excess);
	buf_addf(&sequence, "\033[%d;%dH", cursor.row - excess + 1, MIN(cursor.col + 1, width));
	write_own(screen, &sequence);
	screen->hooks.will_replace(screen->hooks.context);
	resize_rows(screen, screen->rows, height, width);
	if (screen->main_rows)
		resize_rows(screen, screen->main_rows, height, width);
	screen->height = height;
	screen->width = width;
	vterm_set_size(screen->vterm, height, width);
	screen->hooks.was_replaced(screen->hooks.context);
}

bool screen_cursor_is_at_end(const struct screen *screen)
{
	int len = screen->rows[screen->cursor.row]->cells.len;

	return screen->cursor.col >= MIN(len, screen->width - 1);
}
