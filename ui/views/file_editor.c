/* Editing a VM's file: the person's editor, then the diff, and a reason before anything is sent. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "protocol/listing.h"
#include "ui/text/diff.h"
#include "ui/views/comments.h"
#include "ui/views/dialog.h"
#include "ui/views/file_draft.h"
#include "ui/views/file_fetch.h"
#include "ui/views/files.h"
#include "ui/views/views.h"

struct file_editor {
	struct fetch fetch;
	struct file_draft *draft;
	struct editor reason;
	bool is_rebased; /* the file changed on the VM, and the diff is against its new content */
};

static struct file_draft *draft_of(const struct view *view)
{
	return ((struct file_editor *)view->state)->draft;
}

static void set_asking(struct view *view, bool is_asking)
{
	struct file_editor *editor = view->state;

	view->contexts = is_asking ? IN_INPUT | IN_SCROLL : IN_EDIT | TEXT_CONTEXTS;
	view->input = is_asking ? &editor->reason : NULL;
	view->drawn = false;
}

static void describe(struct view *view)
{
	const struct file_editor *editor = view->state;
	const struct file_draft *draft = editor->draft;
	struct rich *out = &view->text;

	free(view->title);
	view->title =
		xasprintf("Edit %s:%s%s", draft->vm, draft->path, draft->sudo ? " (sudo)" : "");
	rich_free(out);
	if (!draft->copy.is_changed)
		return;
	if (editor->is_rebased)
		rich_paragraph(out, FACE_ERROR,
		               "Conflict: the file changed on the VM, so nothing was written. This "
		               "is your version against the file as it is now.");
	else if (draft->problem)
		rich_paragraph(out, FACE_ERROR, "%s", draft->problem);
	rich_paragraph(out, FACE_MUTED, "Until it is written, your version is kept in %s",
	               draft->copy.path);
	rich_newline(out);
	render_diff(out, &draft->copy.original, &draft->copy.edited);
	pager_to_start(&view->pager);
}

static bool edit_copy(void *copy, struct error *err)
{
	return edit_copy_edit(copy, err);
}

/* It closes the view if there is nothing to send. */
static void run_editor(struct view *view)
{
	struct file_draft *draft = draft_of(view);
	struct error err;
	bool ok = terminal_lend_to(edit_copy, &draft->copy, &err);

	if (!ok)
		console_say(view->console, FACE_ERROR, "%s", err.message);
	else if (!draft->copy.is_changed)
		console_say(view->console, FACE_TEXT, "No change, so nothing was sent.");
	if (!draft->copy.is_changed) {
		console_close(view);
		return;
	}
	describe(view);
	set_asking(view, ok);
}

static bool fill_copy(const struct edit_copy *copy, struct error *err)
{
	int fd = open(copy->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	bool ok = fd >= 0 && write_all(fd, buf_str(&copy->original), copy->original.len);

	if (fd >= 0 && close(fd) < 0)
		ok = false;
	if (!ok)
		error_set(err, REASON_FAILED, "Can't write %s: %s.", copy->path, strerror(errno));
	return ok;
}

static void take_content(struct view *view, bool succeeded)
{
	struct file_editor *editor = view->state;
	struct file_draft *draft = editor->draft;
	const struct fetch *fetch = &editor->fetch;
	bool is_missing = field_int(fetch->run, "exit_code", 0) == FILE_EXIT_MISSING;
	struct error err;

	if (!succeeded && !is_missing)
		return;
	replace_string(&view->problem, NULL);
	replace_string(&draft->replaces,
	               is_missing ? "nothing" : field_text_or(fetch->run, "stdout_sha256", ""));
	buf_truncate(&draft->copy.original, 0);
	buf_add(&draft->copy.original, buf_str(&fetch->bytes), fetch->bytes.len);
	if (draft->copy.is_changed) {
		editor->is_rebased = true;
		describe(view);
	} else if (!fill_copy(&draft->copy, &err)) {
		replace_string(&draft->replaces, NULL);
		replace_string(&view->problem, err.message);
	} else if (view_has_keys(view)) {
		run_editor(view);
	}
}

static void fetch_file(struct view *view)
{
	struct file_editor *editor = view->state;
	json_t *params = file_draft_params(editor->draft);

	set_bool(params, "download", true);
	fetch_start(&editor->fetch, params, MAX_EDITED_BYTES);
}

static void on_put_ended(struct view *view, bool was_written)
{
	struct view *parent = view->parent;

	if (was_written && view_has_keys(view)) {
		console_close(view);
		if (parent->contexts & IN_FILES)
			view_refresh(parent);
		return;
	}
	describe(view);
	if (file_draft_had_conflict(draft_of(view)))
		fetch_file(view);
}

static void draw(struct view *view, struct rect area)
{
	if (view->input) {
		struct rect line = rect_take_bottom(&area, 1);

		draw_text(&line, FACE_KEY, " Reason: ");
		editor_draw(view->input, line, view_has_keys(view), NULL);
	}
	view_draw_content(view, area);
}

static void hint(struct view *view, struct rich *out)
{
	const struct file_editor *editor = view->state;
	const struct file_draft *draft = editor->draft;

	fetch_hint(&editor->fetch, "edit-sudo", out);
	if (rich_width(out))
		return;
	if (view->input) {
		hint_add(out, view->console,
		         "Nothing is sent yet. {accept} sends it, with your reason.");
	} else if (draft->follower.active && draft->follower.held) {
		rich_addf(out, FACE_WARNING, "It waits as request %s. ",
		          field_text_or(draft->follower.approval, "id", ""));
		hint_add(out, view->console, "{edit-comment} comments; {back} leaves it waiting.");
	} else if (draft->follower.active || editor->fetch.follower.active) {
		rich_addf(out, FACE_MUTED, "Waiting for %s...", draft->vm);
	} else if (run_was_denied_file(draft->follower.run) && !draft->sudo) {
		hint_add(out, view->console, "Permission denied. {edit-sudo} tries it with sudo.");
	}
}

static void send_with_reason(struct view *view)
{
	struct file_editor *editor = view->state;

	/* An Enter that was meant for the editor must not send it. */
	if (!view->drawn)
		return;
	editor->is_rebased = false;
	file_draft_send(editor->draft, editor_text(&editor->reason));
	set_asking(view, false);
	describe(view);
}

static void stop_asking(struct view *view)
{
	set_asking(view, false);
}

static void close_editor(struct view *view)
{
	struct file_editor *editor = view->state;
	struct file_draft *draft = editor->draft;

	if (draft->copy.is_changed && !draft->follower.active)
		console_say(view->console, FACE_WARNING,
		            "Your version is not written. Edit the file again to get it back.");
	fetch_clear(&editor->fetch);
	editor_free(&editor->reason);
	file_draft_leave(draft);
}

static const struct view_type file_editor_view = {
	.contexts = IN_EDIT | TEXT_CONTEXTS,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct file_editor),
	.close = close_editor,
	.draw = draw,
	.hint = hint,
	.accept = send_with_reason,
	.reject = stop_asking,
};

void file_edit_open(struct console *console, const char *vm, const char *path, const char *cwd,
                    bool sudo, const char *typed)
{
	struct error err;

	if (console->preferences.restricted) {
		console_say(console, FACE_ERROR, "This console starts no editor.");
		return;
	}

	struct file_draft *draft = file_draft_get(console, vm, path, cwd, &err);

	if (!draft) {
		console_say(console, FACE_ERROR, "%s", err.message);
		return;
	}

	struct view *view = console_open(console, &file_editor_view, NULL);

	*(struct file_editor *)view->state = (struct file_editor){
		.fetch = {.view = view, .method = "read", .done = take_content},
		.draft = draft,
	};
	draft->view = view;
	draft->ended = on_put_ended;
	draft->sudo |= sudo;
	file_draft_add_line(draft, typed);
	describe(view);
	if (!draft->copy.is_changed || file_draft_had_conflict(draft))
		fetch_file(view);
}

bool file_edit_is_idle(struct view *view)
{
	const struct file_editor *editor = view->state;

	return !editor->fetch.follower.active && !editor->draft->follower.active;
}

/* As the Approvals pane has it, with its comments; or NULL. */
static json_t *held_request(const struct view *view)
{
	const struct run_follower *follower = &draft_of(view)->follower;

	if (!follower->active || !follower->held)
		return NULL;
	return list_find(&view->console->panes[PANE_APPROVALS]->list,
	                 field_text_or(follower->approval, "id", ""));
}

bool file_edit_is_held(struct view *view)
{
	return held_request(view);
}

void file_edit_comment(struct view *view)
{
	comment_write_on(view->console, held_request(view));
}

bool file_edit_has_changes(struct view *view)
{
	return file_edit_is_idle(view) && draft_of(view)->copy.is_changed;
}

void file_edit_again(struct view *view)
{
	if (draft_of(view)->copy.is_changed)
		run_editor(view);
	else
		fetch_file(view);
}

void file_edit_send(struct view *view)
{
	set_asking(view, true);
}

void file_edit_toggle_sudo(struct view *view)
{
	struct file_draft *draft = draft_of(view);

	draft->sudo = !draft->sudo;
	replace_string(&draft->problem, NULL);
	describe(view);
	if (draft->copy.is_changed)
		set_asking(view, true);
	else
		fetch_file(view);
}

static void discard(struct view *view, const json_t *subject UNUSED)
{
	draft_of(view)->copy.is_changed = false;
	console_close(view);
}

void file_edit_discard(struct view *view)
{
	dialog_say(dialog_confirm_then(view->console, "Discard your version?", NULL, discard),
	           "Your changes to %s are lost.", draft_of(view)->path);
}
