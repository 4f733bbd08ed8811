/* What a sandbox may reach, and what it was denied. */
#include "client/present/box.h"
#include "ui/text/sheet.h"
#include "ui/views/boxes.h"
#include "ui/views/views.h"

struct egress {
	struct rich denials;
	size_t count;
};

static void take_policy(void *owner, const struct message *message)
{
	struct view *view = owner;
	const json_t *policy = message->json, *warnings = json_object_get(policy, "warnings");
	struct rich *out = &view->text;

	rich_free(out);
	if (message->type == MESSAGE_FAILURE) {
		replace_string(&view->problem, message_problem(message));
		return;
	}
	render_fields(out, egress_fields, policy);
	if (!field_is(policy, "mode", "none"))
		render_detail(out, "Its own hosts", view->subject, "hosts", render_field);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		rich_paragraph(out, FACE_WARNING, "%s",
		               json_string_value(json_array_get(warnings, i)));
	render_heading(out, "Denied, latest first");
}

static void take_denial(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct egress *egress = view->state;
	struct rich *out = &egress->denials;
	const json_t *denial = message->json;

	if (message->type == MESSAGE_FAILURE)
		replace_string(&view->problem, message_problem(message));
	if (message->type == MESSAGE_REPLY && !egress->count)
		rich_paragraph(out, FACE_MUTED, "Nothing.");
	if (message->type != MESSAGE_ITEM)
		return;

	size_t times = (size_t)field_int(denial, "count", 1);

	egress->count++;
	render_clock(out, denial, "last_at");
	rich_addf(out, FACE_ACCENT, "  %s", field_text_or(denial, "host", "no name"));
	rich_addf(out, FACE_TEXT, ", %s port %lld: ", field_text_or(denial, "protocol", ""),
	          (long long)field_int(denial, "port", 0));
	render_state(out, denial, "reason");
	rich_addf(out, FACE_MUTED, ", %zu time%s", times, plural((int64_t)times));
	rich_newline(out);
}

static void forget_denials(struct view *view)
{
	struct egress *egress = view->state;

	rich_free(&egress->denials);
	egress->count = 0;
}

static void load(struct view *view)
{
	calls_forget(&view->console->link.calls, view);
	forget_denials(view);
	replace_string(&view->problem, NULL);
	view_call(view, "egress.get",
	          json_pack("{ss}", "group", field_text_or(view->subject, "group", "")),
	          take_policy);
	/* Reading them is a run on the VM. */
	if (console_may(view->console, PERM_EXEC))
		view_call(view, "egress.denials", json_pack("{ss}", "name", view_name(view)),
		          take_denial);
	else
		rich_paragraph(&((struct egress *)view->state)->denials, FACE_MUTED,
		               "Only those who may use the sandbox can ask the VM for these.");
}

void box_show_egress(struct view *view)
{
	static const struct view_type egress_view = {
		.title = "Egress of {name}",
		.contexts = TEXT_CONTEXTS,
		.needs = PERM_LOOK,
		.state_size = sizeof(struct egress),
		.refresh = load,
		.close = forget_denials,
	};
	struct view *opened =
		console_open(view->console, &egress_view, json_incref(view_subject(view)));

	pager_add(&opened->pager, &((struct egress *)opened->state)->denials);
}
