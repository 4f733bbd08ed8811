/* Asks for the reason before a line that will be held is sent. */
#include <string.h>

#include "ui/views/prompt_state.h"

static bool is_due(const struct prompt *prompt)
{
	return prompt->entries && prompt->entries->stage == STAGE_REASON;
}

void prompt_ask_for_reason(struct view *view)
{
	struct prompt *prompt = view->state;

	if (!is_due(prompt) || prompt->wants_reason)
		return;
	/* The rest of a line that someone has begun is no reason. */
	if (!view->input || prompt_has_text(view) || prompt->recall.searching)
		return;
	prompt->wants_reason = true;
	editor_set(&prompt->reason, "");
	prompt_start_typing(view);
}

void prompt_take_reason(struct view *view)
{
	struct prompt *prompt = view->state;
	const char *reason = editor_text(&prompt->reason);

	/* The reason is kept until the service is back. */
	if (!view->console->online)
		return;
	if (reason[strspn(reason, " ")]) {
		set_text(prompt->entries->params, "why", reason);
		replace_string(&prompt->last_reason, reason);
	}
	prompt->wants_reason = false;
	prompt->entries->stage = STAGE_SEND;
	prompt_start_typing(view);
	prompt_advance(view);
}

bool prompt_reason_key(struct view *view, const struct key *key)
{
	struct prompt *prompt = view->state;

	if (key->code != K_UP && key->code != K_CTRL('p'))
		return false;
	if (prompt->last_reason)
		editor_set(&prompt->reason, prompt->last_reason);
	return true;
}

bool prompt_reason_hint(struct view *view, struct rich *out)
{
	const struct prompt *prompt = view->state;

	if (!is_due(prompt))
		return false;
	if (!prompt->wants_reason) {
		rich_adds(out, FACE_WARNING,
		          view->input
		                  ? "An earlier line waits for your reason. Finish this one first."
		                  : "A line waits for your reason at the prompt.");
		return true;
	}
	hint_add(out, view->console,
	         "{accept} sends the request with this reason. {cancel} goes back.");
	if (prompt->last_reason)
		rich_adds(out, FACE_TEXT, " Up: the last one.");
	return true;
}
