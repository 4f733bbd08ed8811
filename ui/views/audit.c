/* The audit log, its entries, and the check of its chain. */
#include "ui/feed.h"
#include "ui/views/views.h"

static void add_change(struct rich *out, const json_t *before, const json_t *after)
{
	if (before && !json_is_null(before)) {
		render_value(out, FACE_MUTED, before);
		rich_adds(out, FACE_MUTED, symbol(" → ", " -> "));
	}
	render_value(out, FACE_TEXT, after);
}

static void render_changes(struct rich *out, const json_t *entry, UNUSED const char *field)
{
	json_t *before = json_object_get(entry, "old"), *after = json_object_get(entry, "new"),
	       *value;
	const char *name, *separator = "";

	if (!json_is_object(after) && field_given(entry, "new"))
		add_change(out, before, after);
	json_object_foreach (after, name, value) {
		if (json_equal(value, json_object_get(before, name)) ||
		    (json_is_null(value) && !json_object_get(before, name)))
			continue;
		rich_addf(out, FACE_MUTED, "%s%s: ", separator, name);
		add_change(out, json_object_get(before, name), value);
		separator = ", ";
	}
}

static const struct column columns[] = {
	{"TIME", "created_at", render_clock, 12, 0}, {"USER", "user", NULL, 16, 0},
	{"ACTION", "action", NULL, 20, 0},           {"TARGET", "target", render_accent, 30, 0},
	{"CHANGE", "new", render_changes, 0, 60},    {0},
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
