#include "ui/views/vm_changes.h"

#include "base/text.h"
#include "ui/views/dialog.h"
#include "ui/views/vm_round.h"

static bool has_tag(const json_t *vm, const json_t *tag)
{
	size_t index;
	json_t *own;

	json_array_foreach (json_object_get(vm, "tags"), index, own)
		if (json_equal(own, tag))
			return true;
	return false;
}

/* A new array of the tags of vm that other has too, or else of those that it lacks. */
static json_t *select_tags(const json_t *vm, const json_t *other, bool shared)
{
	json_t *tags = json_array(), *tag;
	size_t index;

	json_array_foreach (json_object_get(vm, "tags"), index, tag)
		if (has_tag(other, tag) == shared)
			json_array_append(tags, tag);
	return tags;
}

json_t *vms_in_common(const json_t *vms)
{
	json_t *common = json_copy(json_array_get(vms, 0)), *names = json_array(), *vm, *value;
	const char *field;
	size_t index;
	void *next;

	json_array_foreach (vms, index, vm) {
		json_t *tags = select_tags(common, vm, true);

		json_object_foreach_safe(common, next, field,
		                         value) if (!json_equal(value, json_object_get(vm, field)))
			json_object_del(common, field);
		json_object_set_new(common, "tags", tags);
		json_array_append(names, json_object_get(vm, "name"));
	}
	json_object_set_new(common, "vms", names);
	return common;
}

/* A VM keeps the tags that the form didn't show. */
static json_t *changed_tags(const json_t *vm, const json_t *common, const json_t *changes)
{
	json_t *tags = select_tags(changes, NULL, false), *tag;
	size_t index;

	json_array_foreach (json_object_get(vm, "tags"), index, tag)
		if (!has_tag(common, tag) && !has_tag(changes, tag))
			json_array_append(tags, tag);
	return tags;
}

static void edit_each(struct view *form, const json_t *changes)
{
	static const struct round_type editing = {"vm.edit", "Edit of", "saved", NULL};
	struct console *console = form->console;
	json_t *calls = json_array(), *name;
	size_t index;

	json_array_foreach (json_object_get(form->subject, "vms"), index, name) {
		json_t *params = json_copy((json_t *)changes);
		const json_t *vm =
			list_find(&console->panes[PANE_VMS]->list, json_string_value(name));

		json_object_set(params, "name", name);
		if (field_given(changes, "tags"))
			json_object_set_new(params, "tags",
			                    changed_tags(vm, form->subject, changes));
		json_array_append_new(calls, params);
	}
	console_close(form);
	round_open(console, &editing, calls);
}

static void add_tags(struct rich *out, const char *label, const json_t *vm, const json_t *other)
{
	json_t *change = json_pack("{so}", "tags", select_tags(vm, other, false));

	render_detail(out, label, change, "tags", render_field);
	json_decref(change);
}

static void describe(struct rich *out, const json_t *common, const json_t *changes)
{
	static const struct {
		const char *field, *label;
		const char *instead; /* of a value that is not to be shown */
	} rows[] = {
		{"key", "Private key", "replaced"},
		{"passphrase", "Passphrase", "replaced"},
		{"password", "Password", "replaced"},
		{"sudo_password", "Sudo password", "replaced"},
		{"strict", "Strict", NULL},
		{"strict_off_seconds", "Off for seconds", NULL},
		{"allow_sudo", "Allow sudo", NULL},
		{"policy", "Policy", NULL},
		{"approvers", "Approvers", NULL},
		{"via", "Jump host", NULL},
	};

	render_detail(out, "VMs", common, "vms", render_accent);
	if (field_given(changes, "tags")) {
		add_tags(out, "Tags added", changes, common);
		add_tags(out, "Tags removed", common, changes);
	}
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		if (!field_given(changes, rows[i].field))
			continue;
		render_label(out, rows[i].label);
		if (rows[i].instead)
			rich_adds(out, FACE_TEXT, rows[i].instead);
		else if (field_is(changes, rows[i].field, ""))
			rich_adds(out, FACE_TEXT, "none");
		else
			render_field(out, changes, rows[i].field);
		rich_newline(out);
	}
}

void vms_confirm_changes(struct view *form, json_t *changes)
{
	char title[48];

	snprintf(title, sizeof(title), "Change %zu VMs?",
	         json_array_size(json_object_get(form->subject, "vms")));

	struct view *dialog =
		dialog_confirm_then(form->console, title, json_incref(changes), edit_each);

	dialog->alarming = json_is_false(json_object_get(changes, "strict"));
	if (dialog->alarming)
		dialog_say(dialog,
		           "With strict mode off, destructive commands run at once, with "
		           "nobody's approval. That frees AI agents too, and there is no undo.");
	describe(&dialog->text, form->subject, changes);
}
