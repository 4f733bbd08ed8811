#include "helpers/ssh/recording/painter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	LARGE_EVENT_BYTES = 32 * 1024,
	/* Bounds what a watcher has to read to learn the present screen. */
	BYTES_BETWEEN_SIZES = 512 * 1024,
	/* Half of a recording is there from the start, and the rest over more than four hours. */
	BYTES_AT_ONCE = MAX_RECORDING_BYTES / 2,
	BYTES_PER_MS = 2,
	BYTES_PER_LINE = MAX_RECORDING_BYTES / MAX_RECORDING_LINES,
};

static bool has_room(const struct painter *painter, int64_t at_ms, size_t bytes)
{
	size_t spent =
		MAX(painter->sent_bytes + painter->output.len, painter->scrolled * BYTES_PER_LINE);

	return spent + bytes < BYTES_AT_ONCE + (size_t)at_ms * BYTES_PER_MS;
}

bool painter_is_full(const struct painter *painter)
{
	return painter->sent_bytes >= MAX_RECORDING_BYTES ||
	       painter->scrolled >= MAX_RECORDING_LINES;
}

static void send_event(struct painter *painter, struct terminal_event event)
{
	struct buf encoded = {0};

	if (painter_is_full(painter))
		return;
	event.at_ms = painter->at_ms;
	terminal_event_write(&event, &encoded);
	painter->sent_bytes += encoded.len;
	painter->send(painter->context, encoded.data, encoded.len);
	buf_free(&encoded);
}

void painter_flush(struct painter *painter)
{
	struct buf *output = &painter->output;

	if (output->len)
		send_event(painter,
		           (struct terminal_event){.data = output->data, .len = output->len});
	buf_truncate(output, 0);
}

void painter_advance(struct painter *painter, int64_t at_ms)
{
	if (at_ms > painter->at_ms || painter->output.len >= LARGE_EVENT_BYTES)
		painter_flush(painter);
	if (at_ms > painter->at_ms)
		painter->at_ms = at_ms;
	painter->is_behind |= !has_room(painter, painter->at_ms, 0);
	painter->has_skipped |= painter->is_behind;
}

static void add_colour(struct buf *out, int base, uint16_t colour)
{
	if (colour > 8)
		buf_addf(out, ";%d;5;%d", base + 8, colour - 1);
	else if (colour)
		buf_addf(out, ";%d", base + colour - 1);
}

static void use_pen(struct painter *painter, struct pen pen)
{
	struct buf *out = &painter->output;

	if (memcmp(&pen, &painter->pen, sizeof(pen)) == 0)
		return;
	buf_adds(out, "\033[0");
	buf_adds(out, pen.styles & PEN_BOLD ? ";1" : "");
	buf_adds(out, pen.styles & PEN_ITALIC ? ";3" : "");
	buf_adds(out, pen.styles & PEN_UNDERLINE ? ";4" : "");
	buf_adds(out, pen.styles & PEN_REVERSE ? ";7" : "");
	add_colour(out, 30, pen.foreground);
	add_colour(out, 40, pen.background);
	buf_addc(out, 'm');
	painter->pen = pen;
}

static void jump(struct painter *painter, int y, int x)
{
	buf_addf(&painter->output, "\033[%d;%dH", y + 1, x + 1);
	painter->y = y;
	painter->x = x;
}

/* Plain lines stay plain lines, for whoever reads the events as text. */
static void move(struct painter *painter, int y, int x)
{
	if (y == painter->y && x == painter->x)
		return;
	if (x || y != painter->y + 1) {
		jump(painter, y, x);
		return;
	}
	buf_adds(&painter->output, "\r\n");
	painter->y = y;
	painter->x = 0;
}

static void write_cells(struct painter *painter, const struct cells *cells, int from, int to)
{
	for (int x = from; x < to; x++) {
		const struct cell *cell = &cells->at[x];

		if (cell->flags & CELL_SECOND_HALF)
			continue;
		use_pen(painter, cell->pen);
		utf8_encode(&painter->output, cell->character ? cell->character : ' ');
		if (cell->accent)
			utf8_encode(&painter->output, cell->accent);
	}
	use_pen(painter, (struct pen){0});
	painter->x = to;
}

static bool is_same_at(const struct cells *a, const struct cells *b, int x)
{
	return x < a->len && x < b->len && memcmp(&a->at[x], &b->at[x], sizeof(struct cell)) == 0;
}

static void draw_change(struct painter *painter, int y, const struct cells *picture)
{
	const struct cells *shown = &painter->rows[y];
	bool is_shorter = picture->len < shown->len;
	int from = 0, to = picture->len;

	while (is_same_at(picture, shown, from))
		from++;
	while (!is_shorter && to > from && is_same_at(picture, shown, to - 1))
		to--;
	if (to > from && picture->at[to - 1].flags & CELL_WIDE)
		to++;
	if (to > from || is_shorter) {
		move(painter, y, from);
		write_cells(painter, picture, from, to);
	}
	if (is_shorter)
		buf_adds(&painter->output, "\033[K");
}

void painter_draw(struct painter *painter, int y, struct cells *picture)
{
	if (!painter->is_behind)
		draw_change(painter, y, picture);
	cells_free(&painter->rows[y]);
	painter->rows[y] = *picture;
	*picture = (struct cells){0};
}

static void shift_rows(struct painter *painter, int top, int bottom, int count)
{
	struct cells *rows = painter->rows + top;
	int lost = abs(count), kept = bottom - top - lost;

	for (int i = 0; i < lost; i++)
		cells_free(&rows[count > 0 ? i : kept + i]);
	memmove(rows + (count > 0 ? 0 : lost), rows + (count > 0 ? lost : 0),
	        (size_t)kept * sizeof(*rows));
	memset(rows + (count > 0 ? kept : 0), 0, (size_t)lost * sizeof(*rows));
}

void painter_scroll(struct painter *painter, int top, int bottom, int count)
{
	struct buf *out = &painter->output;

	shift_rows(painter, top, bottom, count);
	if (painter->is_behind)
		return;
	painter->scrolled += (size_t)abs(count);
	if (count > 0 && !top && bottom == painter->height) {
		if (painter->y != bottom - 1)
			move(painter, bottom - 1, 0);
		for (int i = 0; i < count; i++)
			buf_adds(out, "\r\n");
		painter->x = 0;
		return;
	}
	if (abs(count) == bottom - top) {
		for (int y = top; y < bottom; y++) {
			jump(painter, y, 0);
			buf_adds(out, "\033[K");
		}
		return;
	}
	buf_addf(out, "\033[%d;%dr", top + 1, bottom);
	jump(painter, top, 0);
	/* The terminal that plays it may be taller. Setting margins moves the cursor home. */
	buf_addf(out, "\033[%d%c\033[1;%dr", abs(count), count > 0 ? 'M' : 'L', painter->height);
	painter->x = painter->y = 0;
}

static void send_size(struct painter *painter)
{
	painter_flush(painter);
	painter->sent_at_size = painter->sent_bytes;
	send_event(painter,
	           (struct terminal_event){.rows = painter->height, .columns = painter->width});
	if (painter->hides_cursor)
		buf_adds(&painter->output, "\033[?25l");
}

static void draw_all_again(struct painter *painter)
{
	int cursor_y = painter->y, cursor_x = painter->x;

	send_size(painter);
	for (int y = 0; y < painter->height; y++) {
		jump(painter, y, 0);
		buf_adds(&painter->output, "\033[K");
		write_cells(painter, &painter->rows[y], 0, painter->rows[y].len);
		if (painter->output.len >= LARGE_EVENT_BYTES)
			painter_flush(painter);
	}
	jump(painter, cursor_y, cursor_x);
}

void painter_catch_up(struct painter *painter, int64_t at_ms, bool is_forced)
{
	size_t screen_bytes = (size_t)painter->height * (size_t)painter->width;

	if (!painter->is_behind || (!is_forced && !has_room(painter, at_ms, screen_bytes)))
		return;
	painter_advance(painter, at_ms);
	draw_all_again(painter);
	if (!painter->hides_cursor)
		buf_adds(&painter->output, "\033[?25h");
	painter->is_behind = false;
}

void painter_place_cursor(struct painter *painter, int y, int x, bool is_shown)
{
	if (painter->is_behind) {
		painter->y = y;
		painter->x = x;
		painter->hides_cursor = !is_shown;
		return;
	}
	if (painter->sent_bytes - painter->sent_at_size > BYTES_BETWEEN_SIZES)
		draw_all_again(painter);
	if (is_shown)
		move(painter, y, x);
	if (is_shown == painter->hides_cursor)
		buf_adds(&painter->output, is_shown ? "\033[?25h" : "\033[?25l");
	painter->hides_cursor = !is_shown;
}

void painter_start_over(struct painter *painter, int height, int width)
{
	bool is_first = !painter->height;
	bool is_resized = height != painter->height || width != painter->width;

	for (int y = 0; y < painter->height; y++)
		cells_free(&painter->rows[y]);
	painter->height = height;
	painter->width = width;
	painter->x = painter->y = 0;
	if (painter->is_behind)
		return;
	if (is_resized)
		send_size(painter);
	if (!is_first)
		buf_adds(&painter->output, "\033[H\033[2J");
}

void painter_clear(struct painter *painter)
{
	for (int y = 0; y < painter->height; y++)
		cells_free(&painter->rows[y]);
	buf_free(&painter->output);
}
