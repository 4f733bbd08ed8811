#include "ui/views/comments.h"

#include <string.h>

#include "base/text.h"
#include "client/present/comment.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	QUOTED_BYTES = 200
};

static bool send_comment(struct view *parent, const json_t *request, const char *answer,
                         struct error *err)
{
	json_t *params;

	if (!answer[strspn(answer, " \t")])
		return failure(err, REASON_INVALID, "Write a comment, or leave with Esc.");
	params = json_object();
	set_text(params, "id", field_text(request, "id"));
	set_text(params, "text", answer);
	console_request(parent->console, "approvals.comment", params,
	                "Sent. The request goes on waiting.");
	return true;
}

void comment_write_on(struct console *console, json_t *request)
{
	const json_t *last = comment_latest(request);
	struct view *dialog =
		dialog_ask(console, "Comment", "", json_incref(request), send_comment);

	if (last)
		dialog_say(dialog, "%s wrote: %s", field_text_or(last, "user", ""),
		           clip(field_text_or(last, "text", ""), QUOTED_BYTES));
	dialog_say(dialog, "Ask or answer. This decides nothing, and stays in the record:");
}

void comment_write(struct view *view)
{
	comment_write_on(view->console, view_subject(view));
}

static bool is_requester(const json_t *request, const char *user)
{
	return field_is(request, "requested_by", user) || field_is(request, "on_behalf_of", user);
}

/* A row of a list lacks the service's answer, which then comes with the comment. */
static bool may_comment(const struct console *console, const json_t *request)
{
	if (field_given(request, "can_comment"))
		return field_bool(request, "can_comment");
	if (!field_is(request, "state", "pending") && !field_bool(request, "needs_review"))
		return false;
	return is_requester(request, console_user(console)) || console_may(console, PERM_APPROVE);
}

bool comment_is_possible(struct view *view)
{
	return may_comment(view->console, view_subject(view));
}

static bool is_shown(const struct console *console, const json_t *request)
{
	const struct view *active = console_active_view(console);

	return active->type == &request_view &&
	       field_is(active->subject, "id", field_text_or(request, "id", ""));
}

json_t *comment_find_unanswered(const struct console *console)
{
	const char *user = console_user(console);
	json_t *request, *found = NULL;
	size_t index;

	json_array_foreach (console->panes[PANE_APPROVALS]->list.rows, index, request) {
		const json_t *last = comment_latest(request);

		if (!last || !is_requester(request, user) || field_is(last, "user", user))
			continue;
		if (!may_comment(console, request) || is_shown(console, request))
			continue;
		if (!found || field_time(last, "time") >= field_time(comment_latest(found), "time"))
			found = request;
	}
	return found;
}

static const char *way_to_answer(struct console *console, const json_t *request)
{
	struct view *active = console_active_view(console);
	const struct action *open = action_named("review-next");

	if (is_shown(console, request))
		return comment_is_possible(active) && !active->input ? "{comment} answers." : "";
	if (!is_requester(request, console_user(console)) || !may_comment(console, request))
		return "";
	if (active->contexts & IN_SHELL)
		return "{shell-menu}, then {review-next} opens it, to answer.";
	if (active->contexts & IN_SHELL_HELD)
		return "{shell-leave}, then {review-next} opens it, to answer.";
	if (open->contexts & view_contexts(active))
		return "{review-next} opens it, to answer.";
	return "When you are done here, {review-next} opens it.";
}

/* An approver needn't hear each of the others' questions. */
static bool concerns_user(const struct console *console, const json_t *request, const char *author)
{
	const char *user = console_user(console);

	if (text_equal(author, user))
		return false;
	if (is_requester(request, user))
		return true;
	return console_may(console, PERM_APPROVE) && is_requester(request, author);
}

void comment_announce(struct console *console, const json_t *before, const json_t *request)
{
	const json_t *last = comment_latest(request);
	const char *author = field_text_or(last, "user", "");

	if (!before || comment_count(request) <= comment_count(before))
		return;
	if (!concerns_user(console, request, author))
		return;
	if (console->preferences.bell)
		terminal_bell();
	console_say(console, FACE_WARNING, "%s comments on %s: %s", author,
	            field_text_or(request, "id", ""),
	            clip(field_text_or(last, "text", ""), QUOTED_BYTES));
	hint_add(&console->message, console, way_to_answer(console, request));
}
