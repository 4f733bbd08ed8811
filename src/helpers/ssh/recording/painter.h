/*
 * Writes a recording's events from masked pictures of rows. Nothing that the VM sent is copied, so
 * a recording holds only text and the few sequences that are written here.
 */
#pragma once

#include "helpers/ssh/recording/row.h"
#include "protocol/terminal.h"

/* Set the first two, zero the rest, and begin with painter_start_over. */
struct painter {
	void (*send)(void *context, const char *event, size_t len);
	void *context;

	size_t sent_bytes, scrolled;
	size_t sent_at_size; /* sent_bytes when the last size was sent */
	bool is_behind;      /* there is no room for now, so the rows change and nothing is sent */
	bool has_skipped;
	int64_t at_ms;
	struct buf output; /* of the event for at_ms */

	/* What a terminal that has played the events shows. */
	struct cells rows[MOST_RECORDED_ROWS];
	int height, width;
	int x, y;
	bool hides_cursor;
	struct pen pen;
};

/* Sets the time of what follows. */
void painter_advance(struct painter *painter, int64_t at_ms);
/* A blank screen of that size. */
void painter_start_over(struct painter *painter, int height, int width);
/* Takes over picture. */
void painter_draw(struct painter *painter, int y, struct cells *picture);
/* As the hook of screen.h. */
void painter_scroll(struct painter *painter, int top, int bottom, int count);
void painter_place_cursor(struct painter *painter, int y, int x, bool is_shown);
/* Draws the screen if it is behind and there is room again, or in any case if forced. */
void painter_catch_up(struct painter *painter, int64_t at_ms, bool is_forced);
void painter_flush(struct painter *painter);
bool painter_is_full(const struct painter *painter);
void painter_clear(struct painter *painter);
