/* What the gate would do with the line that is being typed. */
#include <stdlib.h>
#include <string.h>

#include "client/typed_line.h"
#include "ui/views/prompt_state.h"

static void take_verdict(void *owner, const struct message *message)
{
	struct prompt *prompt = ((struct view *)owner)->state;

	json_decref(prompt->verdict);
	prompt->verdict = json_incref(message->json);
	prompt->asking = false;
}

/* One question at a time: however fast someone types, the last answer is about the last line. */
void prompt_ask_for_verdict(struct view *view)
{
	struct prompt *prompt = view->state;
	const char *command;
	char *targets = prompt_split_line(view, &command);
	json_t *params = json_object();

	set_bytes(params, "command", command, strlen(command));
	set_text(params, "targets", *targets ? targets : NULL);
	prompt_add_place(view, params);
	if (!*command) {
		json_decref(prompt->verdict);
		json_decref(prompt->asked);
		prompt->verdict = prompt->asked = NULL;
	} else if (!prompt->asking && view->console->online && !json_equal(params, prompt->asked)) {
		json_decref(prompt->asked);
		prompt->asked = json_incref(params);
		prompt->asking = true;
		view_call(view, "classify", json_incref(params), take_verdict);
	}
	json_decref(params);
	free(targets);
}

bool prompt_would_be_held(struct view *view)
{
	const struct prompt *prompt = view->state;
	const char *command;

	free(prompt_split_line(view, &command));
	return field_is(prompt->verdict, "action", "hold") &&
	       line_check(command, NULL) == LINE_WHOLE;
}

bool prompt_would_be_guarded(struct view *view)
{
	return field_bool(((struct prompt *)view->state)->verdict, "guarded");
}
