#include "ui/widgets/draw.h"

#include "ui/widgets/pager.h"

struct rect rect_take_top(struct rect *area, int height)
{
	struct rect taken = *area;

	taken.height = clamp_int(height, 0, area->height);
	area->y += taken.height;
	area->height -= taken.height;
	return taken;
}

struct rect rect_take_bottom(struct rect *area, int height)
{
	struct rect taken = *area;

	taken.height = clamp_int(height, 0, area->height);
	area->height -= taken.height;
	taken.y += area->height;
	return taken;
}

struct rect rect_take_left(struct rect *area, int width)
{
	struct rect taken = *area;

	taken.width = clamp_int(width, 0, area->width);
	area->x += taken.width;
	area->width -= taken.width;
	return taken;
}

struct rect rect_inset(struct rect area, int rows, int columns)
{
	return (struct rect){area.y + rows, area.x + columns, max_int(0, area.height - 2 * rows),
	                     max_int(0, area.width - 2 * columns)};
}

bool rect_holds(struct rect area, int y, int x)
{
	return y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
}

static struct glyph glyph_of(enum face face, const char *character)
{
	struct rich text = {0};
	struct glyph glyph;

	rich_adds(&text, face, character);

	struct reader reader = rich_read(&text, 0);

	reader_next(&reader, &glyph);
	rich_free(&text);
	return glyph;
}

static void draw_glyph(struct rect *line, const struct glyph *glyph)
{
	if (line->height > 0 && glyph->width <= line->width)
		terminal_put(line->y, line->x, glyph);
	rect_take_left(line, glyph->width);
}

void draw_rich(struct rect *line, const struct rich *text, enum face face)
{
	struct reader reader = rich_read(text, 0);
	struct glyph glyph, following;

	while (line->width > 0 && reader_next(&reader, &glyph)) {
		struct reader ahead = reader;
		bool cut = glyph.width > line->width ||
		           (glyph.width == line->width && reader_next(&ahead, &following));

		if (cut)
			glyph = glyph_of(glyph.style.face, symbol("…", "~"));
		if (face != FACE_TEXT)
			glyph.style = (struct style){.face = face};
		draw_glyph(line, &glyph);
		if (cut)
			break;
	}
}

void draw_text(struct rect *line, enum face face, const char *text)
{
	struct rich rich = {0};

	rich_adds(&rich, face, text);
	draw_rich(line, &rich, FACE_TEXT);
	rich_free(&rich);
}

void draw_rich_right(struct rect *line, const struct rich *text, enum face face)
{
	struct rect end = *line;
	int width = rich_width(text);

	if (width > line->width)
		return;
	*line = rect_take_left(&end, line->width - width);
	draw_rich(&end, text, face);
}

void draw_fill(struct rect area, enum face face, const char *character)
{
	struct glyph glyph = glyph_of(face, character);

	while (area.height > 0)
		for (struct rect line = rect_take_top(&area, 1); line.width > 0;)
			draw_glyph(&line, &glyph);
}

int draw_wrapped(struct rect area, struct rich *text)
{
	struct pager pager = {0};

	pager_add(&pager, text);
	pager_draw(&pager, area);

	int rows = pager_measure(&pager, area.width);

	pager_free(&pager);
	return rows;
}

enum piece {
	PIECE_ACROSS,
	PIECE_DOWN,
	PIECE_TOP_LEFT,
	PIECE_TOP_RIGHT,
	PIECE_BOTTOM_LEFT,
	PIECE_BOTTOM_RIGHT,
};

static void draw_piece(struct rect area, const struct frame *frame, enum piece piece)
{
	static const char *const unicode[2][6] = {{"─", "│", "╭", "╮", "╰", "╯"},
	                                          {"━", "┃", "┏", "┓", "┗", "┛"}};
	static const char *const ascii[2][6] = {{"-", "|", "+", "+", "+", "+"},
	                                        {"=", "|", "+", "+", "+", "+"}};

	draw_fill(area, frame->face,
	          symbol(unicode[frame->heavy][piece], ascii[frame->heavy][piece]));
}

static void draw_sides(struct rect area, const struct frame *frame)
{
	int right = area.x + area.width - 1, bottom = area.y + area.height - 1;

	draw_piece((struct rect){bottom, area.x, 1, area.width}, frame, PIECE_ACROSS);
	draw_piece((struct rect){area.y, area.x, area.height, 1}, frame, PIECE_DOWN);
	draw_piece((struct rect){area.y, right, area.height, 1}, frame, PIECE_DOWN);
	draw_piece((struct rect){area.y, area.x, 1, 1}, frame, PIECE_TOP_LEFT);
	draw_piece((struct rect){area.y, right, 1, 1}, frame, PIECE_TOP_RIGHT);
	draw_piece((struct rect){bottom, area.x, 1, 1}, frame, PIECE_BOTTOM_LEFT);
	draw_piece((struct rect){bottom, right, 1, 1}, frame, PIECE_BOTTOM_RIGHT);
}

struct rect draw_frame_edges(struct rect area, const struct frame *frame)
{
	struct rect inside = area, top = rect_take_top(&inside, 1);

	draw_fill(inside, FACE_TEXT, " ");
	draw_piece(top, frame, PIECE_ACROSS);
	if (frame->sides) {
		draw_sides(area, frame);
		inside = rect_inset(area, 1, 1);
	}
	return inside;
}

void draw_frame_titles(struct rect area, struct frame *frame)
{
	struct rect top = rect_inset(rect_take_top(&area, 1), 0, 2);
	struct rich caption = {0};

	draw_text(&top, FACE_TEXT, " ");
	draw_rich(&top, &frame->title, FACE_TEXT);
	draw_text(&top, FACE_TEXT, " ");
	if (frame->caption.bytes.len) {
		rich_adds(&caption, FACE_TEXT, " ");
		rich_append(&caption, &frame->caption);
		rich_adds(&caption, FACE_TEXT, " ");
		if (rich_width(&caption) > top.width)
			draw_rich(&top, &caption, FACE_TEXT);
		else
			draw_rich_right(&top, &caption, FACE_TEXT);
	}
	rich_free(&caption);
	rich_free(&frame->title);
	rich_free(&frame->caption);
}
