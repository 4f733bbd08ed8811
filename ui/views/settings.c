/* The service's settings, and the kill switch among them. */
#include <stdlib.h>

#include "client/present/admin.h"
#include "ui/text/sheet.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

static const char kill_switch[] = "sandbox_tools_enabled";

static void render_source(struct rich *out, const json_t *setting, const char *field)
{
	render_value(out, field_is(setting, field, "default") ? FACE_MUTED : FACE_WARNING,
	             json_object_get(setting, field));
}

static const struct column columns[] = {
	{"NAME", "name", render_accent, .widest = 40},
	{"FROM", "source", render_source, .widest = 8, .shown_from = 50},
	{"VALUE", "value", .format = format_setting, .widest = 0},
	{0},
};

static const struct field value_fields[] = {
	{"Now", .key = "value", .format = format_setting},
	{"Default", .key = "default", .format = format_setting},
	{0},
};

static json_t *assignment(const char *name, const char *value)
{
	return json_pack("{ssso}", "name", name, "value", json_text(value));
}

static bool send_value(struct view *parent, const json_t *setting, const char *answer,
                       UNUSED struct error *err)
{
	const char *name = field_text_or(setting, "name", "");

	console_request(parent->console, "settings.set", assignment(name, answer), "%s is now %s.",
	                name, answer);
	return true;
}

static void change_setting(struct view *view)
{
	json_t *setting = view_subject(view);
	const char *name = field_text_or(setting, "name", "");
	struct view *dialog;

	if (json_is_boolean(json_object_get(setting, "value"))) {
		const char *value = field_bool(setting, "value") ? "false" : "true";
		char *title = xasprintf("Set %s to %s?", name, value);

		dialog = dialog_confirm_request(view->console, title, "settings.set",
		                                assignment(name, value), "Changed.");
		free(title);
	} else {
		dialog = dialog_ask(view->console, name, "", json_incref(setting), send_value);
		render_fields(&dialog->text, value_fields, setting);
	}
	dialog_say(dialog, "%s", field_text_or(setting, "help", ""));
}

static void hint(struct view *view, struct rich *out)
{
	const json_t *setting = view_subject(view);

	rich_adds(out, FACE_TEXT, field_text(setting, "help"));
	if (field_bool(setting, "file_only"))
		rich_adds(out, FACE_MUTED, " Only the configuration file can change it.");
}

static const struct view_type settings_view = {
	.title = "Settings",
	.contexts = IN_SETTINGS | LIST_CONTEXTS,
	.needs = PERM_AUDIT,
	.columns = columns,
	.key = "name",
	.method = "settings.list",
	.event = view_refresh_on_audit,
	.hint = hint,
	.accept = change_setting,
};

void settings_open(struct view *view)
{
	console_open(view->console, &settings_view, NULL);
}

bool setting_is_changeable(struct view *view)
{
	return has_subject(view) && !field_bool(view_subject(view), "file_only");
}

bool setting_is_stored(struct view *view)
{
	return field_is(view_subject(view), "source", "store");
}

void setting_reset(struct view *view)
{
	const char *name = view_name(view);
	struct view *dialog = dialog_confirm_request(view->console, "Unset this?", "settings.unset",
	                                             json_pack("{ss}", "name", name), "Unset.");

	dialog_say(dialog, "%s goes back to the configuration file's value, or the default.", name);
}

bool tools_are_on(struct view *view)
{
	return field_bool(view->console->status, "tools_enabled");
}

bool tools_are_off(struct view *view)
{
	return !tools_are_on(view);
}

void tools_switch_off(struct view *view)
{
	struct view *dialog =
		dialog_confirm_request(view->console, "Switch all tools off?", "settings.set",
	                               assignment(kill_switch, "false"), "Tools are off.");

	dialog->alarming = true;
	dialog_say(dialog, "Every running and queued command is stopped, for everyone, and nothing "
	                   "runs until an administrator switches tools on again.");
}

void tools_switch_on(struct view *view)
{
	struct view *dialog =
		dialog_confirm_request(view->console, "Switch tools on?", "settings.set",
	                               assignment(kill_switch, "true"), "Tools are on.");

	dialog_say(dialog, "People and agents can run commands again.");
}
