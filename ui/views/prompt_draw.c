/* Draws the Run pane. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "ui/views/prompt_state.h"
#include "ui/views/shell.h"

static void render_gate_answer(struct rich *out, const json_t *verdict)
{
	const char *why = field_text_or(verdict, "why", "");

	rich_adds(out, FACE_TEXT, " ");
	if (!field_given(verdict, "verdict") || field_is(verdict, "action", "refuse")) {
		rich_adds(out, FACE_ERROR, "refused");
		why = field_text_or(verdict, "message", why);
	} else {
		render_state(out, verdict, "verdict");
	}
	if (field_is(verdict, "action", "hold")) {
		rich_adds(out, FACE_WARNING, ", needs approval");
		if (!field_is(verdict, "verdict", "destructive"))
			why = field_text_or(verdict, "message", why);
	} else if (field_is(verdict, "action", "run") && field_bool(verdict, "guarded")) {
		rich_adds(out, FACE_OK, ", runs guarded");
	} else if (field_is(verdict, "action", "run") &&
	           field_is(verdict, "verdict", "destructive")) {
		rich_adds(out, FACE_ERROR, ", RUNS AT ONCE");
	}
	rich_addf(out, FACE_MUTED, "%s%s ", *why ? ": " : "", why);
}

/* What the gate would say of a line that won't be sent is of no use. */
static void render_outlook(struct view *view, struct rich *out)
{
	const struct prompt *prompt = view->state;
	const char *command;
	char *problem;

	if (prompt->wants_reason) {
		if (prompt->entries)
			render_gate_answer(out, prompt->entries->verdict);
		else
			rich_adds(out, FACE_WARNING, " stopped by the guard, needs approval ");
		return;
	}
	free(prompt_split_line(view, &command));
	switch (line_check(command, &problem)) {
	case LINE_WHOLE:
		if (!shell_foresee_line(out, command) && prompt->verdict)
			render_gate_answer(out, prompt->verdict);
		break;
	case LINE_UNFINISHED:
		rich_adds(out, FACE_MUTED, " unfinished: it continues on the next line ");
		break;
	case LINE_WRONG:
		rich_adds(out, FACE_ERROR, " syntax error");
		rich_addf(out, FACE_MUTED, ": %s ", problem);
		free(problem);
		break;
	}
}

/* Where the last line of a continued command starts, if that is being edited; or 0. */
static size_t continuation_start(const struct prompt *prompt)
{
	const char *text = editor_text(&prompt->line), *newline = strrchr(text, '\n');

	if (!prompt->is_continued || !newline || prompt->recall.searching)
		return 0;

	size_t start = (size_t)(newline + 1 - text);

	return prompt->line.cursor >= start ? start : 0;
}

static void draw_continuation(struct view *view, struct rect line, size_t start)
{
	struct editor *whole = &((struct prompt *)view->state)->line,
		      last = {.shift = whole->shift};

	editor_set(&last, editor_text(whole) + start);
	last.cursor = whole->cursor - start;
	draw_text(&line, FACE_KEY, "> ");
	editor_draw(&last, line, view_has_keys(view) && view->input, NULL);
	whole->shift = last.shift;
	editor_free(&last);
}

static void render_place(struct view *view, const char *targets, int width, struct rich *out)
{
	const struct prompt *prompt = view->state;
	size_t marked = json_array_size(view->console->panes[PANE_VMS]->list.marks);
	bool is_addressed = editor_text(&prompt->line)[0] == '@';
	struct buf label = {0};
	char *name = xstrdup(is_addressed ? "" : targets);

	prompt_add_label(view, name, targets, width, &label);
	if (marked > 1 && *name && !view->console->chosen_boxes &&
	    ((int)strlen(name) > width * 2 / 3 || (int)label.len > width)) {
		free(name);
		name = xasprintf("%zu VMs", marked);
		buf_truncate(&label, 0);
		prompt_add_label(view, name, targets, width, &label);
	}
	rich_adds(out, FACE_KEY, label.data);
	buf_free(&label);
	free(name);
}

/* Returns whether all of the command is easily read there. */
static bool draw_line(struct view *view, struct rect line)
{
	struct prompt *prompt = view->state;
	struct recall *recall = &prompt->recall;
	bool typing = view_has_keys(view) && view->input;
	const char *command;
	char *targets = prompt_split_line(view, &command);
	struct rich label = {0};

	if (recall->searching)
		rich_addf(&label, recall->found ? FACE_KEY : FACE_ERROR,
		          "%s '%s': ", recall->found ? "recall" : "no match for",
		          editor_text(&recall->needle));
	else
		render_place(view, targets, line.width / 2, &label);

	struct rect room = rect_take_left(&line, min_int(rich_width(&label), line.width * 2 / 3));

	draw_rich(&room, &label, FACE_TEXT);
	editor_draw(&prompt->line, line, typing, NULL);
	rich_free(&label);
	free(targets);
	return (int)prompt->line.text.len < line.width && !prompt->line.shift &&
	       !strchr(command, '\n');
}

/* Enter must not run what has scrolled out of sight. Takes its rows from the end of area. */
static void draw_whole_command(const char *label, const struct buf *command, struct rect *area)
{
	struct rich text = {0}, note = {0};

	render_exact(&text, label, &(struct exact_text){.bytes = *command});

	int rows = draw_wrapped((struct rect){.width = area->width}, &text);

	if (rows > area->height) {
		struct rect line = rect_take_bottom(area, 1);

		rich_addf(&note, FACE_WARNING, " [the command has %d more lines]",
		          rows - area->height);
		draw_rich(&line, &note, FACE_TEXT);
	}
	draw_wrapped(rect_take_bottom(area, rows), &text);
	draw_fill(rect_take_bottom(area, 1), FACE_BORDER, symbol("─", "-"));
	rich_free(&text);
	rich_free(&note);
}

/* A line that was entered stays in sight until it is sent. */
static void draw_entry(const struct entry *entry, struct rect *area)
{
	struct buf label = {0}, command = {0};

	buf_adds(&command, entry->command);
	entry_add_label(entry, &label);
	buf_truncate(&label, label.len - 1);
	draw_whole_command(label.data, &command, area);
	buf_free(&command);
	buf_free(&label);
}

/* Takes its rows from the end of area. */
static void draw_input(struct view *view, struct rect *area)
{
	struct prompt *prompt = view->state;
	struct rect line = rect_take_bottom(area, 1);
	size_t start = continuation_start(prompt);
	bool typing = view_has_keys(view) && view->input;

	if (prompt->wants_reason) {
		draw_text(&line, FACE_WARNING, "Reason: ");
		editor_draw(&prompt->reason, line, typing, "why you need this, for the approver");
	} else if (start) {
		struct buf earlier = {0};

		draw_continuation(view, line, start);
		buf_add(&earlier, editor_text(&prompt->line),
		        prompt->line.shift ? prompt->line.text.len : start - 1);
		draw_whole_command("$", &earlier, area);
		buf_free(&earlier);
	} else if (!draw_line(view, line) && typing) {
		draw_whole_command("$", &prompt->line.text, area);
	}
	/* The verdict comes too soon for that to be read. */
	if (prompt->entries && prompt->entries->stage != STAGE_VERDICT)
		draw_entry(prompt->entries, area);
}

static void draw_welcome(struct view *view, struct rect area)
{
	struct rich text = {0};

	rich_paragraph(&text, FACE_MUTED,
	               "Commands run on the selected VM, or on all that are marked. Those that "
	               "only read run at once, and unknown ones under the guard; changes wait for "
	               "approval.");
	if (!view_has_keys(view))
		hint_add(&text, view->console, "Press {pane-run} to type one.");
	draw_wrapped(area, &text);
	rich_free(&text);
}

void prompt_draw(struct view *view, struct rect area)
{
	struct prompt *prompt = view->state;
	bool framed = area.x > view->area.x;
	/* The verdict lies on the frame's lower edge, if there is one. */
	struct rect below =
		framed ? (struct rect){area.y + area.height, area.x + 1, 1, area.width - 2}
		       : rect_take_bottom(&area, 1);
	struct rich outlook = {0};

	prompt_ask_for_verdict(view);
	prompt_ask_for_reason(view);
	render_outlook(view, &outlook);
	draw_rich(&below, &outlook, FACE_TEXT);
	rich_free(&outlook);
	area = rect_inset(area, 0, framed);
	draw_input(view, &area);
	prompt_drop_old_jobs(prompt);
	for (size_t i = 0; i < prompt->job_count; i++)
		job_render(prompt->jobs[i]);
	if (!prompt->job_count && !view->text.bytes.len && !view->querying)
		draw_welcome(view, area);
	else
		view_draw_content(view, area);
}
