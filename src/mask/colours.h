/*
 * Colour codes, as grep --color and jq put them in the middle of names and values. They are taken
 * out before the text is searched, and put back at the same places.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum {
	MAX_COLOUR_BYTES = 31
};

struct colour {
	uint64_t place; /* how much text comes before it */
	unsigned char len;
	char bytes[MAX_COLOUR_BYTES];
};

/* Zero-initialise it. */
struct colours {
	struct buf queue; /* of struct colour */
	size_t next;      /* where in the queue the first to be put back is */
	struct colour partial;
	unsigned in_a_row;
	uint64_t stripped, emitted; /* bytes of text; the caller counts those that it emits */
};

/* Appends all but the codes to text. */
void colours_strip(struct colours *colours, const char *data, size_t len, struct buf *text);
void colours_finish(struct colours *colours, struct buf *text);
/* Appends the codes that are due. Returns how much text may follow, up to most. */
size_t colours_emit(struct colours *colours, size_t most, struct buf *out);
void colours_free(struct colours *colours);
