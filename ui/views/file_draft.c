#include "ui/views/file_draft.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "ui/job.h"
#include "ui/views/file_fetch.h"
#include "ui/views/views.h"

enum {
	PIECE_BYTES = 128 * 1024
};

static LIST_HEAD(, file_draft) drafts;

static void destroy(struct file_draft *draft)
{
	LIST_REMOVE(draft, link);
	edit_copy_close(&draft->copy, false);
	run_follower_clear(&draft->follower);
	free(draft->vm);
	free(draft->path);
	free(draft->cwd);
	free(draft->replaces);
	free(draft->problem);
	free(draft);
}

struct file_draft *file_draft_get(struct console *console, const char *vm, const char *path,
                                  const char *cwd, struct error *err)
{
	struct file_draft *draft;

	if (path[0] == '/')
		cwd = NULL;
	LIST_FOREACH (draft, &drafts, link)
		if (!draft->view && text_equal(draft->vm, vm) && text_equal(draft->path, path) &&
		    text_equal(draft->cwd, cwd))
			return draft;
	draft = xmalloc(sizeof(*draft));
	*draft = (struct file_draft){
		.console = console, .vm = xstrdup(vm), .path = xstrdup(path), .cwd = xstrdup(cwd)};
	LIST_INSERT_HEAD(&drafts, draft, link);
	if (edit_copy_open(&draft->copy, path, err))
		return draft;
	destroy(draft);
	return NULL;
}

static void show_state(const struct file_draft *draft, enum face face, const char *state)
{
	rich_adds(job_restate(draft->line), face, state);
	rich_newline(&draft->line->footer);
}

void file_draft_add_line(struct file_draft *draft, const char *typed)
{
	if (draft->line)
		return;

	char *named = xasprintf("edit %s%s", draft->sudo ? "--sudo " : "", draft->path);

	draft->line = prompt_add_line(draft->console, draft->vm, typed ? typed : named);
	show_state(draft, FACE_MUTED, "nothing was sent");
	free(named);
}

static void release_line(struct file_draft *draft)
{
	draft->line->is_kept = false;
	draft->line = NULL;
}

json_t *file_draft_params(const struct file_draft *draft)
{
	json_t *params = file_params(draft->console, draft->vm, draft->path, draft->sudo);

	if (draft->cwd)
		set_bytes(params, "cwd", draft->cwd, strlen(draft->cwd));
	return params;
}

bool file_draft_had_conflict(const struct file_draft *draft)
{
	return field_is(draft->follower.run, "reason", "conflict");
}

static void send_more(struct file_draft *draft, uint32_t call, size_t allowed)
{
	struct client *client = draft->console->link.calls.client;
	const struct buf *content = &draft->copy.edited;

	while (allowed && draft->sent < content->len) {
		size_t len = content->len - draft->sent;

		if (len > allowed)
			len = allowed;
		if (len > PIECE_BYTES)
			len = PIECE_BYTES;
		client_input(client, call, content->data + draft->sent, len);
		draft->sent += len;
		allowed -= len;
		if (draft->sent == content->len)
			client_input(client, call, NULL, 0);
	}
}

static void show_end(const struct file_draft *draft, bool was_written)
{
	struct rich *out = job_restate(draft->line);

	if (was_written)
		rich_adds(out, FACE_OK, "written");
	else if (file_draft_had_conflict(draft))
		rich_adds(out, FACE_ERROR, "conflict, not written");
	else
		rich_adds(out, FACE_ERROR, "not written");
	rich_addf(out, FACE_MUTED, " %s ", SYMBOL_DOT);
	if (draft->follower.results)
		render_verdict_line(out, draft->follower.run);
	else
		rich_adds(out, FACE_TEXT, draft->follower.failure.message);
	rich_newline(out);
}

static void show_progress(const struct file_draft *draft)
{
	if (!draft->follower.held) {
		show_state(draft, FACE_ACCENT, "writing");
		return;
	}
	job_restate_held(draft->line, draft->follower.approval);
	rich_newline(&draft->line->footer);
}

static void conclude(struct file_draft *draft)
{
	const json_t *run = draft->follower.run;
	bool was_written = field_is(run, "status", "succeeded");

	if (was_written) {
		draft->copy.is_changed = false;
		console_say(draft->console, FACE_OK, "Wrote %s on %s.", draft->path, draft->vm);
	} else if (draft->follower.failure.reason) {
		draft->problem = xstrdup(draft->follower.failure.message);
	} else {
		draft->problem = xstrdup(field_text_or(run, "message", "The write failed."));
	}
	show_end(draft, was_written);
	if (!draft->view)
		release_line(draft);
	if (draft->view)
		draft->ended(draft->view, was_written);
	else if (was_written)
		destroy(draft);
	else
		console_say(draft->console, FACE_ERROR,
		            "Not written: %s. Edit it again to see why, and get your version back.",
		            draft->path);
}

static void take(void *owner, const struct message *message)
{
	struct file_draft *draft = owner;
	struct run_event event = run_follower_take(&draft->follower, message);

	if (event.type == RUN_EVENT_INPUT)
		send_more(draft, message->call, event.len);
	if (message_ends_call(message))
		conclude(draft);
	else
		show_progress(draft);
}

void file_draft_send(struct file_draft *draft, const char *why)
{
	const struct buf *content = &draft->copy.edited;
	json_t *params = file_draft_params(draft);

	if (content->len > MAX_INPUT_BYTES)
		set_int(params, "size", (int64_t)content->len);
	else
		set_bytes(params, "input", buf_str(content), content->len);
	set_text(params, "replaces", draft->replaces);
	set_text(params, "why", why);
	set_bool(params, "allow_markers", edit_copy_had_markers(&draft->copy));
	set_bool(params, "wait", true);
	replace_string(&draft->problem, NULL);
	draft->sent = 0;
	run_follower_clear(&draft->follower);
	run_follower_begin(&draft->follower, params, RUN_OUTPUT_NONE);
	calls_start(&draft->console->link.calls, "put", params, take, draft);
}

void file_draft_leave(struct file_draft *draft)
{
	draft->view = NULL;
	if (!draft->follower.active)
		release_line(draft);
	if (!draft->copy.is_changed)
		destroy(draft);
}

static void say_where_it_is(const struct file_draft *draft)
{
	struct edit_destination to = {draft->vm, draft->path, draft->cwd, draft->sudo,
	                              draft->replaces};
	char *advice = edit_copy_advice(&draft->copy, &to, file_draft_had_conflict(draft));
	struct buf escaped = {0};

	text_escape(&escaped, advice, strlen(advice), ESCAPE_KEEP_LINES);
	fprintf(stderr, "An edit is not written yet. %s\n", escaped.data);
	buf_free(&escaped);
	free(advice);
}

void file_drafts_stop(void)
{
	struct file_draft *draft;

	LIST_FOREACH (draft, &drafts, link)
		calls_forget(&draft->console->link.calls, draft);
}

void file_drafts_close(void)
{
	for (struct file_draft *draft = LIST_FIRST(&drafts), *next; draft; draft = next) {
		next = LIST_NEXT(draft, link);
		if (draft->follower.held)
			edit_copy_note_request(&draft->copy,
			                       field_text_or(draft->follower.approval, "id", ""));
		if (draft->copy.is_changed)
			say_where_it_is(draft);
		destroy(draft);
	}
}
