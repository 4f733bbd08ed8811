/* Creating a sandbox, and taking a snapshot to create others from. */
#include <stdlib.h>

#include "base/text.h"
#include "ui/views/boxes.h"
#include "ui/views/dialog.h"
#include "ui/views/form.h"

enum {
	NAME,
	GROUP,
	ORIGIN,
	SOURCE,
	TIER,
	VOLUMES,
	ACCESS,
};

static bool check_name(UNUSED struct view *form, const char *text, struct error *err)
{
	return name_check("name", text, err);
}

static void created(struct view *form, json_t *box)
{
	if (form->parent)
		list_select(&form->parent->list, field_text_or(box, "name", ""));
	console_report(form->console, "The sandbox is running.", box);
	console_close(form);
}

static void submit(struct view *form)
{
	json_t *params = json_object();
	struct strlist volumes = {0};

	set_text(params, "name", form_get(form, NAME));
	set_text(params, "group", form_get(form, GROUP));
	set_text(params, form_get(form, ORIGIN), form_get(form, SOURCE));
	set_text(params, "tier", form_get(form, TIER));
	strlist_split(&volumes, form_get(form, VOLUMES), ", ");
	set_list(params, "volumes", &volumes);
	set_bool(params, "shared", form_is(form, ACCESS, "shared"));
	console_add_ticket(form->console, params);
	form_send(form, "box.create", params, created);
	strlist_free(&volumes);
}

static void suggest(struct view *form, const char *group, const char *origin, const char *source)
{
	form_set(form, GROUP, group);
	form_set(form, ORIGIN, origin);
	form_set(form, SOURCE, source);
}

static void take_image(void *owner, const struct message *message)
{
	struct view *form = owner;

	if (message->type == MESSAGE_ITEM && form_is(form, GROUP, "") && form_is(form, SOURCE, ""))
		suggest(form, field_text_or(message->json, "group", ""), "image",
		        field_text_or(message->json, "name", ""));
}

void box_add(struct view *view)
{
	static const struct form_field fields[] = {
		[NAME] = {"Name", FIELD_TEXT, NULL, "As a target it is box:NAME.", check_name,
	                  NULL},
		[GROUP] = {"Group", FIELD_TEXT, NULL,
	                   "An admin makes one with sandboxvm group add, and grants it to you.",
	                   check_name, NULL},
		[ORIGIN] = {"From", FIELD_CHOICE, "image|snapshot",
	                    "A snapshot gives a clone of the sandbox that it was taken of.", NULL,
	                    NULL},
		[SOURCE] = {"Named", FIELD_TEXT, NULL,
	                    "sandboxvm image list and snapshot list show what the group has.",
	                    check_name, NULL},
		[TIER] = {"Tier", FIELD_CHOICE, "XS|S|M|L|XL|2XL|3XL",
	                  "M has 1 core and 2 GiB of memory; each step halves or doubles that.",
	                  NULL, NULL},
		[VOLUMES] = {"Volumes", FIELD_TEXT, NULL, "VOLUME:/path for each, or none.", NULL,
	                     NULL},
		[ACCESS] = {"Access", FIELD_CHOICE, "private|shared",
	                    "Private is for you and admins. Shared is for the whole group.", NULL,
	                    NULL},
	};
	static const struct form_type box_form = {fields, ARRAY_LEN(fields), submit};
	const json_t *like = view_subject(view);
	const char *origin = field_given(like, "snapshot") ? "snapshot" : "image";
	struct view *form = form_open(view->console, &box_form, "Create a sandbox", NULL);

	form_set(form, TIER, field_text_or(like, "tier", "M"));
	if (like)
		suggest(form, field_text_or(like, "group", ""), origin,
		        field_text_or(like, origin, ""));
	else
		view_call(form, "image.list", NULL, take_image);
}

static bool snapshot_named(struct view *parent, const json_t *box, const char *name,
                           struct error *err)
{
	if (!name_check("snapshot name", name, err))
		return false;
	console_say(parent->console, FACE_MUTED, "Taking the snapshot...");
	console_request(parent->console, "box.snapshot",
	                json_pack("{ss ss ss*}", "name", field_text_or(box, "name", ""), "snapshot",
	                          name, "ticket", parent->console->ticket),
	                "The snapshot %s is taken.", name);
	return true;
}

void box_take_snapshot(struct view *view)
{
	struct view *dialog = dialog_ask(view->console, "Name the snapshot", "",
	                                 json_incref(view_subject(view)), snapshot_named);

	dialog_say(dialog, "It keeps the files of %s, without volumes, for %s to clone.",
	           view_name(view),
	           field_bool(view_subject(view), "shared") ? "the whole group" : "you and admins");
}
