#include "helpers/ssh/recording/transcript.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/cut.h"
#include "base/text.h"
#include "protocol/marker.h"

enum {
	SEEN_PLACES = 1 << 16,
	LARGE_PIECE = 64 * 1024,
	FLOOD_MS = 2000,
	/* The room that was left when a command began is divided by these. */
	SHARE_FOR_START = 15, /* kept whole */
	SHARE_FOR_END = 64,   /* kept after that, of every FLOOD_MS */
	SHARE_FOR_FLOOD = 6,  /* with so much kept, only the very end is added */
};

static size_t share(const struct transcript *transcript, size_t divisor)
{
	return (transcript->limit - transcript->command_at) / divisor;
}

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
static bool is_distinct(struct transcript *transcript, const struct buf *line, enum line_kind kind)
{
	bool has_room = transcript->output_bytes < share(transcript, SHARE_FOR_START) / 2;
	bool counts_figures = kind == LINE_REDRAWN && has_room;

	return remember(transcript, hash_line(line, counts_figures ? "" : "0123456789|.,: \t"));
}

static void send_unsent(struct transcript *transcript)
{
	struct buf *unsent = &transcript->unsent;

	if (unsent->len)
		transcript->send(transcript->context, unsent->data, unsent->len);
	buf_truncate(unsent, 0);
}

static void add_text(struct transcript *transcript, const struct buf *text)
{
	if (transcript->is_full)
		return;

	size_t len = utf8_prefix(buf_str(text), text->len, transcript->limit - transcript->bytes);

	for (const char *at = buf_str(text); (at = strstr(at, MASK_MARKER)); at++)
		transcript->secrets++;
	buf_add(&transcript->unsent, buf_str(text), len);
	transcript->bytes += len;
	transcript->is_full = len < text->len;
	if (transcript->unsent.len >= LARGE_PIECE)
		send_unsent(transcript);
}

static void add_to_flood(struct transcript *transcript, const struct buf *line)
{
	struct buf *flood = &transcript->flood;
	size_t kept = share(transcript, SHARE_FOR_END);

	buf_add(flood, buf_str(line), line->len);
	if (flood->len <= 2 * kept)
		return;

	size_t lost = flood->len - cut_tail_length(flood->data, flood->len, kept);

	buf_drop_front(flood, lost);
	transcript->flood_lost += (int64_t)lost;
	transcript->was_cut = true;
}

static void end_flood(struct transcript *transcript)
{
	struct buf note = {0};

	if (transcript->flood_lost)
		cut_add_note(&note, transcript->flood_lost);
	add_text(transcript, &note);
	add_text(transcript, &transcript->flood);
	buf_free(&note);
	buf_free(&transcript->flood);
	transcript->flood_lost = transcript->flood_due_ms = 0;
}

void transcript_add(struct transcript *transcript, const struct buf *line, enum line_kind kind)
{
	if ((kind == LINE_REDRAWN || kind == LINE_STATUS) && !is_distinct(transcript, line, kind))
		return;
	if (kind == LINE_COMMAND) {
		end_flood(transcript);
		add_text(transcript, line);
		transcript->command_at = transcript->bytes;
		transcript->output_bytes = 0;
		return;
	}
	if (transcript->output_bytes <= share(transcript, SHARE_FOR_START))
		add_text(transcript, line);
	else
		add_to_flood(transcript, line);
	transcript->output_bytes += line->len;
}

int64_t transcript_flush(struct transcript *transcript, int64_t now_ms)
{
	bool has_room =
		transcript->bytes - transcript->command_at < share(transcript, SHARE_FOR_FLOOD);

	if (transcript->flood.len && has_room && !transcript->flood_due_ms)
		transcript->flood_due_ms = now_ms + FLOOD_MS;
	if (transcript->flood_due_ms && now_ms >= transcript->flood_due_ms)
		end_flood(transcript);
	send_unsent(transcript);
	return transcript->flood_due_ms ? transcript->flood_due_ms : -1;
}

void transcript_finish(struct transcript *transcript)
{
	end_flood(transcript);
	send_unsent(transcript);
}

void transcript_clear(struct transcript *transcript)
{
	free(transcript->seen);
	buf_free(&transcript->unsent);
	buf_free(&transcript->flood);
}
