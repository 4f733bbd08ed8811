/*
 * What the record keeps of one stream: all of it within a limit, or else its start and its end.
 * Text is masked before it is cut, since half a secret may not look like one.
 */
#pragma once

#include "base/cut.h"
#include "mask/mask.h"

/* Zero-initialise all but the first four. */
struct recorder {
	struct masker *masker; /* borrowed */
	size_t limit;
	bool keeps_end;
	bool masks_all; /* someone reads the whole masked stream */

	int64_t raw_bytes;
	int64_t total;    /* of masked text; for bulk output, of the raw bytes */
	size_t started;   /* bytes that the record has been given */
	bool start_ended; /* no more fits there */
	struct buf end;   /* the latest masked text after the start */
	/* The latest bytes of bulk output, in this order, which are masked last. */
	struct buf raw, newest;
	bool skipped; /* some before those were skimmed and dropped */
};

/* Both append masked text to masked, which must be empty, and return how much of it to record. */
size_t recorder_feed(struct recorder *recorder, const char *data, size_t len, struct buf *masked);
size_t recorder_finish(struct recorder *recorder, struct buf *masked);

/* The rest are for a finished stream. */
bool recorder_overflowed(const struct recorder *recorder);
/* Appends what a reader who has followed the start still lacks. */
void recorder_catch_up(const struct recorder *recorder, struct buf *out);
/* Turns the recorded start into what is stored. The cut's length is 0 if it has no note. */
struct cut recorder_complete(const struct recorder *recorder, struct buf *record);
void recorder_clear(struct recorder *recorder);
