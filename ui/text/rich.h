/*
 * Styled text that is safe to show. The screen draws nothing else, and whatever is added is
 * escaped on the way in, so no text from a VM or a user can drive the terminal or hide.
 */
#pragma once

#include "base/buf.h"
#include "ui/text/style.h"

/* Zero-initialise it. */
struct rich {
	struct buf bytes;   /* printable UTF-8, tabs, newlines, and markers that rich.c reads */
	struct style style; /* in force at the end; each line starts plain */
	size_t line_len;    /* bytes in the last line */
	size_t lines;       /* newlines ever added */
	size_t dropped;     /* bytes trimmed from the front */
	unsigned mark_room; /* combining marks that the last character can still take */
};

/* Until this is called with true, everything outside ASCII is escaped. */
void rich_allow_unicode(bool allow);
bool rich_allows_unicode(void);
/* One of the console's own symbols, for this terminal. */
const char *symbol(const char *unicode, const char *ascii);
#define SYMBOL_DOT symbol("·", "-")

/* These escape newlines and tabs too, so outside text can't pass for a line of ours. */
void rich_add(struct rich *rich, enum face face, const char *text, size_t len);
void rich_adds(struct rich *rich, enum face face, const char *text);
void rich_addf(struct rich *rich, enum face face, const char *format, ...) PRINTF_LIKE(3, 4);
/* For what someone must judge: combining marks are spelled out as well. */
void rich_add_exact(struct rich *rich, enum face face, const char *text, size_t len);
void rich_append(struct rich *rich, const struct rich *line);

void rich_newline(struct rich *rich);
/* A newline, unless the last line is empty. */
void rich_end_line(struct rich *rich);
/* When this line wraps, its further rows start in this column, and break between words or not. */
void rich_hang(struct rich *rich, bool between_words);
/* A whole line that wraps between words. */
void rich_paragraph(struct rich *rich, enum face face, const char *format, ...) PRINTF_LIKE(3, 4);

/* One stream of a command's output, which may be cut anywhere. Zero-initialise all but the face. */
struct output_stream {
	struct style style;
	char held[64]; /* an ending that may be the start of a character or a sequence */
	size_t held_len;
	bool after_colour;
};

/* Keeps lines, tabs and colours; every other control code is made visible. */
void rich_add_output(struct rich *rich, struct output_stream *stream, const char *data, size_t len);
void rich_end_output(struct rich *rich, struct output_stream *stream);

/* Drops whole lines from the front until about keep bytes are left. */
void rich_trim(struct rich *rich, size_t keep);
/* Leaves it empty and usable. */
void rich_free(struct rich *rich);
/* Appends the text without its styles. */
void rich_plain(const struct rich *rich, struct buf *out);
/* The columns that its first line takes. */
int rich_width(const struct rich *rich);

enum {
	GLYPH_MAX_MARKS = 3
};

/* A character with its combining marks. A tab reads as one wide space. */
struct glyph {
	uint32_t codepoints[GLYPH_MAX_MARKS + 2]; /* ends with 0 */
	int width;
	size_t offset;
	struct style style;
};

/* A position in one line of bytes. A copy resumes from the same place. */
struct reader {
	const char *text;
	size_t at, end;
	struct style style;
	int column;
	int hang; /* the column of the last rich_hang */
	bool between_words;
};

/* start is the offset of a line. */
struct reader rich_read(const struct rich *rich, size_t start);
bool reader_next(struct reader *reader, struct glyph *glyph);
/* The next match from the reader's position, ignoring case unless the needle has a capital. */
bool reader_find(struct reader reader, const char *needle, size_t *start, size_t *end);
