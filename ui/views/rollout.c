#include "ui/views/rollout.h"

#include <stdlib.h>

#include "client/ending.h"
#include "client/present/format.h"
#include "client/present/rollout.h"
#include "ui/views/dialog.h"
#include "ui/views/prompt_state.h"

static bool is_prompt(const struct view *view)
{
	return view == view->console->panes[PANE_RUN];
}

/* The latest of the Run pane's commands that has VMs to come. */
static const struct run_follower *unfinished_fleet(const struct view *view)
{
	const struct prompt *prompt = view->state;

	for (size_t i = prompt->job_count; i--;) {
		const struct run_follower *follower = &prompt->jobs[i]->follower;

		if (follower->active && follower->targets > 1 &&
		    run_follower_count(follower, "queued", NULL))
			return follower;
	}
	return NULL;
}

static const json_t *progress_of(struct view *view)
{
	if (!is_prompt(view))
		return json_object_get(view_subject(view), "rollout");

	const struct run_follower *follower = unfinished_fleet(view);

	return follower ? follower->rollout : NULL;
}

bool rollout_can_resume(struct view *view)
{
	return rollout_is_paused(progress_of(view));
}

bool rollout_can_pause(struct view *view)
{
	const json_t *subject = is_prompt(view) ? NULL : view_subject(view);

	if (rollout_can_resume(view))
		return false;
	if (is_prompt(view))
		return unfinished_fleet(view) != NULL;
	/* A row of History doesn't tell how its change stands. */
	if (view->feed)
		return field_given(subject, "fleet") && run_is_active(subject);
	return field_int(progress_of(view), "left", 0) > 0;
}

bool rollout_can_cancel(struct view *view)
{
	const json_t *progress = progress_of(view);

	return field_given(progress, "batch") || rollout_is_paused(progress);
}

static void describe(struct view *dialog, const json_t *subject)
{
	char *text = format_text(format_rollout, subject, "rollout");

	render_command_start(&dialog->text, subject);
	rich_newline(&dialog->text);
	dialog_say(dialog, "%s", text);
	free(text);
}

static void ask(struct view *view, const json_t *subject)
{
	const json_t *progress = json_object_get(subject, "rollout");
	struct view *dialog;

	if (!field_int(progress, "left", 0)) {
		console_say(view->console, FACE_WARNING, "None of its VMs is left to start.");
		return;
	}

	json_t *params = json_pack("{so}", "id",
	                           json_sprintf("%lld", (long long)field_int(progress, "run", 0)));

	if (rollout_is_paused(progress))
		dialog = dialog_confirm_request(view->console, "Resume this change?", "runs.resume",
		                                params, "The change goes on.");
	else
		dialog = dialog_confirm_request(view->console, "Pause this change?", "runs.pause",
		                                params, "It starts on no further VM for now.");
	describe(dialog, subject);
}

static void take_run(void *owner, const struct message *message)
{
	struct view *view = owner;

	if (message->type == MESSAGE_FAILURE)
		console_say(view->console, FACE_ERROR, "%s", message_problem(message));
	else if (message->type == MESSAGE_REPLY && view_has_keys(view))
		ask(view, message->json);
}

/* The pane shows the change already, and a question would take the keys from the prompt. */
static void toggle_own(struct view *view)
{
	const struct run_follower *follower = unfinished_fleet(view);
	bool resumes = rollout_is_paused(follower->rollout);
	json_t *params = json_pack("{so}", "id", json_sprintf("%lld", (long long)follower->run_id));

	console_request(view->console, resumes ? "runs.resume" : "runs.pause", params,
	                resumes ? "The change goes on." : "It starts on no further VM for now.");
}

void rollout_toggle(struct view *view)
{
	if (is_prompt(view))
		toggle_own(view);
	else if (view->feed)
		view_call(view, "runs.get",
		          json_pack("{sO}", "id", json_object_get(view_subject(view), "id")),
		          take_run);
	else
		ask(view, view_subject(view));
}

void rollout_cancel(struct view *view)
{
	json_t *params = json_pack("{sO}", "id", json_object_get(progress_of(view), "run"));
	struct view *dialog =
		dialog_confirm_request(view->console, "Call off the rest of this change?",
	                               "runs.cancel", params, "No further VM is started.");

	describe(dialog, view_subject(view));
}
