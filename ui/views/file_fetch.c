#include "ui/views/file_fetch.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/listing.h"
#include "ui/views/dialog.h"

json_t *file_params(const struct console *console, const char *vm, const char *path, bool sudo)
{
	json_t *params = json_pack("{ss sb}", "targets", vm, "sudo", sudo);

	set_bytes(params, "path", path, strlen(path));
	console_add_ticket(console, params);
	return params;
}

bool run_was_denied_file(const json_t *run)
{
	int64_t code = field_int(run, "exit_code", 0);

	return code == FILE_EXIT_DENIED || code == FILE_EXIT_DIRECTORY_DENIED;
}

static bool sudo_may_help(const struct fetch *fetch)
{
	return run_was_denied_file(fetch->run) && !field_bool(fetch->params, "sudo");
}

static bool ask_with_reason(struct view *parent, const json_t *params, const char *answer,
                            struct error *err)
{
	struct fetch *fetch = parent->state;

	if (!answer[strspn(answer, " ")])
		return failure(err, REASON_INVALID, "Give the approver a reason.");

	json_t *again = json_deep_copy(params);

	set_text(again, "why", answer);
	fetch_start(fetch, again, fetch->most);
	return true;
}

static bool lacks_reason(const struct fetch *fetch)
{
	return field_is(fetch->run, "reason", "read_only") && !field_given(fetch->params, "why");
}

static void conclude(struct fetch *fetch)
{
	struct view *view = fetch->view;
	bool fits = fetch->bytes.len <= fetch->most;
	bool succeeded = fits && field_is(fetch->run, "status", "succeeded");

	if (lacks_reason(fetch) && view_has_keys(view)) {
		struct view *dialog = dialog_ask(view->console, "This needs approval", "",
		                                 json_incref(fetch->params), ask_with_reason);

		dialog_say(dialog, "An approver must agree before you see this. Your reason:");
	} else if (!fits) {
		replace_string(&view->problem, "It is too large for this. Download it instead.");
	} else if (!fetch->run) {
		replace_string(&view->problem, fetch->follower.failure.message);
	} else if (!succeeded && !sudo_may_help(fetch)) {
		replace_string(&view->problem, field_text_or(fetch->run, "message", "It failed."));
	}
	fetch->done(view, succeeded);
}

static void take(void *owner, const struct message *message)
{
	struct fetch *fetch = owner;
	struct run_event event = run_follower_take(&fetch->follower, message);

	if (event.type == RUN_EVENT_OUTPUT && event.stream == STREAM_OUT &&
	    fetch->bytes.len <= fetch->most) {
		buf_add(&fetch->bytes, event.text, event.len);
		if (fetch->bytes.len > fetch->most)
			calls_interrupt(&fetch->view->console->link.calls, fetch);
	}
	if (event.type == RUN_EVENT_RESULT && !fetch->run)
		fetch->run = json_incref(event.run);
	if (message_ends_call(message))
		conclude(fetch);
}

void fetch_start(struct fetch *fetch, json_t *params, size_t most)
{
	fetch_clear(fetch);
	fetch->params = params;
	fetch->most = most;
	fetch->bytes = SECRET_BUF;
	replace_string(&fetch->view->problem, NULL);
	/* A read-only context is refused where another would be held. */
	set_bool(params, "read_only", !field_given(params, "why"));
	set_bool(params, "wait", true);
	run_follower_begin(&fetch->follower, params, RUN_OUTPUT_LIVE);
	calls_start(&fetch->view->console->link.calls, fetch->method, json_incref(params), take,
	            fetch);
}

void fetch_clear(struct fetch *fetch)
{
	calls_forget(&fetch->view->console->link.calls, fetch);
	run_follower_clear(&fetch->follower);
	json_decref(fetch->params);
	json_decref(fetch->run);
	buf_free(&fetch->bytes);
	*fetch = (struct fetch){.view = fetch->view, .method = fetch->method, .done = fetch->done};
}

void fetch_hint(const struct fetch *fetch, const char *sudo_action, struct rich *out)
{
	if (fetch->follower.held) {
		rich_addf(out, FACE_WARNING, "Waiting for someone to approve request %s.",
		          field_text_or(fetch->follower.approval, "id", ""));
	} else if (sudo_may_help(fetch)) {
		char *words = xasprintf("{%s} tries it with sudo.", sudo_action);

		rich_adds(out, FACE_ERROR, "Permission denied. ");
		hint_add(out, fetch->view->console, words);
		free(words);
	}
}
