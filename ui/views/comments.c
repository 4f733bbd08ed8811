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

void comment_write(struct view *view)
{
	const json_t *last = comment_latest(view->subject);
	struct view *dialog =
		dialog_ask(view->console, "Comment", "", json_incref(view->subject), send_comment);

	if (last)
		dialog_say(dialog, "%s wrote: %s", field_text_or(last, "user", ""),
		           clip(field_text_or(last, "text", ""), QUOTED_BYTES));
	dialog_say(dialog, "Ask or answer. This decides nothing, and stays in the record:");
}

bool comment_is_possible(struct view *view)
{
	return field_bool(view->subject, "can_comment");
}

static bool is_requester(const json_t *request, const char *user)
{
	return field_is(request, "requested_by", user) || field_is(request, "on_behalf_of", user);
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
}
