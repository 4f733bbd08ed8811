/* What Enter does with the typed line: it is checked, and then sent in its turn. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "protocol/marker.h"
#include "ui/views/prompt_state.h"
#include "ui/views/shell.h"

enum {
	LONGEST_TARGETS = 120
};

static void drop_oldest(struct prompt *prompt)
{
	struct entry *entry = prompt->entries;

	prompt->entries = entry->next;
	calls_interrupt(&entry->view->console->link.calls, entry);
	calls_forget(&entry->view->console->link.calls, entry);
	free(entry->address);
	free(entry->targets);
	free(entry->command);
	json_decref(entry->params);
	json_decref(entry->verdict);
	json_decref(entry->results);
	run_follower_clear(&entry->follower);
	strlist_free(&entry->programs);
	free(entry);
}

void prompt_drop_entries(struct prompt *prompt)
{
	while (prompt->entries)
		drop_oldest(prompt);
}

/* It keeps its targets, even if another VM was selected meanwhile. */
static void type_again(struct view *view, const struct entry *entry)
{
	struct prompt *prompt = view->state;
	char *line = xasprintf("%s%s", entry->address, entry->command);

	editor_set(&prompt->line, line);
	prompt_keep_targets(view->console, entry->targets);
	free(line);
}

/* Drops the oldest entry, and says so if others go with it. */
static void drop_with_later(struct view *view)
{
	struct prompt *prompt = view->state;
	size_t later = 0;

	for (const struct entry *entry = prompt->entries->next; entry; entry = entry->next)
		later++;
	if (later)
		console_say(view->console, FACE_WARNING,
		            "What you typed after it was not sent (%zu line%s). Up recalls it.",
		            later, plural((int64_t)later));
	prompt_drop_entries(prompt);
}

void prompt_give_back(struct view *view)
{
	struct prompt *prompt = view->state;

	if (prompt_is_empty(view) && *prompt->entries->command)
		type_again(view, prompt->entries);
	drop_with_later(view);
	prompt->wants_reason = false;
	if (view->input)
		prompt_start_typing(view);
}

void entry_add_label(const struct entry *entry, struct buf *out)
{
	bool is_cut = strlen(entry->targets) > LONGEST_TARGETS;
	char *name = xasprintf("%s%s", clip(entry->targets, LONGEST_TARGETS), is_cut ? "..." : "");

	prompt_add_label(entry->view, name, entry->targets, entry->view->area.width / 2, out);
	free(name);
}

static bool finish_read(struct entry *entry)
{
	const struct error *failure = &entry->follower.failure;

	if (entry->stage == STAGE_PROGRAMS)
		return entry_finish_lookup(entry);
	if (!failure->reason)
		return entry_finish_cd(entry);
	console_say(entry->view->console, FACE_ERROR, "%s", failure->message);
	return false;
}

static void take_read(void *owner, const struct message *message)
{
	struct entry *entry = owner;
	struct view *view = entry->view;
	struct run_event event = run_follower_take(&entry->follower, message);

	if (event.type == RUN_EVENT_RESULT)
		json_array_append(entry->results, event.run);
	if (!message_ends_call(message))
		return;
	entry->is_waiting = false;
	/* What was typed ahead counted on this, and must not run in the wrong directory. */
	if (finish_read(entry))
		prompt_advance(view);
	else
		prompt_give_back(view);
}

void entry_read(struct entry *entry, const char *method, json_t *params)
{
	struct console *console = entry->view->console;

	set_text(params, "targets", entry->targets);
	console_add_ticket(console, params);
	json_decref(entry->results);
	entry->results = json_array();
	entry->is_waiting = true;
	run_follower_clear(&entry->follower);
	run_follower_begin(&entry->follower, params, RUN_OUTPUT_STORED);
	calls_start(&console->link.calls, method, params, take_read, entry);
}

static void take_verdict(void *owner, const struct message *message)
{
	struct entry *entry = owner;
	struct view *view = entry->view;
	const struct prompt *prompt = view->state;

	if (field_is(message->json, "reason", "service_unavailable")) {
		prompt_give_back(view);
		return;
	}
	entry->verdict = json_incref(message->json);
	entry->is_waiting = false;
	/* Whatever is refused is sent too, so that the refusal is recorded. */
	entry->stage = STAGE_SEND;
	if (field_is(entry->verdict, "action", "hold") || field_bool(entry->params, "ask")) {
		entry->stage = STAGE_PROGRAMS;
		if (!entry->had_form || !text_equal(prompt->doubted, entry->command))
			line_list_unknown_programs(entry->command, &entry->programs,
			                           &entry->escalates);
	} else if (!field_given(entry->params, "why")) {
		set_bool(entry->params, "ask_why", true);
	}
	prompt_advance(view);
}

static void ask_for_verdict(struct entry *entry)
{
	json_t *params = json_object();

	set_bytes(params, "command", entry->command, strlen(entry->command));
	set_text(params, "targets", entry->targets);
	prompt_add_place(entry->view, params);
	entry->is_waiting = true;
	calls_start(&entry->view->console->link.calls, "classify", params, take_verdict, entry);
}

static void send_entry(struct entry *entry)
{
	static const char *const warnings[] = {
		[LINE_LOSES_CD] =
			"This cd holds only for its own line. One that starts a line lasts.",
		[LINE_LOSES_SETTING] = "What this sets holds only for its own line.",
	};
	enum line_loss loss = line_find_loss(entry->command);
	struct view *view = entry->view;
	struct buf label = {0};

	entry_add_label(entry, &label);
	set_text(entry->params, "targets", entry->targets);
	prompt_add_place(view, entry->params);
	console_add_ticket(view->console, entry->params);

	struct job *job = job_run(view, json_incref(entry->params), label.data, entry->command);

	prompt_add_job(view->state, job);
	buf_free(&label);
	if (!loss) {
		drop_oldest(view->state);
		return;
	}
	/* What was typed ahead may have counted on it. */
	job_warn(job, warnings[loss]);
	drop_with_later(view);
}

/* Lines that were typed ahead were meant for the shell or its program, and are not sent. */
static bool goes_to_shell(struct entry *entry)
{
	struct view *view = entry->view;

	if (entry->had_form)
		return false;

	enum line_taken taken = shell_take_line(view->console, entry->targets, entry->command);

	if (taken == LINE_TO_MEND)
		prompt_give_back(view);
	if (taken != LINE_TAKEN)
		return taken == LINE_TO_MEND;
	drop_with_later(view);
	return true;
}

void prompt_advance(struct view *view)
{
	struct prompt *prompt = view->state;

	for (struct entry *entry; (entry = prompt->entries) && !entry->is_waiting;) {
		/* A cd may have been all of it. */
		if (!*entry->command) {
			drop_oldest(prompt);
			continue;
		}
		switch (entry->stage) {
		case STAGE_DIRECTORY:
			entry_start_cd(entry);
			break;
		case STAGE_VERDICT:
			if (!goes_to_shell(entry))
				ask_for_verdict(entry);
			break;
		case STAGE_PROGRAMS:
			entry_start_lookup(entry);
			break;
		case STAGE_REASON:
			return;
		case STAGE_SEND:
			send_entry(entry);
			break;
		}
	}
}

void prompt_run_line(struct view *view, json_t *params)
{
	struct prompt *prompt = view->state;
	const char *line = editor_text(&prompt->line), *command;
	char *targets = prompt_split_line(view, &command);
	struct entry **last = &prompt->entries;

	pager_to_end(&view->pager);
	if (*command && !*targets)
		console_say(view->console, FACE_ERROR,
		            "There is no VM to run this on. Select or add one.");
	if (!*command || !*targets || !view->console->online) {
		json_decref(params);
		free(targets);
		return;
	}
	while (*last)
		last = &(*last)->next;
	*last = xmalloc(sizeof(**last));
	**last = (struct entry){
		.view = view,
		.address = xmemdup(line, (size_t)(command - line)),
		.targets = targets,
		.command = xstrdup(command),
		.params = params ? params : json_object(),
		.had_form = params != NULL,
	};
	recall_add(&prompt->recall, line);
	editor_set(&prompt->line, "");
	prompt->is_continued = false;
	prompt_advance(view);
}

/* The line stays in the prompt, to be mended. */
static bool is_refused_for_marker(struct view *view)
{
	const struct buf *line = &((struct prompt *)view->state)->line.text;
	const char *marker = marker_in(buf_str(line), line->len);

	if (marker)
		console_say(view->console, FACE_ERROR,
		            "Not run: type the real text in place of %s.", marker);
	return marker != NULL;
}

static void continue_line(struct prompt *prompt)
{
	prompt->line.cursor = prompt->line.text.len;
	editor_replace(&prompt->line, prompt->line.cursor, "\n", 1);
	prompt->is_continued = true;
}

static const char *typed_command(const struct view *view)
{
	const char *command;

	free(prompt_split_line(view, &command));
	return command;
}

/* If it is not, the line stays in the prompt. */
static bool is_whole(struct view *view)
{
	struct prompt *prompt = view->state;
	const char *command = typed_command(view);
	char *problem;

	switch (line_check(command, &problem)) {
	case LINE_WHOLE:
		return true;
	case LINE_UNFINISHED:
		continue_line(prompt);
		break;
	case LINE_WRONG:
		console_say(view->console, FACE_ERROR, "Not sent. Syntax error: %s.", problem);
		hint_add(&view->console->message, view->console, "{run-with} sends it as it is.");
		replace_string(&prompt->doubted, command);
		free(problem);
		break;
	}
	return false;
}

void prompt_run(struct view *view)
{
	/* Half a name may be another file's. */
	if (prompt_drop_completion(view->state)) {
		hint_add(&view->console->message, view->console,
		         "The path is not complete yet. {run} again sends the line as it is.");
		return;
	}
	if (is_refused_for_marker(view))
		return;
	if (is_whole(view))
		prompt_run_line(view, NULL);
}

void prompt_run_with(struct view *view)
{
	const struct prompt *prompt = view->state;

	if (is_refused_for_marker(view))
		return;
	/* Our parser may be the one that is wrong. */
	if (!text_equal(prompt->doubted, typed_command(view)) && !is_whole(view))
		return;

	const char *command;
	char *targets = prompt_split_line(view, &command);
	char *title = xasprintf("%s $ %s", targets, command);

	prompt_open_options(view->console, title);
	free(targets);
	free(title);
}
