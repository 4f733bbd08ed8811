#include "ui/typing.h"

#include "base/clock.h"
#include "ui/app.h"

enum {
	/* The longest gap between the letters of one word. */
	LETTER_GAP_MS = 500,
};

static struct key_target find_target(const struct console *console)
{
	struct view *view = console_active_view(console);

	return (struct key_target){view, console->panes[console->focus], view_contexts(view),
	                           view_input(view) || view->contexts & IN_FORM};
}

static bool is_text(uint32_t code)
{
	return key_is_printable(code) || code == K_BACKSPACE || code == K_PASTE;
}

static bool completes_answer(struct typing *typing, uint32_t code)
{
	const char *rest = typing->rest_of_answer;

	typing->rest_of_answer = NULL;
	if (!rest || clock_steady_ms() - typing->answered_at > LETTER_GAP_MS)
		return false;
	if (code == K_ENTER)
		return true;
	if (!*rest || (code | ' ') != (uint32_t)*rest)
		return false;
	typing->rest_of_answer = rest + 1;
	typing->answered_at = clock_steady_ms();
	return true;
}

static bool is_left_over(struct console *console, uint32_t code)
{
	struct typing *typing = &console->typing;
	bool dropping = clock_steady_ms() < typing->drop_until;

	typing->drop_until = 0;
	if (!dropping && !typing->target_unseen)
		return false;
	/* It was meant for the line, and would now quit the console. */
	if (code == K_CTRL('c'))
		return true;
	if (!is_text(code) && code != K_ENTER && code != K_TAB)
		return false;
	typing->drop_until = clock_steady_ms() + TYPING_DROP_MS;
	if (!typing->explained) {
		rich_end_line(&console->message);
		rich_paragraph(
			&console->message, FACE_WARNING,
			"The screen changed as you typed, so keys are ignored until you pause.");
	}
	typing->explained = true;
	return true;
}

bool typing_admits(struct console *console, const struct key *key)
{
	struct typing *typing = &console->typing;

	if (completes_answer(typing, key->code) || is_left_over(console, key->code))
		return false;

	const struct action *action = action_for_key(console_active_view(console), key->code);

	typing->explained = false;
	typing->typed_at = !action && is_text(key->code) ? clock_steady_ms() : 0;
	typing->submitted = key->code == K_ENTER || action == action_named("form-submit");
	typing->answered_at = clock_steady_ms();
	if (action == action_named("yes"))
		typing->rest_of_answer = "es";
	else if (action == action_named("no") && key_is_printable(key->code))
		typing->rest_of_answer = "o";
	return true;
}

void typing_note_target(struct console *console)
{
	struct typing *typing = &console->typing;
	struct key_target now = find_target(console);

	/* An answer that was ignored has no rest. */
	if (now.view == typing->target.view && now.contexts & IN_CONFIRM)
		typing->rest_of_answer = NULL;
	typing->target = now;
	typing->target_unseen = false;
}

void typing_check_target(struct console *console)
{
	struct typing *typing = &console->typing;
	struct key_target before = typing->target, now = find_target(console);

	if (now.view == before.view && now.contexts == before.contexts)
		return;

	bool expected = typing->submitted && now.pane == before.pane;

	typing->target = now;
	typing->target_unseen = true;
	/* Someone who lost their line may come back to it much later, without looking. */
	if (before.takes_text && !now.takes_text && !expected)
		typing->drop_until = INT64_MAX;
	else if (typing->typed_at && typing->drop_until < typing->typed_at + TYPING_DROP_MS)
		typing->drop_until = typing->typed_at + TYPING_DROP_MS;
}
