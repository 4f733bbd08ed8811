/* The approvals that may be repeated, and those that have ended. */
#include "ui/views/standing.h"

#include "client/present/standing.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	LATEST = 500
};

static const struct column columns[] = {
	{"ID", "id", render_muted, .widest = 10},
	{"BY", "requested_by", .format = format_person, .widest = 12},
	{"ON", "targets", render_accent, .widest = 14},
	{"STANDS", "standing", .format = format_standing, .widest = 24},
	{"COMMAND", "command", .widest = 0},
	{0},
};

static void load(struct view *view)
{
	view_load(view, json_pack("{sb sb si}", "standing", true, "all", true, "limit", LATEST));
}

static void follow(struct view *view, const json_t *event)
{
	if (field_given(json_object_get(event, "approval"), "standing"))
		view_refresh(view);
}

bool standing_is_active(struct view *view)
{
	return field_is(view_subject(view), "standing", "active");
}

static void hint(struct view *view, struct rich *out)
{
	if (has_subject(view) && !standing_is_active(view))
		rich_addf(out, FACE_MUTED, "%s",
		          field_text_or(view_subject(view), "standing_message", ""));
}

static void open_request(struct view *view)
{
	request_open(view->console, field_text(view_subject(view), "id"));
}

void standing_open(struct view *view)
{
	static const struct view_type standing_view = {
		.title = "Standing approvals",
		.contexts = IN_STANDING | LIST_CONTEXTS,
		.needs = PERM_LOOK,
		.columns = columns,
		.key = "id",
		.method = "approvals.list",
		.when_empty = "None. On a request, an approver can choose to approve for a while.",
		.refresh = load,
		.event = follow,
		.hint = hint,
		.accept = open_request,
	};

	console_open(view->console, &standing_view, NULL);
}

void standing_revoke_chosen(struct view *view)
{
	const json_t *approval = view_subject(view);
	struct view *dialog = dialog_confirm_request(
		view->console, "Revoke this approval?", "approvals.revoke",
		json_pack("{ss}", "id", field_text_or(approval, "id", "")), "Revoked.");

	dialog_say(dialog, "After this, %s must ask again to run:",
	           field_text_or(approval, "requested_by", ""));
	render_command_start(&dialog->text, approval);
}
