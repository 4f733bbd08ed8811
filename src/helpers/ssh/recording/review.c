#include "helpers/ssh/recording/review.h"

#include <string.h>
#include <sys/param.h>

#define HIDDEN_INPUT_NOTE "[hidden input]"

enum {
	/* A key that changes more rows than this, besides its own, turned a page. */
	MOST_ROWS_FOR_KEY = 2,
};

uint64_t review_add_step(struct recording *recording, struct step step)
{
	step.at_ms = recording->now_ms;
	return steps_add(&recording->steps, step);
}

void review_plan_picture(struct recording *recording, int y)
{
	struct row *row = recording->screen.rows[y];

	if (row->awaits_picture)
		return;
	row->awaits_picture = true;
	row->last_picture = review_add_step(
		recording, (struct step){.kind = STEP_NOTHING,
	                                 .picture = {.y = y, .earlier = row->last_picture}});
}

void review_plan_open_rows(struct recording *recording)
{
	for (int y = 0; y < recording->screen.height; y++)
		if (recording->screen.rows[y]->was_open)
			review_plan_picture(recording, y);
}

/* Drops its pictures that still wait, and has it pictured anew unless it is too late. */
static void forget_pictures(struct recording *recording, size_t i)
{
	struct row *row = recording->rows[i];
	struct step *step = steps_find(&recording->steps, row->last_picture);

	if (step)
		row->awaits_picture = true;
	else if (i >= recording->scrolled)
		review_plan_picture(recording, (int)(i - recording->scrolled));
	for (; step; step = steps_find(&recording->steps, step->picture.earlier))
		steps_drop(&recording->steps, step);
}

static void forget_line(struct recording *recording, struct span line)
{
	bool had_text = false;

	for (size_t i = line.first; i < line.end; i++) {
		struct step *text = steps_find(&recording->steps, recording->rows[i]->last_text);

		forget_pictures(recording, i);
		if (text)
			steps_drop(&recording->steps, text);
		had_text |= text != NULL;
		recording->rows[i]->is_unwritten |= had_text;
	}
}

static void take_picture(struct recording *recording, struct row *row, int len)
{
	if (!row->awaits_picture)
		return;

	struct step *step = steps_find(&recording->steps, row->last_picture);

	row->awaits_picture = false;
	step->typed_row = row->is_typed ? row->id : 0;
	/* In the middle of an edit it may not look like a secret. */
	if (row->had_secret)
		steps_drop(&recording->steps, step);
	else
		steps_set_picture(&recording->steps, step,
		                  row_picture(row, len, recording->screen.width));
}

/* A secret that goes on from the row above has its marker there. */
static void add_masked_text(const struct row *row, bool *in_secret, struct buf *text)
{
	for (int x = 0; x < row->cells.len; x++) {
		bool is_secret = row->cells.at[x].flags & CELL_MASKED;

		if (!is_secret)
			cells_add_text(&row->cells, x, text);
		else if (!*in_secret)
			buf_adds(text, MASK_MARKER);
		*in_secret = is_secret;
	}
}

static void end_text(struct buf *text, bool hid_input)
{
	while (text->len && text->data[text->len - 1] == ' ')
		buf_truncate(text, text->len - 1);
	if (hid_input)
		buf_adds(text, text->len ? " " HIDDEN_INPUT_NOTE : HIDDEN_INPUT_NOTE);
	buf_addc(text, '\n');
}

/* Output can look like a prompt, line after line, and a command is never cut. */
static bool take_command(struct recording *recording, const struct row *first)
{
	if (!recording->lines_entered)
		return first->is_typed || first->awaited_input;
	recording->lines_entered--;
	return true;
}

static enum line_kind kind_of_line(struct recording *recording, struct span line)
{
	const struct screen *screen = &recording->screen;
	const struct row *first = recording->rows[line.first];
	bool is_last = line.end == recording->scrolled + (size_t)screen->height;

	if (first->has_prompt && take_command(recording, first))
		return LINE_COMMAND;
	if (first->is_redrawn)
		return screen->main_rows && is_last ? LINE_STATUS : LINE_REDRAWN;
	return first->is_typed ? LINE_COMMAND : LINE_OUTPUT;
}

static void write_line(struct recording *recording, struct span line, bool is_whole)
{
	struct row **rows = recording->rows;
	struct step step = {.kind = STEP_TEXT};
	bool is_due = false, in_secret = false, hid_input = false;

	while (line.first < MIN(line.end, recording->scrolled) && !rows[line.first]->is_unwritten)
		line.first++;
	for (size_t i = line.first; i < line.end; i++)
		is_due |= rows[i]->is_unwritten;
	if (!is_due)
		return;
	step.text.kind = kind_of_line(recording, line);
	for (size_t i = line.first; i < line.end; i++) {
		add_masked_text(rows[i], &in_secret, &step.text.line);
		hid_input |= rows[i]->hid_input;
		rows[i]->is_unwritten = rows[i]->hid_input = false;
	}
	if (is_whole)
		end_text(&step.text.line, hid_input);
	rows[line.first]->last_text = review_add_step(recording, step);
}

static void review_closed(struct recording *recording, struct span line, bool is_whole)
{
	write_line(recording, line, is_whole);
	for (size_t i = line.first; i < line.end; i++) {
		struct row *row = recording->rows[i];

		row->was_open = row->is_typed = row->had_secret = false;
		take_picture(recording, row, row->cells.len);
		row_keep_suspects_secret(row);
	}
}

/* Where the last word of a line starts: returns the row, and sets the column. */
static size_t find_last_word(struct row *const *rows, struct span line, int *column)
{
	for (size_t i = line.end - 1;; i--) {
		const struct cells *cells = &rows[i]->cells;

		*column = cells->len;
		while (*column && !cell_is_blank(&cells->at[*column - 1]))
			--*column;
		if (*column || i == line.first)
			return i;
	}
}

static bool is_typed(const struct recording *recording, struct span line, size_t changed_rows)
{
	for (size_t i = line.first; i < line.end; i++)
		if (recording->rows[i]->is_typed)
			return true;
	if (!recording->has_keys || (!recording->screen.shows_cursor && !recording->showed_cursor))
		return false;
	return recording->open_id == recording->rows[line.first]->id &&
	       changed_rows <= line.end - line.first + MOST_ROWS_FOR_KEY;
}

/* Typing is pictured whole, but held. Other output goes on without a word that may be unfinished.
 */
static void review_open(struct recording *recording, struct span line, bool typed)
{
	struct row **rows = recording->rows;
	size_t cursor = recording->scrolled + (size_t)recording->screen.cursor.row;
	bool may_grow = cursor < line.first || cursor >= line.end ||
	                screen_cursor_is_at_end(&recording->screen);
	bool had_secret = false;
	size_t cut_row = line.end;
	int cut_column = 0;

	for (size_t i = line.first; i < line.end; i++) {
		bool has_secret = row_has_secret(rows[i]);

		recording->has_suspects |= has_secret;
		had_secret |= typed && (has_secret || rows[i]->had_secret);
	}
	if (!typed && may_grow)
		cut_row = find_last_word(rows, line, &cut_column);
	else if (!typed && recording->screen.main_rows)
		write_line(recording, line, true);
	for (size_t i = line.first; i < line.end; i++) {
		int len = rows[i]->cells.len;

		if (i >= cut_row)
			len = i == cut_row ? cut_column : 0;
		rows[i]->was_open = true;
		rows[i]->is_typed = typed;
		rows[i]->had_secret = had_secret;
		take_picture(recording, rows[i], len);
	}
}

/* The rows to search: from the prompt above the first that has changed. Counts those, too. */
static struct span rows_to_search(const struct recording *recording, size_t *changed_rows)
{
	struct row *const *rows = recording->rows;
	size_t count = recording->scrolled + (size_t)recording->screen.height;
	struct span span = {count, count};

	*changed_rows = 0;
	for (size_t i = count; i--;) {
		if (rows[i]->awaits_picture)
			span.first = i;
		*changed_rows += rows[i]->awaits_picture;
	}
	if (!*changed_rows)
		return span;
	while (span.first && (!rows[span.first]->has_prompt || rows[span.first - 1]->wraps))
		span.first--;
	return span;
}

void review_drop_scrolled(struct recording *recording, size_t kept)
{
	size_t dropped = recording->scrolled - MIN(recording->scrolled, kept);

	for (size_t i = 0; i < dropped; i++)
		row_free(recording->rows[i]);
	recording->scrolled -= dropped;
	memmove(recording->rows, recording->rows + dropped,
	        recording->scrolled * sizeof(struct row *));
}

static void gather_rows(struct recording *recording)
{
	memcpy(recording->rows + recording->scrolled, recording->screen.rows,
	       (size_t)recording->screen.height * sizeof(struct row *));
}

void review_screen(struct recording *recording, struct span open)
{
	struct row **rows = recording->rows;
	size_t changed_rows;

	gather_rows(recording);

	struct span all = rows_to_search(recording, &changed_rows);

	open = (struct span){open.first + recording->scrolled, open.end + recording->scrolled};
	if (changed_rows)
		recording->screen.source =
			secrets_find(&recording->finder, rows + all.first, all.end - all.first,
		                     recording->screen.width);
	for (struct span line = {0, all.first}; line.end < all.end;) {
		bool has_new_secret = false;

		line = rows_line_around(rows, all.end, line.end);
		for (size_t i = line.first; i < line.end; i++)
			has_new_secret |= rows[i]->has_new_secret;
		if (has_new_secret)
			forget_line(recording, line);
		if (open.first < open.end && line.end == open.end) {
			review_closed(recording, (struct span){line.first, open.first}, false);
			review_open(recording, open, is_typed(recording, open, changed_rows));
		} else {
			review_closed(recording, line, true);
		}
	}
	for (size_t i = all.first; i < all.end; i++) {
		rows[i]->changed_to = 0;
		rows[i]->was_left = false;
	}
	review_drop_scrolled(recording, CONTEXT_ROWS);
	recording->reviewed = recording->steps.added;
}

void review_abandon_typing(struct recording *recording, struct span line)
{
	struct row **rows = recording->screen.rows;
	int column;
	size_t cut_row = find_last_word(rows, line, &column);

	gather_rows(recording);
	for (size_t i = line.first; i < line.end; i++) {
		forget_pictures(recording, recording->scrolled + i);
		row_keep_suspects_secret(rows[i]);
		if (i >= cut_row)
			rows[i]->cells.len = i == cut_row ? column : 0;
	}
}

void review_reopen(struct recording *recording, struct span open)
{
	struct span line = {recording->scrolled + open.first, recording->scrolled + open.end};

	if (!open.end || recording->screen.rows[open.first]->last_text <= recording->before_read)
		return;
	gather_rows(recording);
	forget_line(recording, line);
}

void review_add_hidden_input(struct recording *recording)
{
	struct step step = {.kind = STEP_TEXT, .text.kind = LINE_COMMAND};

	end_text(&step.text.line, true);
	review_add_step(recording, step);
}

void review_note_hidden_input(struct recording *recording)
{
	struct screen *screen = &recording->screen;

	for (int y = 0; y < screen->height; y++) {
		struct row *row = screen->rows[y];

		if (row->id != recording->hidden.row)
			continue;
		/* The transcript may have its line already. */
		if (row->is_unwritten || !row->last_text) {
			row->hid_input = row->is_unwritten = true;
			review_plan_picture(recording, y);
			return;
		}
	}
	review_add_hidden_input(recording);
}
