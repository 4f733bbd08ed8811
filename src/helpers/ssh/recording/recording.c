/* Follows the screen's changes, and decides when review.h has to look at it. */
#include "helpers/ssh/recording/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "helpers/ssh/recording/review.h"

/* Among the screen's rows. It is empty if the cursor has come back to a finished line. */
static struct span open_line(const struct screen *screen)
{
	struct span line =
		rows_line_around(screen->rows, (size_t)screen->height, (size_t)screen->cursor.row);

	return screen->rows[line.end - 1]->was_left ? (struct span){0} : line;
}

static struct span last_open_line(const struct screen *screen)
{
	for (int y = 0; y < screen->height; y++)
		if (screen->rows[y]->was_open)
			return rows_line_around(screen->rows, (size_t)screen->height, (size_t)y);
	return (struct span){0};
}

/* While an editor redraws, its cursor leaves the line that is being typed and then comes back. */
static struct span open_line_in_redraw(const struct screen *screen)
{
	struct span last = last_open_line(screen);

	return screen->main_rows && last.end ? last : open_line(screen);
}

static int64_t release(struct recording *recording)
{
	struct span line = last_open_line(&recording->screen);
	struct typed_line typed = {recording->screen.rows + line.first, line.end - line.first};

	return steps_release(&recording->steps, recording->now_ms, typed);
}

/* In the middle of a read. */
static void review_now(struct recording *recording)
{
	review_screen(recording, open_line_in_redraw(&recording->screen));
	release(recording);
	review_plan_open_rows(recording);
}

static void will_lose(void *context, int y, int column)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;
	struct span line = rows_line_around(screen->rows, (size_t)screen->height, (size_t)y);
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
		row_keep_suspects_secret(screen->rows[i]);
	recording->has_suspects = false;
	screen->rows[y]->is_redrawn |= screen->rows[y]->last_text != 0;
	screen->rows[y]->last_text = 0;
}

static void will_change(void *context, int y, int to_column, uint32_t character)
{
	struct recording *recording = context;
	struct row *row = recording->screen.rows[y];

	if (character && hidden_input_take_output(&recording->hidden, character))
		review_note_hidden_input(recording);
	row->changed_to = MAX(row->changed_to, to_column);
	row->is_redrawn |= row->last_text != 0;
	row->is_unwritten = true;
	review_plan_picture(recording, y);
}

static void will_feed_line(void *context, int y)
{
	struct recording *recording = context;
	struct row *row = recording->screen.rows[y];

	if (hidden_input_take_output(&recording->hidden, '\n'))
		review_note_hidden_input(recording);
	if (recording->screen.main_rows || row->wraps || row->id == recording->screen.at_margin)
		return;
	row->is_unwritten |= !row->last_text && !row->is_redrawn;
	row->was_left = row->is_unwritten;
	if (row->is_unwritten)
		review_plan_picture(recording, y);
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
		review_drop_scrolled(recording, 0);
	review_add_step(recording,
	                (struct step){.kind = STEP_SCROLL, .scroll = {top, bottom, count}});
}

static void keep(void *context, struct row *row)
{
	struct recording *recording = context;

	recording->rows[recording->scrolled++] = row;
}

static void close_all(struct recording *recording)
{
	struct screen *screen = &recording->screen;

	for (int y = 0; y < screen->height; y++) {
		struct span line =
			rows_line_around(screen->rows, (size_t)screen->height, (size_t)y);
		bool is_entered = recording->was_entered || screen->rows[line.end - 1]->was_left;

		if (line.first == (size_t)y && screen->rows[y]->is_typed && !is_entered)
			review_abandon_typing(recording, line);
	}
	review_plan_open_rows(recording);
	review_screen(recording, (struct span){0});
}

static void will_replace(void *context)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;

	if (recording->is_resizing)
		review_screen(recording, open_line(screen));
	else
		close_all(recording);
	release(recording);
	review_drop_scrolled(recording, 0);
}

static void was_replaced(void *context)
{
	struct recording *recording = context;
	struct screen *screen = &recording->screen;

	review_add_step(recording, (struct step){.kind = STEP_START_OVER,
	                                         .size = {screen->height, screen->width}});
	for (int y = 0; y < screen->height; y++)
		if (screen->rows[y]->cells.len)
			review_plan_picture(recording, y);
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
	review_add_step(recording, step);
}

static void end_read(struct recording *recording)
{
	struct screen *screen = &recording->screen;
	struct row *row = screen->rows[screen->cursor.row];
	bool is_mid_redraw = !screen->shows_cursor && recording->showed_cursor;
	struct span open = is_mid_redraw ? open_line_in_redraw(screen) : open_line(screen);
	const struct row *first = screen->rows[open.first];

	row->awaited_input |= screen_cursor_is_at_end(screen) && row_ends_like_prompt(row);
	review_reopen(recording, open);
	review_screen(recording, open);
	recording->showed_cursor = screen->shows_cursor;
	recording->before_read = recording->steps.added;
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
	review_plan_open_rows(recording);
	screen_write(&recording->screen, data, len);
	end_read(recording);
	release(recording);
}

void recording_resize(struct recording *recording, int64_t now_ms, int rows, int columns)
{
	recording->now_ms = now_ms;
	recording->is_resizing = true;
	review_plan_open_rows(recording);
	screen_resize(&recording->screen, rows, columns);
	recording->is_resizing = false;
	end_read(recording);
}

void recording_note_keys(struct recording *recording, int64_t now_ms, const char *keys, size_t len)
{
	const struct screen *screen = &recording->screen;

	recording->has_keys = true;
	recording->was_entered = keys[len - 1] == '\r' || keys[len - 1] == '\n';

	for (size_t i = 0; i < len; i++)
		recording->lines_entered += keys[i] == '\r' || keys[i] == '\n';

	const struct row *row = screen->rows[screen->cursor.row];
	bool has_prompt = screen->shows_cursor && row->cells.len;

	/* A full-screen program's keys are commands. */
	if (!screen->main_rows)
		hidden_input_take_keys(&recording->hidden, now_ms, keys, len,
		                       has_prompt ? row->id : 0);
}

int64_t recording_release(struct recording *recording, int64_t now_ms)
{
	recording->now_ms = now_ms;
	if (hidden_input_expire(&recording->hidden, now_ms))
		review_add_hidden_input(recording);

	int64_t due_ms = release(recording);

	return recording->hidden.due_ms ? due_earlier(due_ms, recording->hidden.due_ms) : due_ms;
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
	if (hidden_input_expire(&recording->hidden, INT64_MAX))
		review_add_hidden_input(recording);
	steps_finish(&recording->steps);

	bool was_cut = transcript->was_cut || recording->steps.painter.has_skipped ||
	               recording_is_full(recording);
	struct recording_totals totals = {transcript->bytes, transcript->secrets, was_cut};

	review_drop_scrolled(recording, 0);
	steps_clear(&recording->steps);
	screen_clear(&recording->screen);
	explicit_bzero(recording, sizeof(*recording));
	free(recording);
	return totals;
}
