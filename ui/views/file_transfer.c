/* Downloading and uploading a VM's file. */
#include <stdlib.h>
#include <string.h>

#include "ui/views/files.h"
#include "ui/views/form.h"
#include "ui/views/views.h"

enum {
	LOCAL_PATH,
	SUDO,
	REASON,
	REMOTE_NAME,
};

static bool check_given(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!*text || *text == '-')
		return failure(err, REASON_INVALID,
		               "Give a path. Put ./ before one that starts with -.");
	return true;
}

static void add_option(struct strlist *words, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	strlist_add(words, name);
	strlist_add(words, value);
}

/* It closes the form. */
static void run_command(struct view *form, const char *verb, const char *first, const char *second)
{
	struct strlist words = {0};
	struct error err;

	strlist_add(&words, "sandboxvm");
	strlist_add(&words, verb);
	strlist_add(&words, field_text(form->subject, "vm"));
	strlist_add(&words, first);
	strlist_add(&words, second);
	if (form_is(form, SUDO, "yes"))
		strlist_add(&words, "--sudo");
	/* Nothing else could take the bytes once it is approved. */
	if (field_bool(form->subject, "is_download"))
		strlist_add(&words, "--wait");
	add_option(&words, "--why", form_get(form, REASON));
	add_option(&words, "--ticket", form->console->ticket);
	if (!terminal_lend((const char *const *)words.items, true, &err))
		console_say(form->console, FACE_ERROR, "%s", err.message);
	strlist_free(&words);
	console_close(form);
}

static void download(struct view *form)
{
	char *local = path_expand(form_get(form, LOCAL_PATH));
	struct buf remote = {0};

	field_bytes(form->subject, "path", &remote);
	run_command(form, "get", remote.data, local);
	buf_free(&remote);
	free(local);
}

static void upload(struct view *form)
{
	struct view *browser = form->parent;
	char *local = path_expand(form_get(form, LOCAL_PATH));
	const char *slash = strrchr(local, '/'), *name = form_get(form, REMOTE_NAME);
	struct buf remote = {0};

	if (!*name)
		name = slash ? slash + 1 : local;
	if (name[0] != '/') {
		field_bytes(form->subject, "path", &remote);
		buf_adds(&remote, remote.len > 1 ? "/" : "");
	}
	buf_adds(&remote, name);
	run_command(form, "put", local, remote.data);
	view_refresh(browser);
	buf_free(&remote);
	free(local);
}

static const struct form_field fields[] = {
	[LOCAL_PATH] = {"On this host", FIELD_TEXT, NULL, "A file's path.", check_given, NULL},
	[SUDO] = {"With sudo", FIELD_CHOICE, "no|yes", "As root, if the VM allows sudo.", NULL,
                  NULL},
	[REASON] = {"Reason", FIELD_TEXT, NULL, "For the approver and the record.", NULL, NULL},
	[REMOTE_NAME] = {"Name on the VM", FIELD_TEXT, NULL, "Blank keeps the file's own name.",
                         NULL, NULL},
};

static struct view *open_form(struct console *console, const struct form_type *type, const char *vm,
                              const char *path, bool sudo)
{
	bool is_download = type->submit == download;
	json_t *subject = json_pack("{ss sb}", "vm", vm, "is_download", is_download);
	char *title = xasprintf("%s %s:%s", is_download ? "Download" : "Upload to", vm, path);

	set_bytes(subject, "path", path, strlen(path));

	struct view *form = form_open(console, type, title, subject);

	form_set(form, SUDO, sudo ? "yes" : "no");
	free(title);
	return form;
}

void file_download_ask(struct console *console, const char *vm, const char *path, bool sudo)
{
	static const struct form_type download_form = {fields, REMOTE_NAME, download};
	char *suggestion = xasprintf(".%s", strrchr(path, '/'));

	form_set(open_form(console, &download_form, vm, path, sudo), LOCAL_PATH, suggestion);
	free(suggestion);
}

void file_upload_ask(struct console *console, const char *vm, const char *directory, bool sudo)
{
	static const struct form_type upload_form = {fields, ARRAY_LEN(fields), upload};

	open_form(console, &upload_form, vm, directory, sudo);
}
