#include "helpers/ssh/recording/steps.h"

#include <stdlib.h>
#include <sys/param.h>

#define SKIPPING_NOTE "[sandboxvm: from here on, the replay skips output that comes fast]\n"

enum {
	HOLD_MS = 500,
	/* Output elsewhere on the screen waits so long, and then the typing is left out instead. */
	LONGEST_HOLD_MS = 2000,
	MOST_HELD_BYTES = 2 * 1024 * 1024,
	FIRST_ROOM = 64,
};

static size_t size_of(const struct step *step)
{
	if (step->kind == STEP_PICTURE)
		return (size_t)step->picture.cells.room * sizeof(struct cell);
	return step->kind == STEP_TEXT ? step->text.line.cap : 0;
}

static void grow(struct steps *steps)
{
	size_t room = steps->room ? 2 * steps->room : FIRST_ROOM;
	struct step *at = xcalloc(room, sizeof(*at));

	for (uint64_t number = steps->released + 1; number <= steps->added; number++)
		at[number & (room - 1)] = *steps_find(steps, number);
	free(steps->at);
	steps->at = at;
	steps->room = room;
}

uint64_t steps_add(struct steps *steps, struct step step)
{
	if (steps->added - steps->released == steps->room)
		grow(steps);
	steps->at[++steps->added & (steps->room - 1)] = step;
	steps->held_bytes += sizeof(step) + size_of(&step);
	return steps->added;
}

struct step *steps_find(const struct steps *steps, uint64_t number)
{
	return number > steps->released ? &steps->at[number & (steps->room - 1)] : NULL;
}

void steps_set_picture(struct steps *steps, struct step *step, struct cells cells)
{
	steps_drop(steps, step);
	step->kind = STEP_PICTURE;
	step->picture.cells = cells;
	steps->held_bytes += size_of(step);
}

void steps_drop(struct steps *steps, struct step *step)
{
	steps->held_bytes -= size_of(step);
	if (step->kind == STEP_PICTURE)
		cells_free(&step->picture.cells);
	else if (step->kind == STEP_TEXT)
		buf_free(&step->text.line);
	step->kind = STEP_NOTHING;
}

static void note_skipping(struct steps *steps)
{
	struct buf note = {0};

	buf_adds(&note, SKIPPING_NOTE);
	transcript_add(&steps->transcript, &note, LINE_COMMAND);
	buf_free(&note);
}

static void record(struct steps *steps, struct step *step)
{
	struct painter *painter = &steps->painter;
	bool had_skipped = painter->has_skipped;

	painter_advance(painter, step->at_ms);
	if (painter->has_skipped && !had_skipped)
		note_skipping(steps);
	switch (step->kind) {
	case STEP_NOTHING:
		break;
	case STEP_PICTURE:
		steps->held_bytes -= size_of(step);
		painter_draw(painter, step->picture.y, &step->picture.cells);
		break;
	case STEP_TEXT:
		transcript_add(&steps->transcript, &step->text.line, step->text.kind);
		break;
	case STEP_SCROLL:
		painter_scroll(painter, step->scroll.top, step->scroll.bottom, step->scroll.count);
		break;
	case STEP_CURSOR:
		painter_place_cursor(painter, step->cursor.y, step->cursor.x,
		                     step->cursor.is_shown);
		break;
	case STEP_START_OVER:
		painter_start_over(painter, step->size.height, step->size.width);
		break;
	}
}

static bool is_being_typed(const struct step *step, struct typed_line typed)
{
	for (size_t i = 0; step->kind != STEP_NOTHING && i < typed.count; i++)
		if (step->typed_row == typed.rows[i]->id)
			return true;
	return false;
}

/* When the first step that waits behind the typing has waited too long, or -1. */
static int64_t patience_ends(const struct steps *steps, struct typed_line typed)
{
	for (uint64_t number = steps->released + 1; number <= steps->added; number++) {
		const struct step *step = steps_find(steps, number);

		if (step->kind == STEP_PICTURE && !is_being_typed(step, typed))
			return step->at_ms + LONGEST_HOLD_MS;
	}
	return -1;
}

int64_t due_earlier(int64_t a_ms, int64_t b_ms)
{
	return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}

int64_t steps_release(struct steps *steps, int64_t now_ms, struct typed_line typed)
{
	int64_t due_ms = -1;
	bool skips_typing = false;

	while (steps->released < steps->added) {
		struct step *step = steps_find(steps, steps->released + 1);
		bool is_typed = is_being_typed(step, typed);
		bool must_go = steps->held_bytes > MOST_HELD_BYTES || (is_typed && skips_typing);

		if (!must_go) {
			due_ms = is_typed ? patience_ends(steps, typed) : step->at_ms + HOLD_MS;
			if (due_ms < 0 || due_ms > now_ms)
				break;
		}
		due_ms = -1;
		skips_typing = is_typed;
		if (!is_typed)
			record(steps, step);
		steps_drop(steps, step);
		steps->held_bytes -= sizeof(*step);
		steps->released++;
	}
	painter_catch_up(&steps->painter, MAX(now_ms - HOLD_MS, 0), false);
	painter_flush(&steps->painter);
	if (steps->painter.is_behind)
		due_ms = due_earlier(due_ms, now_ms + HOLD_MS);
	return due_earlier(due_ms, transcript_flush(&steps->transcript, now_ms));
}

void steps_finish(struct steps *steps)
{
	const struct step *last = steps_find(steps, steps->added);

	if (last)
		steps_release(steps, last->at_ms + HOLD_MS, (struct typed_line){0});
	painter_catch_up(&steps->painter, steps->painter.at_ms, true);
	painter_flush(&steps->painter);
	transcript_finish(&steps->transcript);
}

void steps_clear(struct steps *steps)
{
	for (uint64_t number = steps->released + 1; number <= steps->added; number++)
		steps_drop(steps, steps_find(steps, number));
	free(steps->at);
	painter_clear(&steps->painter);
	transcript_clear(&steps->transcript);
}
