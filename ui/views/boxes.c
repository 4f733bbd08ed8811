/* The list of sandboxes, and one of them in full. */
#include "ui/views/boxes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/present/box.h"
#include "protocol/target.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	MINUTE_MS = 60 * 1000
};

static void render_age(struct rich *out, const json_t *box, const char *field)
{
	long long minutes = (clock_wall_ms() - field_time(box, field)) / MINUTE_MS;

	if (minutes < 1)
		rich_adds(out, FACE_TEXT, "<1m");
	else if (minutes < 120)
		rich_addf(out, FACE_TEXT, "%lldm", minutes);
	else if (minutes / 60 < 48)
		rich_addf(out, FACE_TEXT, "%lldh", minutes / 60);
	else
		rich_addf(out, FACE_TEXT, "%lldd", minutes / 60 / 24);
}

static void render_access(struct rich *out, const json_t *box, const char *field)
{
	rich_adds(out, FACE_MUTED, field_bool(box, field) ? "shared" : "private");
}

static void render_gate(struct rich *out, const json_t *box, const char *field)
{
	const json_t *owner = json_object_get(box, "workspace");

	if (field_given(box, "workspace"))
		rich_addf(out, FACE_MUTED,
		          "The workspace of %s's chat %s, which alone can enter it.",
		          field_text_or(owner, "on_behalf_of", field_text_or(owner, "user", "")),
		          field_text_or(owner, "chat", ""));
	else if (field_given(box, field))
		rich_addf(out, FACE_WARNING, "Commands take the gate of %s, because %s.",
		          field_text_or(box, "vm", ""), field_text(box, field));
	else
		rich_adds(out, FACE_MUTED,
		          "It can harm only itself, so commands need no approval.");
}

static const struct column columns[] = {
	{"NAME", "name", render_accent, .widest = 24},
	{"STATE", "state", .format = format_box_state, .widest = 20},
	{"TIER", "tier", .widest = 4},
	{"AGE", "created_at", render_age, .widest = 5},
	{"GROUP", "group", .widest = 16, .shown_from = 60},
	{"VM", "vm", .widest = 16, .shown_from = 76},
	{"ACCESS", "shared", render_access, .widest = 7, .shown_from = 76},
	{"OWNER", "created_by", render_muted, .widest = 16, .shown_from = 100},
	{"FROM", "image", .format = format_box_origin, .widest = 0},
	{0},
};

static void follow_boxes(struct view *view, const json_t *event)
{
	if (field_is(event, "event", "box"))
		list_put(&view->list, json_object_get(event, "box"), is_named_before);
	else if (field_is(event, "event", "box_removed"))
		list_remove(&view->list, json_object_get(event, "box_removed"));
}

static void draw_boxes(struct view *view, struct rect area)
{
	if (view->list.count)
		console_wake_in(view->console, MINUTE_MS);
	view_draw_content(view, area);
}

static void hint(struct view *view, struct rich *out)
{
	const json_t *box = view_subject(view);

	if (field_bool(box, "halted"))
		rich_adds(out, FACE_WARNING,
		          "It goes on when the tools, its VM and its chat are all enabled.");
	else if (field_bool(box, "halt_pending"))
		rich_adds(out, FACE_ERROR,
		          "It may still be running. It is halted as soon as its VM answers.");
	else if (has_subject(view))
		render_gate(out, box, "exposure");
}

static const struct view_type boxes_view = {
	.title = "Sandboxes",
	.contexts = IN_BOXES | IN_BOX | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.columns = columns,
	.key = "name",
	.method = "box.list",
	.when_empty = "No sandboxes yet. Press {sandbox-add} to create one.",
	.event = follow_boxes,
	.draw = draw_boxes,
	.hint = hint,
};

void boxes_open(struct view *view)
{
	console_open(view->console, &boxes_view, NULL);
}

static void describe(struct view *view)
{
	rich_free(&view->text);
	render_fields(&view->text, box_fields, view->subject);
}

static void follow_box(struct view *view, const json_t *event)
{
	if (view_follow_subject(view, event, "box", "sandbox"))
		describe(view);
}

void box_show(struct view *view)
{
	static const struct view_type box_view = {
		.title = "Sandbox {name}",
		.contexts = IN_BOX | TEXT_CONTEXTS,
		.needs = PERM_LOOK,
		.open = describe,
		.event = follow_box,
		.hint = hint,
	};
	console_open(view->console, &box_view, json_incref(view_subject(view)));
}

bool box_is_running(struct view *view)
{
	return field_is(view_subject(view), "state", "running");
}

bool box_is_suspended(struct view *view)
{
	return field_is(view_subject(view), "state", "suspended");
}

bool box_can_be_entered(struct view *view)
{
	return (box_is_running(view) || box_is_suspended(view)) &&
	       !field_given(view_subject(view), "workspace");
}

/* They stay the targets even when deleted, so that a command never goes to a VM in their place. */
void box_use(struct view *view)
{
	struct console *console = view->console;
	const json_t *marks = view->list.marks;
	struct buf targets = {0};

	for (size_t i = 0; i < json_array_size(marks); i++)
		buf_addf(&targets, "%s" BOX_PREFIX "%s", i ? "," : "",
		         json_string_value(json_array_get(marks, i)));
	if (!targets.len)
		buf_addf(&targets, BOX_PREFIX "%s", view_name(view));
	replace_string(&console->chosen_boxes, targets.data);
	buf_free(&targets);
	go_to_prompt(view);
}

void box_show_runs(struct view *view)
{
	char *filter = xasprintf("vm:" BOX_PREFIX "%s", view_name(view));

	history_show(view->console, filter);
	free(filter);
}

static json_t *naming(const struct view *view, const char *mode)
{
	return json_pack("{ss ss* ss*}", "name", view_name(view), "mode", mode, "ticket",
	                 view->console->ticket);
}

void box_suspend_on_disk(struct view *view)
{
	struct view *dialog =
		dialog_confirm_request(view->console, "Suspend this sandbox?", "box.suspend",
	                               naming(view, "disk"), "Suspended.");

	dialog_say(dialog, "%s keeps its files, and its processes end. Its next use resumes it.",
	           view_name(view));
}

void box_suspend_in_memory(struct view *view)
{
	console_request(view->console, "box.suspend", naming(view, "memory"),
	                "%s is suspended with its processes.", view_name(view));
}

void box_wake(struct view *view)
{
	console_request(view->console, "box.resume", naming(view, NULL), "%s is running.",
	                view_name(view));
}

void box_remove(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Delete this sandbox?",
	                                             "box.delete", naming(view, NULL), "Deleted.");

	dialog_say(dialog,
	           "%s of %s goes for good, with its files and processes. Its volumes, snapshots "
	           "and history stay.",
	           view_name(view), field_text_or(view_subject(view), "created_by", ""));
}

static void note_target(struct console *console, const char *name, bool exists)
{
	char *target = xasprintf(BOX_PREFIX "%s", name);

	if (!console->known_boxes)
		console->known_boxes = json_object();
	if (exists)
		set_bool(console->known_boxes, target, true);
	else
		json_object_del(console->known_boxes, target);
	free(target);
}

static void note_box(struct console *console, const json_t *box)
{
	note_target(console, field_text_or(box, "name", ""), !field_given(box, "workspace"));
}

static void take_target(void *owner, const struct message *message)
{
	if (message->type == MESSAGE_ITEM)
		note_box(((struct view *)owner)->console, message->json);
}

void boxes_list_targets(struct view *view)
{
	json_object_clear(view->console->known_boxes);
	view_call(view, "box.list", NULL, take_target);
}

void boxes_follow_targets(struct console *console, const json_t *event)
{
	if (field_is(event, "event", "box"))
		note_box(console, json_object_get(event, "box"));
	else if (field_is(event, "event", "box_removed"))
		note_target(console, field_text_or(event, "box_removed", ""), false);
}
