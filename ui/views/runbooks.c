/* The list of runbooks, and one of them in full. */
#include <stdlib.h>

#include "client/present/standing.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/standing.h"
#include "ui/views/views.h"

static const struct column columns[] = {
	{"NAME", "name", render_accent, .widest = 18},
	{"STATE", "state", .format = format_runbook_state, .widest = 16},
	{"TO", "to", .widest = 12},
	{"ON", "targets", .widest = 14, .shown_from = 100},
	{"COMMAND", "command", .widest = 0},
	{0},
};

static json_t *naming(const struct view *view)
{
	return json_pack("{ss}", "name", view_name(view));
}

static void follow(struct view *view, const json_t *event)
{
	if (field_given(json_object_get(event, "approval"), "runbook"))
		view_refresh(view);
}

bool runbook_can_run(struct view *view)
{
	return field_bool(view_subject(view), "can_run");
}

bool runbook_can_be_asked_again(struct view *view)
{
	const json_t *runbook = view_subject(view);

	return field_given(runbook, "message") && !field_given(runbook, "pending_request") &&
	       field_is(runbook, "author", console_user(view->console));
}

static void hint(struct view *view, struct rich *out)
{
	const json_t *runbook = view_subject(view);

	if (field_given(runbook, "pending_request"))
		hint_add(out, view->console,
		         "It waits for approval: {runbook-request} shows the request.");
	else if (field_given(runbook, "message"))
		rich_addf(out, FACE_WARNING, "It has ended. %s", field_text(runbook, "message"));
	else if (field_given(runbook, "state") && !runbook_can_run(view))
		rich_adds(out, FACE_MUTED, "It is not granted to you.");
}

void runbooks_open(struct view *view)
{
	static const struct view_type runbooks_view = {
		.title = "Runbooks",
		.contexts = IN_RUNBOOKS | IN_RUNBOOK | LIST_CONTEXTS,
		.needs = PERM_LOOK,
		.columns = columns,
		.key = "name",
		.method = "runbook.list",
		.when_empty =
			"No runbooks. A runbook is a command that is approved once, and then runs "
			"unasked.",
		.event = follow,
		.hint = hint,
	};

	console_open(view->console, &runbooks_view, NULL);
}

static void take_runbook(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct rich_sheet rich;

	if (!view_take_subject(view, message))
		return;
	rich_free(&view->text);
	runbook_present(view->subject, rich_sheet_begin(&rich, &view->text, SHEET_EXACT));
	rich_sheet_end(&rich);
}

static void load_runbook(struct view *view)
{
	view_call(view, "runbook.get", naming(view), take_runbook);
}

void runbook_show(struct view *view)
{
	static const struct view_type runbook_view = {
		.title = "Runbook {name}",
		.contexts = IN_RUNBOOK | TEXT_CONTEXTS,
		.needs = PERM_LOOK,
		.refresh = load_runbook,
		.event = follow,
		.hint = hint,
	};

	console_open(view->console, &runbook_view, naming(view));
}

void runbook_show_request(struct view *view)
{
	const json_t *runbook = view_subject(view);

	request_open(view->console,
	             field_text_or(runbook, "pending_request", field_text(runbook, "approval")));
}

void runbook_show_runs(struct view *view)
{
	char *filter = xasprintf("runbook:%s", view_name(view));

	history_show(view->console, filter);
	free(filter);
}

void runbook_ask_again(struct view *view)
{
	console_request(view->console, "approvals.retry",
	                json_pack("{ss}", "id", field_text_or(view_subject(view), "approval", "")),
	                "Asked again.");
}

void runbook_remove_chosen(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Remove this runbook?",
	                                             "runbook.delete", naming(view), "Removed.");

	dialog_say(dialog, "Nobody can run %s after this. Its runs stay in the history.",
	           view_name(view));
}
