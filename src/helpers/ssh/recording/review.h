/*
 * A row that changes gets a place among the steps at once, and its picture is taken at the next
 * review, when the screen has been searched for secrets. A review follows each read, and comes
 * before text is lost that none has seen. The line with the cursor is open: it may still grow.
 */
#pragma once

#include "helpers/ssh/recording/hidden_input.h"
#include "helpers/ssh/recording/screen.h"
#include "helpers/ssh/recording/secrets.h"
#include "helpers/ssh/recording/steps.h"

enum {
	/* Of those that have scrolled out, enough stay for the longest private key. */
	CONTEXT_ROWS = 128,
	STEPS_BETWEEN_REVIEWS = 1024,
	MOST_SCROLLED_ROWS = CONTEXT_ROWS + STEPS_BETWEEN_REVIEWS + MOST_RECORDED_ROWS,
};

struct recording {
	struct screen screen;
	struct secret_finder finder;
	struct steps steps;
	struct hidden_input hidden;
	int64_t now_ms;

	/* Those that have scrolled out and, during a review, those of the screen after them. */
	struct row *rows[MOST_SCROLLED_ROWS + MOST_RECORDED_ROWS];
	size_t scrolled;
	uint64_t reviewed;    /* the last step that a review has seen */
	bool reviewed_edit;   /* during this read */
	uint64_t before_read; /* the last step before this read */
	bool showed_cursor;   /* then */
	bool has_suspects;
	uint64_t open_id; /* of the open line's first row after the last read, if that had text */
	bool has_keys;    /* since that line became the open one */
	bool was_entered; /* the last key was Enter */
	size_t lines_entered; /* that no command has been found for */
	bool is_resizing;
};

uint64_t review_add_step(struct recording *recording, struct step step);
void review_plan_picture(struct recording *recording, int y);
/* What was left out of them while they were open is due once they no longer are. */
void review_plan_open_rows(struct recording *recording);
void review_drop_scrolled(struct recording *recording, size_t kept);
/* open is among the screen's rows. */
void review_screen(struct recording *recording, struct span open);
/* It was never entered, so its last word may be the start of a secret that can't be recognised. */
void review_abandon_typing(struct recording *recording, struct span line);
/* A review during this read may have taken the line for finished. */
void review_reopen(struct recording *recording, struct span open);
/* At the end of its prompt's line, if it can be. A review must follow. */
void review_note_hidden_input(struct recording *recording);
/* On a line of its own. */
void review_add_hidden_input(struct recording *recording);
