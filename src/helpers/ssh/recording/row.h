/* One row of a terminal's screen, and the masked picture of it that is recorded. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum pen_style {
	PEN_BOLD = 1,
	PEN_ITALIC = 2,
	PEN_UNDERLINE = 4,
	PEN_REVERSE = 8,
};

struct pen {
	uint16_t foreground, background; /* one more than an index among 256; 0 for the default */
	uint16_t styles;
};

enum cell_flags {
	CELL_WIDE = 1,
	CELL_SECOND_HALF = 2, /* of a wide character */
	CELL_TAB = 4,         /* the cursor jumped over it to a tab stop */
	CELL_SUSPECT = 8,     /* part of a secret, as the text stands now */
	CELL_SECRET = 16,     /* it was one, and stays one whatever becomes of the text around it */
	CELL_FOUND = 32,      /* only during a search for secrets */
	CELL_MASKED = CELL_SUSPECT | CELL_SECRET,
};

/* All zeroes is a blank. */
struct cell {
	uint32_t character, accent;
	struct pen pen;
	uint16_t flags;
};

struct cells {
	struct cell *at;
	int len, room;
};

struct row {
	struct cells cells;
	uint64_t id;
	bool wraps; /* its line goes on in the next row */

	/* For secrets.c. */
	unsigned source;    /* what the command that printed it is known to print */
	bool has_prompt;    /* its line does */
	bool awaited_input; /* the cursor has rested at its end, after what may be a prompt */
	bool has_new_secret;

	/* For review.c. The numbers are those of steps, or 0. */
	uint64_t last_picture, last_text;
	bool awaits_picture; /* last_picture is yet to be taken */
	int changed_to;      /* the column up to which it was written since it was searched */
	bool is_unwritten;   /* the transcript lacks it */
	bool is_redrawn;     /* the transcript has had other text from its place */
	bool was_open;       /* the cursor was in its line when it was last searched */
	bool was_left;       /* by a line feed, since then */
	bool is_typed, had_secret, hid_input;
};

/* Adds blanks up to len. */
void cells_extend(struct cells *cells, int len);
void cells_free(struct cells *cells);
bool cell_is_blank(const struct cell *cell);
/* Appends the text of the cell at column, which is none for the rest of a tab or a character. */
void cells_add_text(const struct cells *cells, int column, struct buf *out);

void row_free(struct row *row);
bool row_has_secret(const struct row *row);
/* Whether the next row may go on with its last word, as when a program wraps lines by itself. */
bool row_is_full(const struct row *row, int columns);
/* Its first len cells, with a marker for each secret, and at most columns wide. */
struct cells row_picture(const struct row *row, int len, int columns);
void row_keep_suspects_secret(struct row *row);

/* Rows from first to before end. */
struct span {
	size_t first, end;
};

/* The rows that make one line with row i. */
struct span rows_line_around(struct row *const *rows, size_t count, size_t i);
