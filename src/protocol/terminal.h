/* The terminal that a job writes to, and the events that its recording is made of. */
#pragma once

#include "protocol/wire.h"

enum {
	/* A terminal of another size is recorded at the nearest one. */
	FEWEST_RECORDED_ROWS = 2,
	MOST_RECORDED_ROWS = 256,
	FEWEST_RECORDED_COLUMNS = 8,
	MOST_RECORDED_COLUMNS = 512,
	/* The event that reaches either is a recording's last. */
	MAX_RECORDING_BYTES = 64 * 1000 * 1000,
	MAX_RECORDING_LINES = 2 * 1000 * 1000,
	MAX_EVENT_BYTES = 128 * 1024,
};

/* The output of a job that has one is recorded as a screen, with timing. */
struct terminal_terms {
	bool on;
	int rows, columns; /* at the start */
};

/* Either a size or output. All of the screen is drawn after a size, so a reader may start there. */
struct terminal_event {
	int64_t at_ms;     /* since the start */
	int rows, columns; /* 0 for output */
	const char *data;  /* UTF-8, borrowed */
	size_t len;
};

void terminal_event_write(const struct terminal_event *event, struct buf *out);
/* Takes the next one off events. False at their end, or if it makes no sense. */
bool terminal_event_read(struct wire *events, struct terminal_event *event);
