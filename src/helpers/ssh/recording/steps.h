/*
 * What has happened on a screen but isn't recorded yet. Steps wait here for a moment, and those of
 * a line that is being typed until it is finished, since the start of a secret looks like none.
 */
#pragma once

#include "helpers/ssh/recording/painter.h"
#include "helpers/ssh/recording/transcript.h"

enum step_kind {
	STEP_NOTHING, /* it was dropped, or is a picture that is yet to be taken */
	STEP_PICTURE,
	STEP_TEXT,
	STEP_SCROLL,
	STEP_CURSOR,
	STEP_START_OVER,
};

struct step {
	enum step_kind kind;
	int64_t at_ms;
	uint64_t typed_row; /* the id of a row that may yet turn out to hold a secret, or 0 */
	union {
		struct {
			int y;
			struct cells cells;
			uint64_t earlier; /* the number of the row's picture before this one */
		} picture;
		struct {
			struct buf line;
			enum line_kind kind;
		} text;
		struct {
			int top, bottom, count;
		} scroll;
		struct {
			int y, x;
			bool is_shown;
		} cursor;
		struct {
			int height, width;
		} size;
	};
};

/* Prepare the first two, and zero the rest. Steps are numbered from 1. */
struct steps {
	struct painter painter;
	struct transcript transcript;

	struct step *at; /* a ring, whose room is a power of two */
	size_t room;
	uint64_t added, released;
	size_t held_bytes;
};

/* Returns its number. */
uint64_t steps_add(struct steps *steps, struct step step);
/* NULL if it has been released. Valid until the next is added. */
struct step *steps_find(const struct steps *steps, uint64_t number);
/* Takes over cells. */
void steps_set_picture(struct steps *steps, struct step *step, struct cells cells);
void steps_drop(struct steps *steps, struct step *step);

/* The rows of the line that is being typed. */
struct typed_line {
	struct row *const *rows;
	size_t count;
};

/* The earlier of two times, of which -1 is never. */
int64_t due_earlier(int64_t a_ms, int64_t b_ms);
/* Records the steps that have waited enough. Returns when to call it again, or -1. */
int64_t steps_release(struct steps *steps, int64_t now_ms, struct typed_line typed);
/* Records all the rest. */
void steps_finish(struct steps *steps);
void steps_clear(struct steps *steps);
