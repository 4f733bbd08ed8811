/*
 * Turns what a terminal was sent into a masked transcript and masked, timed events. Secrets are
 * looked for in the screen's text, so it doesn't matter how they were drawn. Times are
 * milliseconds since the start.
 */
#pragma once

#include "mask/mask.h"
#include "protocol/terminal.h"

struct recording_sink {
	void (*text)(void *context, const char *text, size_t len);
	void (*event)(void *context, const char *event, size_t len); /* one, encoded */
	void *context;
	size_t text_limit;
};

struct recording_totals {
	size_t text_bytes;
	int64_t secrets;
	bool was_cut;
};

struct recording;

/* It borrows rules. */
struct recording *recording_new(struct mask_rules *rules, int rows, int columns,
                                struct recording_sink sink);
void recording_write(struct recording *recording, int64_t now_ms, const char *data, size_t len);
void recording_resize(struct recording *recording, int64_t now_ms, int rows, int columns);
/* One or more. Keys are never recorded. They tell which line is being typed, and whether it is
 * shown. */
void recording_note_keys(struct recording *recording, int64_t now_ms, const char *keys, size_t len);
/* Passes on what has been held for long enough. Returns when to call it again, or -1. */
int64_t recording_release(struct recording *recording, int64_t now_ms);
/* Nothing more is recorded, so nothing more may be typed. */
bool recording_is_full(const struct recording *recording);
/* Passes on the rest, and frees it. */
struct recording_totals recording_end(struct recording *recording, int64_t now_ms);
