/*
 * A terminal's masked lines as plain text. What is drawn again and again is there only once, and a
 * command's output gets only a share of the room that is left, so that later commands have some.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum line_kind {
	LINE_OUTPUT,
	LINE_COMMAND, /* it was typed, or follows a prompt */
	LINE_REDRAWN,
	LINE_STATUS, /* at the bottom of a full screen, where figures tell the place in a file */
};

/* Set the first three, and zero the rest. */
struct transcript {
	void (*send)(void *context, const char *text, size_t len);
	void *context;
	size_t limit;

	size_t bytes;
	bool is_full, was_cut;
	int64_t secrets;
	uint32_t *seen; /* hashes of redrawn lines, with 0 for a free place */
	size_t seen_count;
	struct buf unsent;

	size_t command_at;   /* bytes, when the last command began */
	size_t output_bytes; /* since then */
	struct buf flood;    /* the latest of it, once there is too much */
	int64_t flood_lost, flood_due_ms;
};

void transcript_add(struct transcript *transcript, const struct buf *line, enum line_kind kind);
/* Returns when to call it again, or -1. */
int64_t transcript_flush(struct transcript *transcript, int64_t now_ms);
void transcript_finish(struct transcript *transcript);
void transcript_clear(struct transcript *transcript);
