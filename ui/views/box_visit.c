/* A sandbox's shell, files and ports. The command line does the last two, on the console's
 * terminal. */
#include <stdlib.h>

#include "base/text.h"
#include "protocol/target.h"
#include "ui/views/boxes.h"
#include "ui/views/form.h"
#include "ui/views/shell.h"
#include "ui/views/views.h"

enum {
	DIRECTION,
	LOCAL_PATH,
	REMOTE_PATH,
};

enum {
	PORT,
	ACCESS,
};

static void run_box_command(struct view *view, const char *verb, const char *first,
                            const char *second)
{
	const char *const words[] = {"sandboxvm", "box",  verb, view_name(view),
	                             first,       second, NULL};
	struct error err;

	if (!terminal_lend(words, true, &err))
		console_say(view->console, FACE_ERROR, "%s", err.message);
}

void box_open_shell(struct view *view)
{
	char *target = xasprintf(BOX_PREFIX "%s", view_name(view));

	if (!shell_resume(view->console, target, false))
		shell_open(view->console, json_pack("{ss}", "name", target));
	free(target);
}

static bool check_path(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!*text || *text == '-')
		return failure(err, REASON_INVALID,
		               "Give a path. Put ./ before one that starts with -.");
	return true;
}

static void submit_copy(struct view *form)
{
	char *local = path_expand(form_get(form, LOCAL_PATH));
	const char *remote = form_get(form, REMOTE_PATH);

	if (form_is(form, DIRECTION, "put"))
		run_box_command(form, "put", local, remote);
	else
		run_box_command(form, "get", remote, local);
	free(local);
	console_close(form);
}

void box_copy_file(struct view *view)
{
	static const struct form_field fields[] = {
		[DIRECTION] = {"Direction", FIELD_CHOICE, "put|get",
	                       "Put a file into the sandbox, or get one from it.", NULL, NULL},
		[LOCAL_PATH] = {"On this host", FIELD_TEXT, NULL, "A file's path.", check_path,
	                        NULL},
		[REMOTE_PATH] = {"In the sandbox", FIELD_TEXT, NULL, "A file's path.", check_path,
	                         NULL},
	};
	static const struct form_type copy_form = {fields, ARRAY_LEN(fields), submit_copy};

	form_open(view->console, &copy_form, "Copy a file", json_incref(view_subject(view)));
}

bool box_can_copy(struct view *view)
{
	return box_can_be_entered(view) && is_unrestricted(view);
}

static bool check_port(UNUSED struct view *form, const char *text, struct error *err)
{
	int64_t port;

	if (!text_to_int(text, 1, UINT16_MAX, &port))
		return failure(err, REASON_INVALID, "Give a port from 1 to 65535.");
	return true;
}

static void submit_port(struct view *form)
{
	run_box_command(form, form_is(form, ACCESS, "closed") ? "unexpose" : "expose",
	                form_get(form, PORT),
	                form_is(form, ACCESS, "anonymous") ? "--anonymous" : NULL);
	console_close(form);
}

void box_expose_port(struct view *view)
{
	static const struct form_field fields[] = {
		[PORT] = {"Port", FIELD_TEXT, NULL, "Where the sandbox serves HTTP.", check_port,
	                  NULL},
		[ACCESS] = {"Access", FIELD_CHOICE, "with a token|anonymous|closed",
	                    "It gets a URL on this host. Closing takes that away again.", NULL,
	                    NULL},
	};
	static const struct form_type port_form = {fields, ARRAY_LEN(fields), submit_port};

	form_open(view->console, &port_form, "Expose a port", json_incref(view_subject(view)));
}
