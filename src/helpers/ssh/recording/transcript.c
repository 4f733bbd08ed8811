#include "helpers/ssh/recording/transcript.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/marker.h"

enum {
	SEEN_PLACES = 1 << 16,
	LARGE_PIECE = 64 * 1024,
};

/* FNV-1a. */
static uint64_t hash_line(const struct buf *line, const char *ignored)
{
	uint64_t hash = 0xcbf29ce484222325U;

	for (size_t i = 0; i < line->len; i++)
		if (!strchr(ignored, line->data[i]))
			hash = (hash ^ (unsigned char)line->data[i]) * 0x100000001b3U;
	return hash;
}

/* Returns whether it is new. A full table is emptied, which only lets some lines repeat. */
static bool remember(struct transcript *transcript, uint64_t hash)
{
	uint32_t mark = (uint32_t)(hash >> 32) | 1;
	size_t place = hash % SEEN_PLACES;

	if (!transcript->seen || transcript->seen_count > SEEN_PLACES / 2) {
		free(transcript->seen);
		transcript->seen = xcalloc(SEEN_PLACES, sizeof(*transcript->seen));
		transcript->seen_count = 0;
	}
	for (; transcript->seen[place]; place = (place + 1) % SEEN_PLACES)
		if (transcript->seen[place] == mark)
			return false;
	transcript->seen[place] = mark;
	transcript->seen_count++;
	return true;
}

/* Hours of top would leave no room, so in the end a line needs more than new figures. */
static bool is_distinct(struct transcript *transcript, const struct buf *line)
{
	bool counts_figures = transcript->redrawn_bytes < transcript->limit / 4;

	if (!remember(transcript, hash_line(line, counts_figures ? "" : "0123456789|.,: \t")))
		return false;
	transcript->redrawn_bytes += line->len;
	return true;
}

void transcript_add(struct transcript *transcript, const struct buf *line, bool is_redrawn)
{
	if (transcript->is_full)
		return;
	if (is_redrawn && !is_distinct(transcript, line))
		return;

	size_t len = utf8_prefix(buf_str(line), line->len, transcript->limit - transcript->bytes);

	for (const char *at = buf_str(line); (at = strstr(at, MASK_MARKER)); at++)
		transcript->secrets++;
	buf_add(&transcript->unsent, buf_str(line), len);
	transcript->bytes += len;
	transcript->is_full = len < line->len;
	if (transcript->unsent.len >= LARGE_PIECE)
		transcript_flush(transcript);
}

void transcript_flush(struct transcript *transcript)
{
	if (transcript->unsent.len)
		transcript->send(transcript->context, transcript->unsent.data,
		                 transcript->unsent.len);
	buf_truncate(&transcript->unsent, 0);
}

void transcript_clear(struct transcript *transcript)
{
	free(transcript->seen);
	buf_free(&transcript->unsent);
}
