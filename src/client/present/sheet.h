/*
 * A presenter says what there is to tell about an object, once for all front ends. It writes to a
 * sheet, which each front end lays out in its own way.
 */
#pragma once

#include "base/json.h"

/* What a text means. The front end chooses its look. */
enum tone {
	TONE_PLAIN,
	TONE_STRONG,
	TONE_FAINT,
	TONE_GOOD,
	TONE_BUSY,
	TONE_WARNING,
	TONE_BAD,
	TONE_ALERT,
	TONE_MARKED, /* what made the gate hold a command */
	TONE_HUNK,
	/* A requester's own words, of any length. */
	TONE_PERSON,
	TONE_AGENT,
	TONE_COMMENT, /* anyone's, after their name */
	TONE_COUNT,
};

/* Bytes that someone must judge. */
struct exact_text {
	struct buf bytes;
	char *marked;  /* a flag for each byte */
	char *warning; /* a sentence on its hidden characters, or NULL */
	bool is_lines; /* as of a file: see exact_text_hides_newline */
};

struct exact_command {
	struct exact_text command, input;
	char *input_note; /* a sentence in place of input that is not shown, or NULL */
	bool is_question; /* it runs nothing, and only words what is asked */
};

/* All text is outside text: each of these must make its hidden characters visible. */
struct sheet {
	/* An empty label continues the one before. */
	void (*detail)(struct sheet *sheet, const char *label, enum tone tone, const char *text);
	/* Starts a new part. text may be NULL. */
	void (*heading)(struct sheet *sheet, const char *text);
	/* One line of a quoted text, without its newline, and with spaces for its tabs. */
	void (*line)(struct sheet *sheet, enum tone tone, bool is_prose, const char *text,
	             size_t len);
	void (*command)(struct sheet *sheet, const struct exact_command *exact);
	/* A file that someone must judge. text and note may each be NULL. */
	void (*file)(struct sheet *sheet, const char *title, const struct exact_text *text,
	             const char *note);
};

/* Appends the text for an object's field, unescaped; nothing if it has no value. */
typedef enum tone formatter(struct buf *out, const json_t *object, const char *key);

/* A line of a sheet, or a column of a table. A list ends with one that has no title. */
struct field {
	const char *title;
	const char *key;
	formatter *format; /* NULL: format_value */
	bool elastic;      /* may be cut short to fit a terminal */
	int spare;         /* on a narrow terminal the highest is left out first; 0 never is */
};

/* Fields without a value are left out. */
void sheet_add_fields(struct sheet *sheet, const struct field *fields, const json_t *object);
/* A line for each item of an array, all under one label. The formatter gets no key. */
void sheet_add_list(struct sheet *sheet, const char *label, const json_t *items, formatter *format);
void sheet_addf(struct sheet *sheet, const char *label, enum tone tone, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Reads the bytes at key. marks, pairs of offsets, may be NULL. */
void exact_text_read(struct exact_text *text, const json_t *object, const char *key,
                     const json_t *marks);
/* Whether the byte at this offset is a newline that need only end its line, with no \n shown. */
bool exact_text_hides_newline(const struct exact_text *text, size_t at);
void exact_text_free(struct exact_text *text);
