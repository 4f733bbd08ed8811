/* The audit log, its entries, and the check of its chain. */
#include "client/present/admin.h"
#include "ui/feed.h"
#include "ui/views/views.h"

static const struct column columns[] = {
	{"TIME", "created_at", render_clock, .widest = 12},
	{"USER", "user", .widest = 16},
	{"ACTION", "action", .widest = 20},
	{"TARGET", "target", render_accent, .widest = 30},
	{"CHANGE", "new", .format = format_change, .shown_from = 60},
	{0},
};

static const struct feed_source entries = {
	.method = "audit.list",
	.event = "audit",
	.filters = "user action target since until",
	.export_kind = EXPORT_AUDIT,
};

static void describe_side(struct rich *out, const char *heading, const json_t *entry,
                          const char *field)
{
	if (!field_given(entry, field))
		return;
	render_heading(out, heading);
	if (json_is_object(json_object_get(entry, field)))
		render_other_fields(out, json_object_get(entry, field), "");
	else
		render_detail(out, "Value", entry, field, render_field);
}

static void describe_entry(struct view *view)
{
	render_other_fields(&view->text, view->subject, "old new");
	describe_side(&view->text, "Before", view->subject, "old");
	describe_side(&view->text, "After", view->subject, "new");
}

static const struct view_type entry_view = {
	.title = "Audit entry",
	.contexts = TEXT_CONTEXTS,
	.needs = PERM_AUDIT,
	.open = describe_entry,
};

static void open_entry(struct view *view)
{
	console_open(view->console, &entry_view, json_incref(view_subject(view)));
}

static void hint(struct view *view, struct rich *out)
{
	if (view->querying)
		rich_adds(out, FACE_MUTED,
		          "user:alice action:vm.upsert target:web1 since:2h, and any text");
}

static const struct view_type audit_view = {
	.title = "Audit log",
	.contexts = IN_AUDIT | LIST_CONTEXTS,
	.needs = PERM_AUDIT,
	.columns = columns,
	.key = "id",
	.source = &entries,
	.when_empty = "No entries yet. Changes to VMs, settings and roles are recorded here.",
	.hint = hint,
	.accept = open_entry,
};

void audit_open(struct view *view)
{
	console_open(view->console, &audit_view, NULL);
}

static void report_check(void *owner, const struct message *message)
{
	struct console *console = ((struct view *)owner)->console;
	const json_t *json = message->json;

	if (message->type == MESSAGE_ITEM)
		console_say(console, FACE_TEXT, "Checked %lld of %lld records...",
		            (long long)field_int(json, "checked", 0),
		            (long long)field_int(json, "total", 0));
	else if (message->type == MESSAGE_REPLY)
		console_say(console, FACE_OK, "The chain of %lld records is intact. Its head is %s",
		            (long long)field_int(json, "records", 0),
		            field_text_or(json, "head", ""));
	else
		console_say(console, FACE_ALERT, "%s", message_problem(message));
}

void audit_verify(struct view *view)
{
	console_say(view->console, FACE_TEXT, "Checking...");
	view_call(view, "audit.verify", NULL, report_check);
}
