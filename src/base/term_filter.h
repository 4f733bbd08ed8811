/*
 * Reduces a terminal's untrusted output to text, and to whole, short sequences that only draw.
 * Nothing that passes can set a title or the clipboard. libvterm needs this too: it overruns on a
 * long list of arguments, and on characters of negative width.
 */
#pragma once

#include "base/text.h"

/* Set the first two, and zero the rest. */
struct term_filter {
	/* Also questions, modes, character sets and resets, which no real terminal may get. */
	bool for_emulator;
	/* Only characters whose width the locale knows, and few marks on each. */
	bool checks_widths;

	enum {
		TERM_IN_TEXT,
		TERM_IN_ESCAPE,
		TERM_IN_CONTROL_SEQUENCE,
		TERM_IN_STRING,
	} state;
	char held[96]; /* an unfinished character, or a sequence without its introducer */
	size_t held_len;
	uint32_t last_char;
	unsigned marks; /* combining ones since last_char */
};

/* What it appends is valid UTF-8, and ends between characters and sequences. */
void term_filter_feed(struct term_filter *filter, const char *data, size_t len, struct buf *out);
