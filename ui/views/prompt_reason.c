/* Asks for the reason before a request is made: of a held line, or one that the guard stopped. */
#include <string.h>

#include "ui/views/prompt_state.h"

static bool is_due(const struct prompt *prompt)
{
	return prompt->entries && prompt->entries->stage == STAGE_REASON;
}

static void begin_reason(struct view *view)
{
	struct prompt *prompt = view->state;

	prompt->wants_reason = true;
	editor_set(&prompt->reason, "");
	prompt_start_typing(view);
}

static void end_reason(struct view *view)
{
	struct prompt *prompt = view->state;

	prompt->wants_reason = false;
	prompt->stopped_run = 0;
	prompt_start_typing(view);
}

/* The rest of a line that someone has begun is no reason. */
static bool is_typing(const struct prompt *prompt)
{
	return prompt->line.text.len || prompt->recall.searching;
}

struct job *prompt_stopped_job(const struct prompt *prompt)
{
	if (prompt->entries || prompt->wants_reason || is_typing(prompt))
		return NULL;
	for (size_t i = prompt->job_count; i--;)
		if (prompt->jobs[i]->stopped_run)
			return prompt->jobs[i];
	return NULL;
}

void prompt_ask_about_stop(struct view *view, const struct job *job)
{
	((struct prompt *)view->state)->stopped_run = job->stopped_run;
	begin_reason(view);
}

/* Only as it happens, and only of someone who has waited for that line. */
static void ask_about_new_stop(struct view *view)
{
	struct prompt *prompt = view->state;
	const struct job *job = prompt_stopped_job(prompt);

	if (job && job->is_newly_stopped && job == prompt->jobs[prompt->job_count - 1] &&
	    view->input && view_has_keys(view))
		prompt_ask_about_stop(view, job);
	for (size_t i = 0; i < prompt->job_count; i++)
		prompt->jobs[i]->is_newly_stopped = false;
}

void prompt_ask_for_reason(struct view *view)
{
	const struct prompt *prompt = view->state;

	if (is_due(prompt) && !prompt->wants_reason && view->input && !is_typing(prompt))
		begin_reason(view);
	ask_about_new_stop(view);
}

static void take_answer(void *owner, const struct message *message)
{
	const struct view *view = owner;

	if (message->type == MESSAGE_FAILURE)
		console_say(view->console, FACE_ERROR, "%s", message_problem(message));
}

void prompt_take_reason(struct view *view)
{
	struct prompt *prompt = view->state;
	const char *reason = editor_text(&prompt->reason);
	json_t *params;

	/* The reason is kept until the service is back. */
	if (!view->console->online)
		return;
	params = prompt->stopped_run ? json_object() : prompt->entries->params;
	if (reason[strspn(reason, " ")]) {
		set_text(params, "why", reason);
		replace_string(&prompt->last_reason, reason);
	}
	if (prompt->stopped_run) {
		set_int(params, "id", prompt->stopped_run);
		view_call(view, "runs.justify", params, take_answer);
	} else {
		prompt->entries->stage = STAGE_SEND;
	}
	end_reason(view);
	prompt_advance(view);
}

void prompt_refuse_reason(struct view *view)
{
	const struct prompt *prompt = view->state;

	if (prompt->entries) {
		prompt_give_back(view);
		return;
	}
	for (size_t i = 0; prompt->stopped_run && i < prompt->job_count; i++)
		if (prompt->jobs[i]->stopped_run == prompt->stopped_run)
			calls_interrupt(&view->console->link.calls, prompt->jobs[i]);
	end_reason(view);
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

	if (!is_due(prompt) && !prompt->wants_reason)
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
