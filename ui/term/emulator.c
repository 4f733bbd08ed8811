#include "ui/term/emulator.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <vterm.h>
#include <wchar.h>

#include "base/term_filter.h"

enum {
	LEAST_SIZE = 4,
	MOST_ROWS = 300,
	MOST_COLUMNS = 1000,
	KEPT_LINES = 2000,
	SLICE_BYTES = 1024, /* repeats make it longer, and libvterm keeps it on the stack */
};

/* Without its trailing blanks. */
struct old_line {
	VTermScreenCell *cells;
	int len;
};

struct emulator {
	VTerm *vterm;
	VTermScreen *screen;
	struct term_filter filter;
	struct buf input;
	int rows, columns;
	bool cursor_visible;

	struct old_line old[KEPT_LINES]; /* a ring */
	int next_old, old_count, scrolled;
};

static void keep_input(const char *bytes, size_t len, void *context)
{
	buf_add(&((struct emulator *)context)->input, bytes, len);
}

static int note_property(VTermProp property, VTermValue *value, void *context)
{
	if (property == VTERM_PROP_CURSORVISIBLE)
		((struct emulator *)context)->cursor_visible = value->boolean;
	return 1;
}

static bool is_blank(const VTermScreenCell *cell)
{
	return !cell->chars[0] && !cell->attrs.reverse && VTERM_COLOR_IS_DEFAULT_BG(&cell->bg);
}

static int keep_line(int len, const VTermScreenCell *cells, void *context)
{
	struct emulator *emulator = context;
	struct old_line *line = &emulator->old[emulator->next_old];

	while (len && is_blank(&cells[len - 1]))
		len--;
	line->cells = xreallocarray(line->cells, (size_t)len + 1, sizeof(*cells));
	line->len = len;
	memcpy(line->cells, cells, (size_t)len * sizeof(*cells));
	emulator->next_old = (emulator->next_old + 1) % KEPT_LINES;
	emulator->old_count = MIN(emulator->old_count + 1, KEPT_LINES);
	/* What is being read stays where it is. */
	if (emulator->scrolled)
		emulator_scroll(emulator, -1);
	return 1;
}

static int bounded(int size, int most)
{
	return MAX(LEAST_SIZE, MIN(size, most));
}

struct emulator *emulator_new(int rows, int columns)
{
	static const VTermScreenCallbacks callbacks = {.settermprop = note_property,
	                                               .sb_pushline = keep_line};
	struct emulator *emulator = xcalloc(1, sizeof(*emulator));

	emulator->rows = bounded(rows, MOST_ROWS);
	emulator->columns = bounded(columns, MOST_COLUMNS);
	emulator->filter = (struct term_filter){.for_emulator = true, .checks_widths = true};
	emulator->input.secret = true;
	emulator->vterm = vterm_new(emulator->rows, emulator->columns);
	vterm_set_utf8(emulator->vterm, true);
	vterm_output_set_callback(emulator->vterm, keep_input, emulator);
	emulator->screen = vterm_obtain_screen(emulator->vterm);
	vterm_screen_set_callbacks(emulator->screen, &callbacks, emulator);
	vterm_screen_enable_altscreen(emulator->screen, true);
	vterm_screen_reset(emulator->screen, true);
	/* The first restoring of the cursor would otherwise find no colours. */
	vterm_input_write(emulator->vterm, "\0337", 2);
	return emulator;
}

void emulator_free(struct emulator *emulator)
{
	if (!emulator)
		return;
	vterm_free(emulator->vterm);
	for (int i = 0; i < KEPT_LINES; i++)
		free(emulator->old[i].cells);
	buf_free(&emulator->input);
	free(emulator);
}

struct rect emulator_size(const struct emulator *emulator)
{
	return (struct rect){.height = emulator->rows, .width = emulator->columns};
}

static VTermPos cursor_of(const struct emulator *emulator)
{
	VTermPos cursor;

	vterm_state_get_cursorpos(vterm_obtain_state(emulator->vterm), &cursor);
	return cursor;
}

static void place_cursor(struct emulator *emulator, VTermPos cursor)
{
	char move[32];
	int len = snprintf(move, sizeof(move), "\033[%d;%dH", MAX(cursor.row, 0) + 1,
	                   MAX(cursor.col, 0) + 1);

	vterm_input_write(emulator->vterm, move, (size_t)len);
}

bool emulator_resize(struct emulator *emulator, int rows, int columns)
{
	static const char whole_region[] = "\033[r";

	rows = bounded(rows, MOST_ROWS);
	columns = bounded(columns, MOST_COLUMNS);
	if (rows == emulator->rows && columns == emulator->columns)
		return false;

	/* libvterm would keep a scrolling region, and a cursor, that lie outside the new size. */
	VTermPos cursor = cursor_of(emulator);

	vterm_input_write(emulator->vterm, whole_region, strlen(whole_region));
	place_cursor(emulator, cursor);
	vterm_set_size(emulator->vterm, rows, columns);
	place_cursor(emulator, cursor_of(emulator));
	emulator->rows = rows;
	emulator->columns = columns;
	return true;
}

void emulator_write(struct emulator *emulator, const char *data, size_t len)
{
	struct buf safe = {0};

	for (size_t at = 0; at < len; at += SLICE_BYTES) {
		buf_truncate(&safe, 0);
		term_filter_feed(&emulator->filter, data + at, MIN(len - at, SLICE_BYTES), &safe);
		vterm_input_write(emulator->vterm, buf_str(&safe), safe.len);
	}
	buf_free(&safe);
}

static void paste(struct emulator *emulator, const struct key *key)
{
	vterm_keyboard_start_paste(emulator->vterm);
	for (size_t i = 0; i < key->len; i++)
		/* With an escape, pasted text could end the paste and go on as keys. */
		if (key->text[i] != K_ESCAPE)
			buf_addc(&emulator->input,
			         (char)(key->text[i] == '\n' ? '\r' : key->text[i]));
	vterm_keyboard_end_paste(emulator->vterm);
}

void emulator_press(struct emulator *emulator, const struct key *key)
{
	/* Their bytes depend on the terminal's type, or on a mode that the program sets. */
	static const struct {
		uint32_t code;
		VTermKey key;
	} translated[] = {
		{K_UP, VTERM_KEY_UP},       {K_DOWN, VTERM_KEY_DOWN}, {K_LEFT, VTERM_KEY_LEFT},
		{K_RIGHT, VTERM_KEY_RIGHT}, {K_HOME, VTERM_KEY_HOME}, {K_END, VTERM_KEY_END},
	};

	emulator->scrolled = 0;
	if (key->code == K_PASTE) {
		paste(emulator, key);
		return;
	}

	bool has_modifier = memchr(key->text, ';', key->len);

	for (size_t i = 0; !has_modifier && i < ARRAY_LEN(translated); i++) {
		if (key->code == translated[i].code) {
			vterm_keyboard_key(emulator->vterm, translated[i].key, VTERM_MOD_NONE);
			return;
		}
	}
	buf_add(&emulator->input, key->text, key->len);
}

struct buf *emulator_input(struct emulator *emulator)
{
	return &emulator->input;
}

void emulator_scroll(struct emulator *emulator, int rows)
{
	emulator->scrolled = MAX(0, MIN(emulator->scrolled - rows, emulator->old_count));
}

int emulator_scrolled(const struct emulator *emulator)
{
	return emulator->scrolled;
}

/* A negative row is one that has left the screen. */
static bool get_cell(const struct emulator *emulator, int row, int column, VTermScreenCell *cell)
{
	if (row >= 0)
		return vterm_screen_get_cell(emulator->screen, (VTermPos){row, column}, cell);

	const struct old_line *line =
		&emulator->old[(emulator->next_old + row + KEPT_LINES) % KEPT_LINES];

	if (column >= line->len)
		return false;
	*cell = line->cells[column];
	return true;
}

static int colour_of(const VTermColor *colour)
{
	if (colour->type & VTERM_COLOR_DEFAULT_MASK)
		return 0;
	if (VTERM_COLOR_IS_INDEXED(colour))
		return colour->indexed.idx + 1;
	return palette_nearest(colour->rgb.red << 16 | colour->rgb.green << 8 | colour->rgb.blue,
	                       256) +
	       1;
}

static struct look look_of(const VTermScreenCell *cell)
{
	struct look look = {0, colour_of(&cell->fg), colour_of(&cell->bg)};

	look.attributes |= cell->attrs.bold ? ATTRIBUTE_BOLD : 0;
	look.attributes |= cell->attrs.italic ? ATTRIBUTE_ITALIC : 0;
	look.attributes |= cell->attrs.underline ? ATTRIBUTE_UNDERLINE : 0;
	look.attributes |= cell->attrs.reverse ? ATTRIBUTE_REVERSE : 0;
	return look;
}

static bool is_drawable(uint32_t codepoint, int width)
{
	if (codepoint < 0x80)
		return width == 1 && key_is_printable(codepoint);
	return rich_allows_unicode() && !codepoint_is_hidden(codepoint) &&
	       wcwidth((wchar_t)codepoint) == width;
}

struct glyph emulator_glyph(const struct emulator *emulator, int row, int column)
{
	struct glyph glyph = {.codepoints = {' '}, .width = 1};
	VTermScreenCell cell;

	if (!get_cell(emulator, row - emulator->scrolled, column, &cell))
		return glyph;
	glyph.style.look = look_of(&cell);
	if (cell.chars[0] == UINT32_MAX)
		glyph.width = 0;
	if (!cell.chars[0] || !glyph.width)
		return glyph;
	glyph.width = cell.width == 2 && column + 1 < emulator->columns ? 2 : 1;
	if (!is_drawable(cell.chars[0], glyph.width)) {
		glyph.codepoints[0] = codepoint_is_hidden(cell.chars[0]) ? ' ' : '?';
		glyph.width = 1;
		return glyph;
	}
	glyph.codepoints[0] = cell.chars[0];
	for (int i = 1; i <= GLYPH_MAX_MARKS && is_drawable(cell.chars[i], 0); i++)
		glyph.codepoints[i] = cell.chars[i];
	return glyph;
}

/* Without its trailing blanks. */
static void read_row(const struct emulator *emulator, int row, struct buf *text)
{
	size_t end = 0;

	buf_truncate(text, 0);
	for (int column = 0; column < emulator->columns; column++) {
		struct glyph glyph = emulator_glyph(emulator, row, column);

		for (const uint32_t *at = glyph.codepoints; glyph.width && *at; at++) {
			char bytes[MB_LEN_MAX];
			size_t len = wcrtomb(bytes, (wchar_t)*at, &(mbstate_t){0});

			if (len != (size_t)-1)
				buf_add(text, bytes, len);
			if (*at != ' ')
				end = text->len;
		}
	}
	buf_truncate(text, end);
}

void emulator_take_last_lines(struct emulator *emulator, int most, struct rich *out)
{
	static const char normal_screen[] = "\033[?1047l";
	struct buf text = {0};
	int end = emulator->rows;

	vterm_input_write(emulator->vterm, normal_screen, strlen(normal_screen));
	emulator->scrolled = 0;
	for (; end > -emulator->old_count; end--) {
		read_row(emulator, end - 1, &text);
		if (text.len)
			break;
	}
	for (int row = MAX(end - most, -emulator->old_count); row < end; row++) {
		read_row(emulator, row, &text);
		rich_add(out, FACE_TEXT, buf_str(&text), text.len);
		rich_newline(out);
	}
	buf_free(&text);
}

void emulator_draw(const struct emulator *emulator, struct rect area, bool with_cursor)
{
	VTermPos cursor = cursor_of(emulator);
	int rows = MIN(area.height, emulator->rows), columns = MIN(area.width, emulator->columns);
	int top = MAX(0, cursor.row + 1 - rows);

	for (int row = 0; row < rows; row++) {
		for (int column = 0; column < columns; column++) {
			struct glyph glyph = emulator_glyph(emulator, top + row, column);

			if (glyph.width && column + glyph.width <= columns)
				terminal_put(area.y + row, area.x + column, &glyph);
		}
	}
	if (with_cursor && emulator->cursor_visible && !emulator->scrolled && cursor.col < columns)
		terminal_place_cursor(area.y + cursor.row - top, area.x + cursor.col);
}
