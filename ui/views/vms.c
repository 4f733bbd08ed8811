/* The VM pane, and the screen with everything about one VM. */
#include <stdlib.h>

#include "client/present/vm.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	PREVIEW_ROWS = 7
};

static void render_address(struct rich *out, const json_t *vm, UNUSED const char *field)
{
	render_format(out, format_address, vm, "user");
	if (field_given(vm, "via"))
		rich_addf(out, FACE_MUTED, " via %s", field_text_or(vm, "via", ""));
}

static void render_gate(struct rich *out, const json_t *vm, UNUSED const char *field)
{
	if (field_bool(vm, "strict"))
		rich_adds(out, FACE_MUTED, "strict");
	else
		rich_adds(out, FACE_WARNING, "STRICT OFF");
	if (field_bool(vm, "allow_sudo"))
		rich_adds(out, FACE_WARNING, " sudo");
}

static void render_protections(struct rich *out, const json_t *vm, const char *field)
{
	render_gate(out, vm, field);
	if (field_given(vm, "strict_off_until")) {
		rich_adds(out, FACE_MUTED, ", strict again at ");
		render_clock(out, vm, "strict_off_until");
	}
	rich_addf(out, FACE_MUTED, "%s, policy %s, %d approver%s",
	          field_bool(vm, "allow_sudo") ? "" : ", no sudo", field_text_or(vm, "policy", ""),
	          (int)field_int(vm, "approvers", 1), plural(field_int(vm, "approvers", 1)));
}

static const struct column columns[] = {
	{"NAME", "name", render_accent, .widest = 28},
	{"STATE", "state", render_state, .widest = 12},
	{"GATE", "strict", render_gate, .widest = 15},
	{"ADDRESS", "host", render_address, .widest = 36, .shown_from = 72},
	{"TAGS", "tags", render_muted, .widest = 80},
	{0},
};

int vms_width_wanted(const struct view *vms)
{
	return list_width_of(&vms->list, 3) + 2;
}

static void describe_briefly(struct rich *out, const json_t *vm)
{
	render_detail(out, "Address", vm, "host", render_address);
	render_detail(out, "Protections", vm, "strict", render_protections);
	render_detail(out, "System", json_object_get(vm, "facts"), "os", render_field);
	render_detail(out, "Last tested", vm, "tested_at", render_moment);
	render_detail(out, "Last error", vm, "last_error", render_field);
}

void vms_put(struct view *vms, json_t *vm)
{
	list_put(&vms->list, vm, is_named_before);
}

static void take_event(struct view *view, const json_t *event)
{
	if (field_is(event, "event", "vm"))
		vms_put(view, json_object_get(event, "vm"));
	if (!field_is(event, "event", "vm_removed"))
		return;

	/* A command that was typed for one VM must not quietly go to its neighbour. */
	char *before = vms_targets(view->console);

	list_remove(&view->list, json_object_get(event, "vm_removed"));
	prompt_keep_targets(view->console, before);
	free(before);
}

/* As above: a VM can also go while the console is disconnected, or with a role. */
static void set_vms(struct view *view, json_t *rows)
{
	char *before = vms_targets(view->console);

	list_set_rows(&view->list, rows);
	prompt_keep_targets(view->console, before);
	free(before);
}

static void draw_pane(struct view *view, struct rect area)
{
	const json_t *vm = view_subject(view);

	if (!view->list.count && view->loaded && !view->query.text.len &&
	    !console_may(view->console, PERM_REGISTER)) {
		draw_text(&area, FACE_TEXT, " No VMs that you may see.");
		return;
	}
	if (vm && area.height >= 2 * PREVIEW_ROWS + 2) {
		struct rect preview = rect_take_bottom(&area, PREVIEW_ROWS);
		struct rich text = {0};

		draw_fill(rect_inset(rect_take_top(&preview, 1), 0, 1), FACE_BORDER,
		          symbol("─", "-"));
		describe_briefly(&text, vm);
		draw_wrapped(preview, &text);
		rich_free(&text);
	}
	view_draw_content(view, area);
}

static void hint(struct view *view, struct rich *out)
{
	const json_t *vm = view_subject(view);

	if (!field_is(vm, "state", "ok") && !field_is(vm, "state", "untested"))
		rich_adds(out, FACE_ERROR, field_text(vm, "last_error"));
}

static void take_back_prompt(struct view *view)
{
	replace_string(&view->console->chosen_boxes, NULL);
}

const struct view_type vms_view = {
	.title = "VMs",
	.contexts = IN_VMS | IN_VM | IN_PANES | LIST_CONTEXTS,
	.needs = PERM_LOOK,
	.columns = columns,
	.key = "name",
	.method = "vm.list",
	.when_empty = "No VMs yet. Press {vm-add} to add one.",
	.event = take_event,
	.set_rows = set_vms,
	.draw = draw_pane,
	.hint = hint,
	.moved = take_back_prompt,
};

static void describe(struct view *view)
{
	const json_t *vm = view->subject;
	struct rich *out = &view->text;

	rich_free(out);
	render_fields(out, vm_fields, vm);
	if (field_given(vm, "facts")) {
		render_heading(out, "Found by Test");
		render_fields(out, vm_fact_fields, json_object_get(vm, "facts"));
	}
	if (field_given(vm, "public_key")) {
		render_heading(
			out,
			"Public key, for ~/.ssh/authorized_keys on the VM (Copy takes this line)");
		render_field(out, vm, "public_key");
	}
}

static void follow_vm(struct view *view, const json_t *event)
{
	if (view_follow_subject(view, event, "vm", "VM"))
		describe(view);
}

static json_t *naming(const struct view *view)
{
	return json_pack("{ss}", "name", view_name(view));
}

static void take_vm(void *owner, const struct message *message)
{
	if (view_take_subject(owner, message))
		describe(owner);
}

static void fetch_vm(struct view *view)
{
	view_call(view, "vm.get", naming(view), take_vm);
}

static void plain_key(struct view *view, struct buf *out)
{
	struct rich key = {0};

	render_field(&key, view->subject, "public_key");
	rich_end_line(&key);
	rich_plain(key.bytes.len ? &key : &view->text, out);
	rich_free(&key);
}

/* In the frame, where no scrolling hides it. */
static void caption(struct view *view, struct rich *out)
{
	struct rich position = {0};

	render_gate(out, view->subject, NULL);
	pager_describe(&view->pager, &position);
	if (position.bytes.len) {
		rich_addf(out, FACE_MUTED, " %s ", SYMBOL_DOT);
		rich_append(out, &position);
	}
	rich_free(&position);
}

static const struct view_type vm_view = {
	.title = "VM {name}",
	.contexts = IN_VM | TEXT_CONTEXTS,
	.needs = PERM_LOOK,
	.open = describe,
	.refresh = fetch_vm,
	.event = follow_vm,
	.caption = caption,
	.plain = plain_key,
};

void vm_show(struct view *view)
{
	console_open(view->console, &vm_view, json_incref(view_subject(view)));
}

char *vms_targets(const struct console *console)
{
	const struct view *vms = console->panes[PANE_VMS];
	struct buf names = {0};
	size_t index;
	json_t *mark;

	if (console->chosen_boxes)
		return xstrdup(console->chosen_boxes);
	json_array_foreach (vms->list.marks, index, mark)
		buf_addf(&names, "%s%s", index ? "," : "", json_string_value(mark));
	if (!names.len)
		buf_adds(&names, view_name(vms));
	return buf_take(&names);
}

bool vm_is_enabled(struct view *view)
{
	return has_subject(view) && !vm_is_disabled(view);
}

bool vm_can_be_tested(struct view *view)
{
	return json_array_size(view->list.marks) || vm_is_enabled(view);
}

bool vm_is_disabled(struct view *view)
{
	return field_bool(view_subject(view), "disabled");
}

bool vm_is_pinned(struct view *view)
{
	return field_given(view_subject(view), "fingerprint");
}

bool vm_is_usable(struct view *view)
{
	return json_array_size(view->list.marks) || (vm_is_enabled(view) && vm_is_pinned(view));
}

void vm_use(struct view *view)
{
	take_back_prompt(view);
	console_focus(view->console, PANE_RUN);
}

void vm_select_next(struct view *view)
{
	view_move(view->console->panes[PANE_VMS], 1);
}

void vm_select_previous(struct view *view)
{
	view_move(view->console->panes[PANE_VMS], -1);
}

void vm_mark_all(struct view *view)
{
	take_back_prompt(view);
	json_array_clear(view->list.marks);
	for (int i = 0; i < view->list.count; i++)
		list_toggle_mark(&view->list, list_row(&view->list, i));
}

void vm_show_runs(struct view *view)
{
	char *filter = xasprintf("vm:%s", view_name(view));

	history_show(view->console, filter);
	free(filter);
}

void vm_enable(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Enable this VM?", "vm.enable",
	                                             naming(view), "Enabled.");

	dialog_say(dialog, "People and agents can run commands on %s again.", view_name(view));
}

void vm_disable(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Disable this VM?",
	                                             "vm.disable", naming(view), "Disabled.");

	dialog_say(dialog, "Nothing will run on %s until an administrator enables it again.",
	           view_name(view));
}

void vm_unpin(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Forget the host key?",
	                                             "vm.unpin", naming(view), "Unpinned.");

	dialog->alarming = true;
	dialog_say(dialog,
	           "Do this only if you know why the key of %s changed. Nothing runs there until "
	           "an administrator has tested it and confirmed a key. This is audited.",
	           view_name(view));
}

void vm_delete(struct view *view)
{
	struct view *dialog = dialog_confirm_request(view->console, "Delete this VM?", "vm.delete",
	                                             naming(view), "Deleted.");

	dialog->alarming = true;
	dialog_say(dialog,
	           "%s and its stored credential are forgotten, and its history stays. This undoes "
	           "nothing on the host, and revokes no key or password there.",
	           view_name(view));
}
