/* Drawing lines and frames. Each function stays inside the width that it is given. */
#pragma once

#include "ui/term/terminal.h"

static inline int min_int(int a, int b)
{
	return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
	return a > b ? a : b;
}

/* low wins if the two cross. */
static inline int clamp_int(int value, int low, int high)
{
	return max_int(low, min_int(value, high));
}

/* Each removes up to that much from one side of area, and returns it. */
struct rect rect_take_top(struct rect *area, int height);
struct rect rect_take_bottom(struct rect *area, int height);
struct rect rect_take_left(struct rect *area, int width);
struct rect rect_inset(struct rect area, int rows, int columns);
bool rect_holds(struct rect area, int y, int x);

/*
 * Draws the first line of text, ending in an ellipsis if it is too long, and moves the left edge of
 * line past it. Any face but FACE_TEXT replaces the text's own.
 */
void draw_rich(struct rect *line, const struct rich *text, enum face face);
void draw_text(struct rect *line, enum face face, const char *text);
/* Draws at the right end if it fits, and moves that edge. */
void draw_rich_right(struct rect *line, const struct rich *text, enum face face);
/* Fills area with one character. */
void draw_fill(struct rect area, enum face face, const char *character);
/* Wraps text within area, and returns how many rows all of it needs. A height of 0 only measures.
 */
int draw_wrapped(struct rect area, struct rich *text);

struct frame {
	enum face face;
	bool heavy; /* tells focus without colour */
	bool sides; /* without them there is only the top rule, and text can be selected cleanly */
	struct rich title, caption;
};

/* Clears area, and returns the inside. */
struct rect draw_frame_edges(struct rect area, const struct frame *frame);
/* Also frees them. */
void draw_frame_titles(struct rect area, struct frame *frame);
