/* The files that agents have handed to this person. The command line saves them. */
#include <stdlib.h>

#include "ui/views/boxes.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

static const struct column columns[] = {
	{"ID", "id", render_muted, .widest = 10},
	{"WHEN", "created_at", render_clock, .widest = 12},
	{"BYTES", "bytes", .widest = 9},
	{"CHAT", "chat", .widest = 16, .shown_from = 70},
	{"NAME", "name", render_accent, .widest = 0},
	{0},
};

static void follow_workspaces(struct view *view, const json_t *event)
{
	if (field_is(event, "event", "box_removed") ||
	    field_given(json_object_get(event, "box"), "workspace"))
		view_refresh(view);
}

/* A restricted console has no files, and the person's own machine is where they want it anyway. */
static void hint(struct view *view, struct rich *out)
{
	if (has_subject(view) && is_unrestricted(view))
		rich_addf(out, FACE_MUTED,
		          "To your machine: ssh HOST sandboxvm workspace download %s - >FILE",
		          field_text_or(view_subject(view), "id", ""));
	else if (has_subject(view))
		rich_adds(out, FACE_MUTED,
		          "This login can't save files. Ask an administrator for a shell.");
}

static bool save_as(struct view *parent, const json_t *export, const char *answer,
                    struct error *err)
{
	if (!*answer || *answer == '-')
		return failure(err, REASON_INVALID,
		               "Give a path. Put ./ before one that starts with -.");

	char *path = path_expand(answer);
	const char *const words[] = {
		"sandboxvm", "workspace", "download", field_text_or(export, "id", ""), path, NULL};
	struct error not_lent;

	if (!terminal_lend(words, true, &not_lent))
		console_say(parent->console, FACE_ERROR, "%s", not_lent.message);
	free(path);
	return true;
}

void export_save(struct view *view)
{
	json_t *export = view_subject(view);
	struct view *dialog =
		dialog_ask(view->console, "Download", field_text_or(export, "name", ""),
	                   json_incref(export), save_as);

	dialog_say(dialog, "An agent made this file. Save it on this host as a new file named:");
}

bool export_can_be_saved(struct view *view)
{
	return has_subject(view) && is_unrestricted(view);
}

void exports_open(struct view *view)
{
	static const struct view_type exports_view = {
		.title = "Exports from agents",
		.contexts = IN_EXPORTS | LIST_CONTEXTS,
		.needs = PERM_LOOK,
		.columns = columns,
		.key = "id",
		.method = "workspace.exports",
		.when_empty = "No agent has handed you a file.",
		.event = follow_workspaces,
		.hint = hint,
	};

	console_open(view->console, &exports_view, NULL);
}
