/* Lays out what a presenter tells as text for the screen. */
#pragma once

#include "ui/text/render.h"

enum sheet_flags {
	SHEET_EXACT = 1, /* someone must judge it, so combining marks are spelled out too */
	SHEET_PAIRS = 2, /* short details stand side by side */
};

enum {
	SHEET_PAIR_WIDTH = 80
};

struct rich_sheet {
	struct sheet sheet;
	struct rich *out;
	unsigned flags;
	int open_width;    /* of a line that has room for a second detail, or 0 */
	struct rich words; /* a requester's, which come last */
};

/* Returns the sheet to present to, which writes to out. */
struct sheet *rich_sheet_begin(struct rich_sheet *rich, struct rich *out, unsigned flags);
void rich_sheet_end(struct rich_sheet *rich);
/* A sheet of only these fields. */
void render_fields(struct rich *out, const struct field *fields, const json_t *object);
