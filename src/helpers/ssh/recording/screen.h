/* What a terminal shows. libvterm reads the sequences, and the rows are kept here. */
#pragma once

#include <vterm.h>

#include "base/term_filter.h"
#include "helpers/ssh/recording/row.h"

/* Each is called before the screen changes. y is a row's place. */
struct screen_hooks {
	/* Text is overwritten, erased or moved, from that column on. */
	void (*will_lose)(void *context, int y, int column);
	/* character is 0 unless one is drawn. */
	void (*will_change)(void *context, int y, int to_column, uint32_t character);
	void (*will_feed_line)(void *context, int y);
	/* The rows from top to before bottom move up by count, or down if that is negative. */
	void (*will_scroll)(void *context, int top, int bottom, int count);
	/* Takes over a row that has scrolled out at the top of the screen. */
	void (*keep)(void *context, struct row *row);
	/* All rows are replaced, and after that was_replaced is called. */
	void (*will_replace)(void *context);
	void (*was_replaced)(void *context);
	void *context;
};

struct screen {
	struct row **rows;
	int height, width;
	VTermPos cursor;
	bool shows_cursor;
	struct row **main_rows; /* while a program has the alternate screen */
	unsigned source;        /* for new rows */

	struct screen_hooks hooks;
	VTerm *vterm;
	struct term_filter filter;
	struct pen pen;
	uint64_t last_id;
	uint64_t at_margin; /* the row that was just written to its end, or 0 */
	bool accents_pile_up;
};

/* Sizes are brought within the bounds of a recording. */
void screen_init(struct screen *screen, int height, int width, struct screen_hooks hooks);
void screen_clear(struct screen *screen);
void screen_write(struct screen *screen, const char *data, size_t len);
void screen_resize(struct screen *screen, int height, int width);
/* Of its row's text. */
bool screen_cursor_is_at_end(const struct screen *screen);
