/*
 * Reduces a terminal's untrusted output to text, and to whole, short sequences that only draw.
 * Nothing that passes can set a title or the clipboard, or make a terminal answer.
 */
#pragma once

#include "base/text.h"

/* Set the first member, and zero the rest. */
struct term_filter {
	/* Also modes, character sets and resets, which a real terminal would keep afterwards. */
	bool for_emulator;

	enum {
		TERM_IN_TEXT,
		TERM_IN_ESCAPE,
		TERM_IN_CONTROL_SEQUENCE,
		TERM_IN_STRING,
	} state;
	char held[96]; /* an unfinished character, or a sequence without its introducer */
	size_t held_len;
	uint32_t last_char;
};

/* What it appends is valid UTF-8, and ends between characters and sequences. */
void term_filter_feed(struct term_filter *filter, const char *data, size_t len, struct buf *out);
