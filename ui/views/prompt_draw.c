/* Draws the Run pane. */
#include <stdlib.h>
#include <string.h>

#include "ui/views/prompt_state.h"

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

/* Returns whether all of the command is easily read there. */
static bool draw_line(struct view *view, struct rect line)
{
	struct prompt *prompt = view->state;
	struct recall *recall = &prompt->recall;
	bool typing = view_has_keys(view) && view->input;
	const char *command;
	char *targets = prompt_split_line(view, &command);
	size_t marked = json_array_size(view->console->panes[PANE_VMS]->list.marks);
	struct rich label = {0};

	if (recall->searching)
		rich_addf(&label, recall->found ? FACE_KEY : FACE_ERROR,
		          "%s '%s': ", recall->found ? "recall" : "no match for",
		          editor_text(&recall->needle));
	else if (editor_text(&prompt->line)[0] == '@' || !*targets)
		rich_adds(&label, FACE_KEY, "$ ");
	else if (marked > 1 && !view->console->chosen_boxes &&
	         (int)strlen(targets) > line.width / 3)
		rich_addf(&label, FACE_KEY, "%zu VMs $ ", marked);
	else
		rich_addf(&label, FACE_KEY, "%s $ ", targets);

	struct rect room = rect_take_left(&line, min_int(rich_width(&label), line.width / 2));

	draw_rich(&room, &label, FACE_TEXT);
	editor_draw(&prompt->line, line, typing, NULL);
	rich_free(&label);
	free(targets);
	return (int)prompt->line.text.len < line.width && !prompt->line.shift &&
	       !strchr(command, '\n');
}

/* Enter must not run what has scrolled out of sight. Takes its rows from the end of area. */
static void draw_whole_command(const struct buf *command, struct rect *area)
{
	struct rich text = {0}, note = {0};

	render_exact(&text, "$", command, NULL);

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

	prompt_ask_for_verdict(view);
	if (prompt->verdict) {
		struct rich verdict = {0};

		render_gate_answer(&verdict, prompt->verdict);
		draw_rich(&below, &verdict, FACE_TEXT);
		rich_free(&verdict);
	}
	area = rect_inset(area, 0, framed);
	if (!draw_line(view, rect_take_bottom(&area, 1)) && view_has_keys(view) && view->input)
		draw_whole_command(&prompt->line.text, &area);
	prompt_drop_old_jobs(prompt);
	for (size_t i = 0; i < prompt->job_count; i++)
		job_render(prompt->jobs[i]);
	if (!prompt->job_count && !view->text.bytes.len && !view->querying)
		draw_welcome(view, area);
	else
		view_draw_content(view, area);
}
