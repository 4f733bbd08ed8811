/* A terminal's masked lines as plain text. What is drawn again and again is there only once. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Set the first three, and zero the rest. */
struct transcript {
	void (*send)(void *context, const char *text, size_t len);
	void *context;
	size_t limit;

	size_t bytes;
	bool is_full;
	int64_t secrets;
	size_t redrawn_bytes;
	uint32_t *seen; /* hashes of redrawn lines, with 0 for a free place */
	size_t seen_count;
	struct buf unsent;
};

void transcript_add(struct transcript *transcript, const struct buf *line, bool is_redrawn);
void transcript_flush(struct transcript *transcript);
void transcript_clear(struct transcript *transcript);
