/*
 * The form that adds and edits a VM. Its subject is the VM as it was, or NULL. For several VMs it
 * is what they have in common, with their names in `vms`; a field in which they differ is blank.
 */
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "protocol/vm.h"
#include "ui/views/dialog.h"
#include "ui/views/form.h"
#include "ui/views/views.h"
#include "ui/views/vm_changes.h"
#include "ui/views/vm_round.h"

enum {
	NAME,
	ADDRESS,
	LOGIN,
	KEY_FILE,
	KEY_TEXT,
	PASSPHRASE,
	PASSWORD,
	TAGS,
	STRICT,
	STRICT_OFF_FOR,
	SUDO,
	SUDO_PASSWORD,
	POLICY,
	APPROVERS,
	VIA,
};

static bool is_new(struct view *form)
{
	return !form->subject;
}

static size_t count_vms(const struct view *form)
{
	return json_array_size(json_object_get(form->subject, "vms"));
}

static bool is_for_one(struct view *form)
{
	return !count_vms(form);
}

static bool is_admin(struct view *form)
{
	return console_may(form->console, PERM_ADMIN);
}

static bool uses_key_file(struct view *form)
{
	return form_is(form, LOGIN, "key file");
}

static bool uses_pasted_key(struct view *form)
{
	return form_is(form, LOGIN, "pasted key");
}

static bool uses_own_key(struct view *form)
{
	return uses_key_file(form) || uses_pasted_key(form);
}

static bool uses_password(struct view *form)
{
	return form_is(form, LOGIN, "password");
}

static bool is_strict_off(struct view *form)
{
	return form_is(form, STRICT, "off");
}

static bool allows_sudo(struct view *form)
{
	return form_is(form, SUDO, "on");
}

static bool check_name(struct view *form, const char *text, struct error *err)
{
	if (list_find(&form->console->panes[PANE_VMS]->list, text))
		return failure(err, REASON_INVALID, "There is a VM named %s already.", text);
	return name_check("VM name", text, err);
}

static bool add_address(const char *text, json_t *params, struct error *err)
{
	char *user = NULL, *host = NULL;
	int port;

	if (!vm_parse_address(text, &user, &host, &port, err))
		return false;
	if (params) {
		set_text(params, "user", user);
		set_text(params, "host", host);
		set_int(params, "port", port ? port : 22);
	}
	free(user);
	free(host);
	return true;
}

static bool check_address(UNUSED struct view *form, const char *text, struct error *err)
{
	return add_address(text, NULL, err);
}

static bool check_login(struct view *form, UNUSED const char *text, struct error *err)
{
	if (form_is(form, LOGIN, "new key") && !is_for_one(form))
		return failure(err, REASON_INVALID,
		               "Each VM would be out of reach until it has its new key. Give them "
		               "new keys one at a time.");
	if (!uses_key_file(form) || is_unrestricted(form))
		return true;
	return failure(err, REASON_INVALID, "This console reads no files. Paste the key instead.");
}

/* Left blank, a secret is kept, if the VM has one of that kind. */
static bool check_secret(struct view *form, const char *text, struct error *err)
{
	if (*text)
		return true;
	if (field_is(form->subject, "auth", uses_password(form) ? "password" : "key"))
		return true;
	return failure(err, REASON_INVALID, "This is needed to log in.");
}

static bool read_key(struct view *form, const char *typed, struct buf *key, struct error *err)
{
	if (!check_login(form, "", err))
		return false;

	char *path = path_expand(typed);
	bool ok = read_file(path, MAX_SECRET_BYTES, key, err);

	free(path);
	return ok;
}

static bool check_key_file(struct view *form, const char *text, struct error *err)
{
	if (!*text)
		return check_secret(form, text, err);

	struct buf key = SECRET_BUF;
	bool ok = read_key(form, text, &key, err);

	buf_free(&key);
	return ok;
}

static bool check_tags(UNUSED struct view *form, const char *text, struct error *err)
{
	struct strlist tags = {0};
	bool ok = true;

	strlist_split(&tags, text, ", ");
	for (size_t i = 0; ok && i < tags.len; i++)
		ok = name_check("tag", tags.items[i], err);
	strlist_free(&tags);
	return ok;
}

static bool check_via(struct view *form, const char *text, struct error *err)
{
	if (!*text)
		return true;
	if (list_find(&form->console->panes[PANE_VMS]->list, text))
		return true;
	return failure(err, REASON_INVALID, "There is no VM named %s. Add the jump host first.",
	               clip(text, 63));
}

#define KEPT " When editing, blank keeps the stored one."

static const struct form_field fields[] = {
	[NAME] = {"Name", FIELD_TEXT, NULL, "What people and agents call it, such as web1.",
                  check_name, is_new},
	[ADDRESS] = {"Address", FIELD_TEXT, NULL, "USER@HOST or USER@HOST:PORT.", check_address,
                     is_for_one},
	[LOGIN] = {"Log in with", FIELD_CHOICE, "key file|pasted key|password|new key",
                   "A new key is made by the service; you then put its public half on the VM.",
                   check_login, NULL},
	[KEY_FILE] = {"Key file", FIELD_TEXT, NULL,
                      "A private key, such as ~/.ssh/id_ed25519." KEPT, check_key_file,
                      uses_key_file},
	[KEY_TEXT] = {"Private key", FIELD_SECRET, NULL,
                      "Paste the whole key; it is never shown." KEPT, check_secret,
                      uses_pasted_key},
	[PASSPHRASE] = {"Passphrase", FIELD_SECRET, NULL, "Only if the key has one.", NULL,
                        uses_own_key},
	[PASSWORD] = {"Password", FIELD_SECRET, NULL,
                      "It is stored encrypted and never shown." KEPT, check_secret, uses_password},
	[TAGS] = {"Tags", FIELD_TEXT, NULL, "Such as: web prod. A command can run on all of @web.",
                  check_tags, NULL},
	[STRICT] = {"Strict", FIELD_CHOICE, "on|off",
                    "While on, changes wait for approval, and unknown programs run guarded.", NULL,
                    is_admin},
	[STRICT_OFF_FOR] =
		{"Off for", FIELD_TEXT, NULL,
                 "Such as 30m, after which it turns itself back on. Blank sets no new limit.",
                 form_check_duration, is_strict_off},
	[SUDO] = {"Allow sudo", FIELD_CHOICE, "off|on",
                  "Whether commands may use sudo, su, doas and the like.", NULL, is_admin},
	[SUDO_PASSWORD] = {"Sudo password", FIELD_SECRET, NULL, "Only if sudo asks for one." KEPT,
                           NULL, allows_sudo},
	[POLICY] = {"Policy", FIELD_CHOICE, "open|reviewed|catalog",
                    "open runs programs that are unknown to the gate, reviewed holds all that "
                    "is not read-only, and catalog takes no commands at all.",
                    NULL, is_admin},
	[APPROVERS] = {"Approvers", FIELD_CHOICE, "1|2",
                       "How many people must approve a held command.", NULL, is_admin},
	[VIA] = {"Jump host", FIELD_TEXT, NULL,
                 "The name of the VM through which this one is reached.", check_via, is_admin},
};

static void add_secret(struct view *form, json_t *params, const char *name, size_t field)
{
	const char *text = form_get(form, field);

	if (*text)
		set_bytes(params, name, text, strlen(text));
}

static const char *switch_text(const json_t *vm, const char *name)
{
	if (!field_given(vm, name))
		return "";
	return field_bool(vm, name) ? "on" : "off";
}

static void add_protections(struct view *form, json_t *params)
{
	struct error unused;
	int64_t ms = 0;

	if (*form_get(form, STRICT_OFF_FOR) &&
	    duration_parse(form_get(form, STRICT_OFF_FOR), &ms, &unused))
		set_int(params, "strict_off_seconds", ms / 1000);
	/* Saying "off" again would lift a time limit that is running. */
	if (ms || !form_is(form, STRICT, switch_text(form->subject, "strict")))
		set_bool(params, "strict", !is_strict_off(form));
	if (*form_get(form, SUDO))
		set_bool(params, "allow_sudo", allows_sudo(form));
	if (*form_get(form, POLICY))
		set_text(params, "policy", form_get(form, POLICY));
	if (*form_get(form, APPROVERS))
		set_int(params, "approvers", form_is(form, APPROVERS, "2") ? 2 : 1);
	set_text(params, "via", form_get(form, VIA));
}

/* What someone else changed while the form was open must not be changed back. */
static void drop_untouched(const json_t *vm, json_t *params)
{
	static const char *const names[] = {"user",       "host",   "port",     "tags",
	                                    "allow_sudo", "policy", "approvers"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (json_equal(json_object_get(params, names[i]), json_object_get(vm, names[i])))
			json_object_del(params, names[i]);
	if (field_is(params, "via", field_text_or(vm, "via", "")))
		json_object_del(params, "via");
}

static void show_saved(struct view *form, json_t *vm)
{
	struct console *console = form->console;
	struct view *vms = console->panes[PANE_VMS];
	const char *name = field_text_or(vm, "name", "");
	bool has_new_key = form_is(form, LOGIN, "new key");

	/* For a new VM the hint to Test it says more. */
	if (!is_new(form) || json_array_size(json_object_get(vm, "warnings")))
		console_report(console, "Saved.", vm);
	console_close(form);
	json_object_del(vm, "warnings");
	vms_put(vms, vm);
	list_select(&vms->list, name);
	if (has_new_key && console_active_view(console) == vms)
		vm_show(vms);
}

/* Fills params with what the form sets or changes. */
static bool read_form(struct view *form, json_t *params, struct error *err)
{
	struct strlist tags = {0};
	struct buf key = SECRET_BUF;
	const char *path = form_get(form, KEY_FILE);
	bool ok = true;

	if (is_for_one(form))
		ok = add_address(form_get(form, ADDRESS), params, err);
	if (ok && *path)
		ok = read_key(form, path, &key, err);
	strlist_split(&tags, form_get(form, TAGS), ", ");
	set_list(params, "tags", &tags);
	if (*path)
		set_bytes(params, "key", buf_str(&key), key.len);
	add_secret(form, params, "key", KEY_TEXT);
	add_secret(form, params, "passphrase", PASSPHRASE);
	add_secret(form, params, "password", PASSWORD);
	add_secret(form, params, "sudo_password", SUDO_PASSWORD);
	if (form_is(form, LOGIN, "new key"))
		set_bool(params, "generate_key", true);
	if (is_admin(form))
		add_protections(form, params);
	if (!is_new(form))
		drop_untouched(form->subject, params);
	strlist_free(&tags);
	buf_free(&key);
	return ok;
}

static bool send_form(struct view *form, UNUSED const json_t *subject, UNUSED const char *answer,
                      struct error *err)
{
	json_t *params = json_object();
	bool ok = read_form(form, params, err);

	set_text(params, "name", field_text_or(form->subject, "name", form_get(form, NAME)));
	if (ok)
		form_send(form, is_new(form) ? "vm.add" : "vm.edit", json_incref(params),
		          show_saved);
	json_decref(params);
	return ok;
}

static void submit_for_several(struct view *form)
{
	json_t *changes = json_object();
	struct error err;

	if (!read_form(form, changes, &err))
		replace_string(&form->problem, err.message);
	else if (!json_object_size(changes))
		replace_string(&form->problem, "Nothing is changed yet.");
	else
		vms_confirm_changes(form, changes);
	json_decref(changes);
}

static void submit(struct view *form)
{
	struct error err;

	if (!is_for_one(form)) {
		submit_for_several(form);
	} else if (is_strict_off(form) && (is_new(form) || field_bool(form->subject, "strict"))) {
		struct view *dialog =
			dialog_confirm(form->console, "Turn strict mode off?", NULL, send_form);
		const char *limit = form_get(form, STRICT_OFF_FOR);

		dialog->alarming = true;
		dialog_say(dialog,
		           "Destructive commands will run on %s at once, with nobody's approval%s. "
		           "That frees AI agents too, and there is no undo.",
		           field_text_or(form->subject, "name", form_get(form, NAME)),
		           form_is(form, POLICY, "open") ? "" : ", whenever its policy is open");
		dialog_say(dialog, "%s%s.",
		           *limit ? "It turns itself back on after "
		                  : "It stays off until someone turns it on",
		           limit);
	} else if (!send_form(form, NULL, NULL, &err)) {
		replace_string(&form->problem, err.message);
	}
}

static const struct form_type vm_form = {fields, ARRAY_LEN(fields), submit};

void vm_add(struct view *view)
{
	struct view *form = form_open(view->console, &vm_form, "Add a VM", NULL);

	if (!is_unrestricted(form))
		form_set(form, LOGIN, "pasted key");
}

/* Takes over vm. */
static void open_filled(struct console *console, const char *title, json_t *vm)
{
	struct view *form = form_open(console, &vm_form, title, vm);
	char *address = format_text(format_address, vm, "user");
	char *approvers = format_text(format_value, vm, "approvers");
	struct strlist tags = {0};

	field_list(vm, "tags", &tags);

	char *joined = strlist_join(&tags, " ");

	form_set(form, ADDRESS, address);
	if (!field_given(vm, "auth"))
		form_set(form, LOGIN, "");
	else if (field_is(vm, "auth", "password"))
		form_set(form, LOGIN, "password");
	else
		form_set(form, LOGIN, is_unrestricted(form) ? "key file" : "pasted key");
	form_set(form, TAGS, joined);
	form_set(form, STRICT, switch_text(vm, "strict"));
	form_set(form, SUDO, switch_text(vm, "allow_sudo"));
	form_set(form, POLICY, field_text(vm, "policy"));
	form_set(form, APPROVERS, approvers);
	form_set(form, VIA, field_text(vm, "via"));
	strlist_free(&tags);
	free(joined);
	free(approvers);
	free(address);
}

void vm_edit(struct view *view)
{
	json_t *vms = vms_chosen(view), *first = json_array_get(vms, 0);
	char *title = NULL;

	if (json_array_size(vms) > 1) {
		title = xasprintf("Edit %zu VMs: only what you change here is changed",
		                  json_array_size(vms));
		open_filled(view->console, title, vms_in_common(vms));
	} else if (first) {
		title = xasprintf("Edit %s", field_text_or(first, "name", ""));
		open_filled(view->console, title, json_incref(first));
	}
	json_decref(vms);
	free(title);
}
