#include "ui/typing.h"

#include <string.h>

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

static void expect_rest(struct typing *typing, const char *rest)
{
	typing->answer =
		(struct long_answer){.rest = rest, .ends_at = clock_steady_ms() + LETTER_GAP_MS};
}

static bool is_letter(uint32_t code)
{
	return (code | ' ') >= 'a' && (code | ' ') <= 'z';
}

/* After a bare y or n, Enter may be a habit or a choice. Only where it would send text is it lost.
 */
static bool ends_answer(struct typing *typing, const struct long_answer *answer)
{
	if (!*answer->rest)
		return true;
	if (answer->held.text[0])
		return false;
	if (!answer->was_shown)
		return true;
	if (typing->target.takes_text)
		typing->notice = "That Enter was taken as the end of your answer.";
	return typing->target.takes_text;
}

bool typing_holds(struct typing *typing, const struct key *key, struct letters *released)
{
	struct long_answer answer = typing->answer;
	uint32_t code = key && clock_steady_ms() < answer.ends_at ? key->code : 0;

	*released = (struct letters){0};
	if (!answer.rest)
		return false;
	if (is_letter(code) && (code | ' ') == (uint32_t)*answer.rest) {
		expect_rest(typing, answer.rest + 1);
		answer.held.text[strlen(answer.held.text)] = (char)code;
		typing->answer.held = answer.held;
		return true;
	}
	typing->answer = (struct long_answer){0};
	/* They were only the start of something else, such as echo or openssl. */
	if (*answer.rest || (typing->target.takes_text && is_letter(code)))
		*released = answer.held;
	return code == K_ENTER && ends_answer(typing, &answer);
}

int64_t typing_release_at(const struct typing *typing)
{
	return typing->answer.held.text[0] ? typing->answer.ends_at : 0;
}

static bool is_left_over(struct typing *typing, uint32_t code)
{
	bool dropping = clock_steady_ms() < typing->drop_until;

	typing->drop_until = 0;
	if (!dropping && !typing->target_unseen)
		return false;
	/* It was meant for the line, and would now quit the console. */
	if (code == K_CTRL('c')) {
		typing->notice = "The screen changed as you typed, so that Ctrl-C was ignored.";
		return true;
	}
	if (!is_text(code) && code != K_ENTER && code != K_TAB)
		return false;
	typing->drop_until = clock_steady_ms() + TYPING_DROP_MS;
	typing->notice = "The screen changed as you typed, so keys are ignored until you pause.";
	return true;
}

bool typing_admits(struct console *console, const struct key *key)
{
	struct typing *typing = &console->typing;

	if (is_left_over(typing, key->code))
		return false;

	const struct action *action = action_for_key(console_active_view(console), key->code);
	bool is_yes = action == action_named("yes");

	typing->notice = NULL;
	typing->typed_at = !action && is_text(key->code) ? clock_steady_ms() : 0;
	typing->submitted = key->code == K_ENTER || is_yes || action == action_named("form-submit");
	if (is_yes)
		expect_rest(typing, "es");
	else if (action == action_named("no") && key_is_printable(key->code))
		expect_rest(typing, "o");
	return true;
}

void typing_note_key(struct console *console)
{
	struct typing *typing = &console->typing;
	struct key_target now = find_target(console);

	/* An answer that was ignored has no rest. */
	if (now.view == typing->target.view && now.contexts & IN_CONFIRM)
		typing->answer = (struct long_answer){0};
	typing->target = now;
	typing->target_unseen = false;
}

void typing_note_frame(struct console *console)
{
	console->typing.answer.was_shown = true;
	console->typing.target = find_target(console);
	console->typing.target_unseen = false;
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
