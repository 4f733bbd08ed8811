/* Shortening long text by leaving out its middle, and saying so in its place. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum {
	CUT_NOTE_ROOM = 64
};

/* The whole text is offset bytes that were kept, length that were not, and tail that were. */
struct cut {
	int64_t offset, length, tail;
};

/* What is known of a text of total bytes. The two ends may overlap. */
struct text_ends {
	const char *head, *tail;
	size_t head_len, tail_len;
	int64_t total;
};

/* Appends the line "[... N bytes cut ...]", after a newline if out lacks one. */
void cut_add_note(struct buf *out, int64_t length);
/* Whether that note is anywhere in the text. */
bool cut_has_note(const char *text, size_t len);

/* The longest start and end within most bytes that stop at a nearby line, or else a character. */
size_t cut_head_length(const char *text, size_t len, size_t most);
size_t cut_tail_length(const char *text, size_t len, size_t most);

/* Appends at most most bytes of a text that is longer: both ends, with the note between them. */
struct cut cut_middle(struct buf *out, const struct text_ends *ends, size_t most);
