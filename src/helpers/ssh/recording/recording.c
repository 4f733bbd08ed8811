/*
 * A row that changes gets a place among the steps at once, and its picture is taken at the next
 * review, when the screen has been searched for secrets. A review follows each read, and comes
 * before text is lost that none has seen. The line with the cursor is open: it may still grow.
 */
#include "helpers/ssh/recording/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "helpers/ssh/recording/hidden_input.h"
#include "helpers/ssh/recording/screen.h"
#include "helpers/ssh/recording/secrets.h"
#include "helpers/ssh/recording/steps.h"

#define HIDDEN_INPUT_NOTE "[hidden input]"

enum {
	/* Of those that have scrolled out, enough stay for the longest private key. */
	CONTEXT_ROWS = 128,
	STEPS_BETWEEN_REVIEWS = 1024,
	MOST_SCROLLED_ROWS = CONTEXT_ROWS + STEPS_BETWEEN_REVIEWS + MOST_RECORDED_ROWS,
	/* A key that changes more rows than this, besides its own, turned a page. */
	MOST_ROWS_FOR_KEY = 2,
};

/* Rows from first to before end. */
struct span {
	size_t first, end;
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
	uint64_t reviewed;  /* the last step that a review has seen */
	bool reviewed_edit; /* during this read */
	bool has_suspects;
	uint64_t open_id; /* of the open line's first row after the last read, if that had text */
	bool has_keys;    /* since that line became the open one */
	bool was_entered; /* the last key was Enter */
	bool is_resizing;
};

static uint64_t add_step(struct recording *recording, struct step step)
{
	step.at_ms = recording->now_ms;
	return steps_add(&recording->steps, step);
}

static void plan_picture(struct recording *recording, int y)
{
	struct row *row = recording->screen.rows[y];

	if (row->awaits_picture)
		return;
	row->awaits_picture = true;
	row->last_picture = add_step(
		recording, (struct step){.kind = STEP_NOTHING,
	                                 .picture = {.y = y, .earlier = row->last_picture}});
}

/* What was left out of them while they were open is due once they no longer are. */
static void plan_pictures_of_open_rows(struct recording *recording)
{
	for (int y = 0; y < recording->screen.height; y++)
		if (recording->screen.rows[y]->was_open)
			plan_picture(recording, y);
}

static struct span line_around(struct row *const *rows, size_t count, size_t i)
{
	struct span line = {i, i + 1};

	while (line.first && rows[line.first - 1]->wraps)
		line.first--;
	while (line.end < count && rows[line.end - 1]->wraps)
		line.end++;
	return line;
}

/* Among the screen's rows. It is empty if the cursor has come back to a finished line. */
static struct span open_line(const struct screen *screen)
{
	struct span line =
		line_around(screen->rows, (size_t)screen->height, (size_t)screen->cursor.row);

	return screen->rows[line.end - 1]->was_left ? (struct span){0} : line;
}

/* Drops its pictures that still wait, and has it pictured anew unless it is too late. */
static void forget_pictures(struct recording *recording, size_t i)
{
	struct row *row = recording->rows[i];
	struct step *step = steps_find(&recording->steps, row->last_picture);

	if (step)
		row->awaits_picture = true;
	else if (i >= recording->scrolled)
		plan_picture(recording, (int)(i - recording->scrolled));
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
	if (rows[line.first]->has_prompt)
		step.text.kind = LINE_COMMAND;
	else if (rows[line.first]->is_redrawn)
		step.text.kind = LINE_REDRAWN;
	else if (rows[line.first]->is_typed)
		step.text.kind = LINE_COMMAND;
	for (size_t i = line.first; i < line.end; i++) {
		add_masked_text(rows[i], &in_secret, &step.text.line);
		hid_input |= rows[i]->hid_input;
		rows[i]->is_unwritten = rows[i]->hid_input = false;
	}
	if (is_whole)
		end_text(&step.text.line, hid_input);
	rows[line.first]->last_text = add_step(recording, step);
}

static void keep_suspects_secret(struct row *row)
{
	for (int x = 0; x < row->cells.len; x++)
		if (row->cells.at[x].flags & CELL_SUSPECT)
			row->cells.at[x].flags |= CELL_SECRET;
}

static void review_closed(struct recording *recording, struct span line, bool is_whole)
{
	write_line(recording, line, is_whole);
	for (size_t i = line.first; i < line.end; i++) {
		struct row *row = recording->rows[i];

		row->was_open = row->is_typed = row->had_secret = false;
		take_picture(recording, row, row->cells.len);
		keep_suspects_secret(row);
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
	return recording->has_keys && recording->open_id == recording->rows[line.first]->id &&
	       changed_rows <= line.end - line.first + MOST_ROWS_FOR_KEY;
}

static bool cursor_is_at_end(const struct screen *screen)
{
	int len = screen->rows[screen->cursor.row]->cells.len;

	return screen->cursor.col >= MIN(len, screen->width - 1);
}

/* Typing is pictured whole, but held. Other output goes on without a word that may be unfinished.
 */
static void review_open(struct recording *recording, struct span line, bool typed)
{
	struct row **rows = recording->rows;
	bool had_secret = false;
	size_t cut_row = line.end;
	int cut_column = 0;

	for (size_t i = line.first; i < line.end; i++) {
		bool has_secret = row_has_secret(rows[i]);

		recording->has_suspects |= has_secret;
		had_secret |= typed && (has_secret || rows[i]->had_secret);
	}
	if (!typed && cursor_is_at_end(&recording->screen))
		cut_row = find_last_word(rows, line, &cut_column);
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

static void drop_scrolled(struct recording *recording, size_t kept)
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

/* open is among the screen's rows. */
static void review(struct recording *recording, struct span open)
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

		line = line_around(rows, all.end, line.end);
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
	drop_scrolled(recording, CONTEXT_ROWS);
	recording->reviewed = recording->steps.added;
}

static int64_t release(struct recording *recording)
{
	struct span open = open_line(&recording->screen);
	struct typed_line typed = {recording->screen.rows + open.first, open.end - open.first};

	return steps_release(&recording->steps, recording->now_ms, typed);
}

/* In the middle of a read. */
static void review_now(struct recording *recording)
{
	review(recording, open_line(&recording->screen));
	release(recording);
	plan_pictures_of_open_rows(recording);
}

static void will_lose(void *context, int y, int column)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;
	struct span line = line_around(screen->rows, (size_t)screen->height, (size_t)y);
	bool is_unseen = column < screen->rows[y]->changed_to;

	for (size_t i = (size_t)y + 1; i < line.end; i++)
		is_unseen |= screen->rows[i]->changed_to > 0;
	/* Once a read is enough for edits: nothing that a later one overwrites has been pictured.
	 */
	if (screen->rows[line.end - 1]->was_left || (is_unseen && !recording->reviewed_edit)) {
		recording->reviewed_edit = !screen->rows[line.end - 1]->was_left;
		review_now(recording);
	}
	for (int i = 0; recording->has_suspects && i < screen->height; i++)
		keep_suspects_secret(screen->rows[i]);
	recording->has_suspects = false;
	screen->rows[y]->is_redrawn |= screen->rows[y]->last_text != 0;
	screen->rows[y]->last_text = 0;
}

static void note_hidden_input(struct recording *recording)
{
	struct screen *screen = &recording->screen;

	for (int y = 0; y < screen->height; y++) {
		struct row *row = screen->rows[y];

		if (row->id != recording->hidden.row)
			continue;
		/* The transcript may have its line already. */
		if (row->is_unwritten || !row->last_text) {
			row->hid_input = row->is_unwritten = true;
			plan_picture(recording, y);
			return;
		}
	}

	struct step step = {.kind = STEP_TEXT};

	end_text(&step.text.line, true);
	add_step(recording, step);
}

static void will_change(void *context, int y, int to_column, uint32_t character)
{
	struct recording *recording = context;
	struct row *row = recording->screen.rows[y];

	if (character && hidden_input_take_output(&recording->hidden, character))
		note_hidden_input(recording);
	row->changed_to = MAX(row->changed_to, to_column);
	row->is_redrawn |= row->last_text != 0;
	row->is_unwritten = true;
	plan_picture(recording, y);
}

static void will_feed_line(void *context, int y)
{
	struct recording *recording = context;
	struct row *row = recording->screen.rows[y];

	if (hidden_input_take_output(&recording->hidden, '\n'))
		note_hidden_input(recording);
	if (recording->screen.main_rows || row->wraps || row->id == recording->screen.at_margin)
		return;
	row->is_unwritten |= !row->last_text && !row->is_redrawn;
	row->was_left = row->is_unwritten;
	if (row->is_unwritten)
		plan_picture(recording, y);
}

static void will_scroll(void *context, int top, int bottom, int count)
{
	struct recording *recording = context;
	struct row **rows = recording->screen.rows;
	bool keeps_rows = count > 0 && !top, is_due = false;
	/* What has scrolled out will no longer adjoin the first row. */
	bool parts_rows = count < 0 && !top && recording->scrolled;
	int first_lost = count > 0 ? top : bottom + count;

	for (int y = first_lost; !keeps_rows && y < first_lost + abs(count); y++)
		is_due |= rows[y]->awaits_picture;
	is_due |= recording->steps.added - recording->reviewed >= STEPS_BETWEEN_REVIEWS;
	is_due |= recording->scrolled >= CONTEXT_ROWS + STEPS_BETWEEN_REVIEWS;
	if (is_due || parts_rows)
		review_now(recording);
	if (parts_rows)
		drop_scrolled(recording, 0);
	add_step(recording, (struct step){.kind = STEP_SCROLL, .scroll = {top, bottom, count}});
}

static void keep(void *context, struct row *row)
{
	struct recording *recording = context;

	recording->rows[recording->scrolled++] = row;
}

/* It was never entered, so its last word may be the start of a secret that can't be recognised. */
static void abandon_typing(struct recording *recording, struct span line)
{
	struct row **rows = recording->screen.rows;
	int column;
	size_t cut_row = find_last_word(rows, line, &column);

	gather_rows(recording);
	for (size_t i = line.first; i < line.end; i++) {
		forget_pictures(recording, recording->scrolled + i);
		keep_suspects_secret(rows[i]);
		if (i >= cut_row)
			rows[i]->cells.len = i == cut_row ? column : 0;
	}
}

static void close_all(struct recording *recording)
{
	struct screen *screen = &recording->screen;

	for (int y = 0; y < screen->height; y++) {
		struct span line = line_around(screen->rows, (size_t)screen->height, (size_t)y);
		bool is_entered = recording->was_entered || screen->rows[line.end - 1]->was_left;

		if (line.first == (size_t)y && screen->rows[y]->is_typed && !is_entered)
			abandon_typing(recording, line);
	}
	plan_pictures_of_open_rows(recording);
	review(recording, (struct span){0});
}

static void will_replace(void *context)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;

	if (recording->is_resizing)
		review(recording, open_line(screen));
	else
		close_all(recording);
	release(recording);
	drop_scrolled(recording, 0);
}

static void was_replaced(void *context)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;

	add_step(recording,
	         (struct step){.kind = STEP_START_OVER, .size = {screen->height, screen->width}});
	for (int y = 0; y < screen->height; y++)
		if (screen->rows[y]->cells.len)
			plan_picture(recording, y);
}

struct recording *recording_new(struct mask_rules *rules, int rows, int columns,
                                struct recording_sink sink)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->finder.rules = rules;
	recording->steps.painter.send = sink.event;
	recording->steps.painter.context = sink.context;
	recording->steps.transcript = (struct transcript){
		.send = sink.text, .context = sink.context, .limit = sink.text_limit};
	screen_init(&recording->screen, rows, columns,
	            (struct screen_hooks){will_lose, will_change, will_feed_line, will_scroll, keep,
	                                  will_replace, was_replaced, recording});
	was_replaced(recording);
	return recording;
}

/* It stays within the picture, or it would tell the length of a secret. */
static void place_cursor(struct recording *recording)
{
	const struct screen *screen = &recording->screen;
	const struct row *row = screen->rows[screen->cursor.row];
	const struct step *last = steps_find(&recording->steps, row->last_picture);
	struct step step = {
		.kind = STEP_CURSOR,
		.typed_row = row->is_typed ? row->id : 0,
		.cursor = {screen->cursor.row, screen->cursor.col, screen->shows_cursor},
	};

	if (row->had_secret)
		return;
	if (last && last->picture.cells.len < row->cells.len)
		step.cursor.x = MIN(step.cursor.x, last->picture.cells.len);
	add_step(recording, step);
}

static void end_read(struct recording *recording)
{
	struct screen *screen = &recording->screen;
	struct row *row = screen->rows[screen->cursor.row];
	struct span open = open_line(screen);
	const struct row *first = screen->rows[open.first];

	row->awaited_input |= cursor_is_at_end(screen) && row_ends_like_prompt(row);
	review(recording, open);
	place_cursor(recording);
	if (recording->open_id != first->id)
		recording->has_keys = false;
	recording->open_id = first->cells.len ? first->id : 0;
	recording->reviewed_edit = false;
}

void recording_write(struct recording *recording, int64_t now_ms, const char *data, size_t len)
{
	if (recording_is_full(recording))
		return;
	recording->now_ms = now_ms;
	plan_pictures_of_open_rows(recording);
	screen_write(&recording->screen, data, len);
	end_read(recording);
	release(recording);
}

void recording_resize(struct recording *recording, int64_t now_ms, int rows, int columns)
{
	recording->now_ms = now_ms;
	recording->is_resizing = true;
	plan_pictures_of_open_rows(recording);
	screen_resize(&recording->screen, rows, columns);
	recording->is_resizing = false;
	end_read(recording);
}

void recording_note_keys(struct recording *recording, const char *keys, size_t len)
{
	const struct screen *screen = &recording->screen;

	if (!len)
		return;
	recording->has_keys = true;
	recording->was_entered = keys[len - 1] == '\r' || keys[len - 1] == '\n';
	/* A full-screen program's keys are commands, and seldom shown. */
	if (!screen->main_rows && screen->shows_cursor)
		hidden_input_take_keys(&recording->hidden, keys, len,
		                       screen->rows[screen->cursor.row]->id);
}

int64_t recording_release(struct recording *recording, int64_t now_ms)
{
	recording->now_ms = now_ms;
	return release(recording);
}

bool recording_is_full(const struct recording *recording)
{
	return recording->steps.transcript.is_full || painter_is_full(&recording->steps.painter);
}

struct recording_totals recording_end(struct recording *recording, int64_t now_ms)
{
	const struct transcript *transcript = &recording->steps.transcript;

	recording->now_ms = now_ms;
	close_all(recording);
	steps_finish(&recording->steps);

	struct recording_totals totals = {transcript->bytes, transcript->secrets,
	                                  transcript->was_cut || recording_is_full(recording)};

	drop_scrolled(recording, 0);
	steps_clear(&recording->steps);
	screen_clear(&recording->screen);
	explicit_bzero(recording, sizeof(*recording));
	free(recording);
	return totals;
}
