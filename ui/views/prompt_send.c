/* What Enter does with the typed line. */
#include <stdlib.h>
#include <string.h>

#include "protocol/marker.h"
#include "ui/views/prompt_state.h"

/* The line stays in the prompt, to be mended. */
static bool is_refused_for_marker(struct view *view)
{
	const struct buf *line = &((struct prompt *)view->state)->line.text;
	const char *marker = marker_in(buf_str(line), line->len);

	if (marker)
		console_say(view->console, FACE_ERROR,
		            "Not run: type the real text in place of %s.", marker);
	return marker != NULL;
}

void prompt_run_line(struct view *view, json_t *params)
{
	struct prompt *prompt = view->state;
	const char *command;
	char *targets = prompt_split_line(view, &command);

	if (*command && !*targets) {
		console_say(view->console, FACE_ERROR,
		            "There is no VM to run this on. Select or add one.");
	} else if (*command && view->console->online) {
		set_text(params, "targets", targets);
		prompt->jobs =
			xreallocarray(prompt->jobs, prompt->job_count + 1, sizeof(*prompt->jobs));
		prompt->jobs[prompt->job_count++] = job_run(view, json_incref(params), command);
		recall_add(&prompt->recall, editor_text(&prompt->line));
		editor_set(&prompt->line, "");
	}
	pager_to_end(&view->pager);
	json_decref(params);
	free(targets);
}

void prompt_run(struct view *view)
{
	if (!is_refused_for_marker(view))
		prompt_run_line(view, json_object());
}

void prompt_run_with(struct view *view)
{
	if (is_refused_for_marker(view))
		return;

	const char *command;
	char *targets = prompt_split_line(view, &command),
	     *title = xasprintf("%s $ %s", targets, command);

	prompt_open_options(view->console, title);
	free(targets);
	free(title);
}
