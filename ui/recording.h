/* What a shell printed and when, and its screen at any moment of that. */
#pragma once

#include <jansson.h>

#include "ui/term/emulator.h"

/* Zero-initialise it. */
struct recording {
	struct recorded_event *events;
	size_t count, played;
	struct buf output;
	struct emulator *emulator; /* NULL until something has been played */
	int64_t position_ms;
};

/* Takes an item of runs.replay. */
void recording_add(struct recording *recording, const json_t *item);
void recording_free(struct recording *recording);
int64_t recording_length_ms(const struct recording *recording);
/* When the first event after the position happened, or -1 if there is none. */
int64_t recording_next_ms(const struct recording *recording);
/* Brings the screen to that moment, or to the nearer end. */
void recording_seek(struct recording *recording, int64_t position_ms);
