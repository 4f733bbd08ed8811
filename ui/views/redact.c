/* Redacting the marked runs, or all that the filter finds, in one step. */
#include "ui/feed.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

static void report(void *owner, const struct message *message)
{
	struct console *console = ((struct view *)owner)->console;
	struct buf done = {0};

	if (message->type == MESSAGE_FAILURE)
		console_say(console, FACE_ERROR, "%s", message_problem(message));
	if (message->type != MESSAGE_REPLY)
		return;
	buf_addf(&done, "Redacted %lld of %lld.",
	         (long long)field_int(message->json, "redacted", 0),
	         (long long)field_int(message->json, "matched", 0));
	console_report(console, done.data, message->json);
	buf_free(&done);
}

static bool redact(struct view *history, const json_t *params, UNUSED const char *answer,
                   UNUSED struct error *err)
{
	view_call(history, "runs.redact", json_deep_copy(params), report);
	return true;
}

/* Takes over params. */
static struct view *confirm(struct view *history, json_t *params, int64_t count)
{
	struct view *dialog =
		dialog_confirm(history->console, "Redact these runs?", params, redact);

	dialog->alarming = true;
	dialog_say(dialog,
	           "The command and output of %lld run%s are erased for good, and the audit log "
	           "says that you did it. A secret that leaked still needs to be rotated.",
	           (long long)count, plural(count));
	return dialog;
}

static void take_count(void *owner, const struct message *message)
{
	struct view *history = owner;
	int64_t count = field_int(message->json, "matched", 0);

	if (message->type == MESSAGE_FAILURE)
		console_say(history->console, FACE_ERROR, "%s", message_problem(message));
	if (message->type != MESSAGE_REPLY || !view_has_keys(history))
		return;

	json_t *params = feed_params(history->feed);
	bool still_asked = json_equal(params, history->subject);

	if (!still_asked || !count) {
		console_say(history->console, FACE_WARNING, "Nothing was redacted: %s.",
		            still_asked ? "no run matches" : "the filter has changed");
		json_decref(params);
		return;
	}
	json_object_set(params, "before", json_object_get(message->json, "before"));
	dialog_say(confirm(history, params, count), "They are all that match: %s",
	           editor_text(&history->query));
}

static void redact_marked(struct view *history)
{
	struct buf ids = {0};
	const json_t *id;
	size_t i;

	json_array_foreach (history->list.marks, i, id)
		buf_addf(&ids, "%s%lld", i ? ", " : "", (long long)json_integer_value(id));
	dialog_say(confirm(history, json_pack("{ss}", "ids", ids.data), (int64_t)i),
	           "They are the marked ones: %s", ids.data);
	buf_free(&ids);
}

bool runs_are_chosen(struct view *view)
{
	return json_array_size(view->list.marks) || (view->feed && feed_is_filtered(view->feed));
}

void runs_redact(struct view *history)
{
	if (json_array_size(history->list.marks)) {
		redact_marked(history);
		return;
	}

	json_t *params = feed_params(history->feed);

	/* The filter that is being counted. */
	json_decref(history->subject);
	history->subject = json_copy(params);
	set_bool(params, "dry_run", true);
	view_call(history, "runs.redact", params, take_count);
}
