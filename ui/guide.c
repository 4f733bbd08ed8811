/* Hints that name keys, and the one line that tells a newcomer what to do next. */
#include <stdlib.h>
#include <string.h>

#include "ui/app.h"
#include "ui/views/comments.h"
#include "ui/views/views.h"

enum {
	FEW_RUNS = 20
};

static void add_key_of(struct rich *out, struct console *console, const char *name)
{
	const struct action *action = action_named(name);
	uint32_t key = action ? action_working_key(action, console_active_view(console)) : 0;

	if (action && !key)
		key = console->preferences.bindings[action - actions].keys[0];
	if (key)
		rich_adds(out, FACE_KEY, key_name(key).text);
	else
		rich_addf(out, FACE_KEY, ":%s", name);
}

void hint_add(struct rich *out, struct console *console, const char *words)
{
	for (const char *open; (open = strchr(words, '{'));) {
		size_t len = strcspn(open + 1, "}");
		char *name = xmemdup(open + 1, len);

		rich_add(out, FACE_TEXT, words, (size_t)(open - words));
		add_key_of(out, console, name);
		free(name);
		words = open + 1 + len + (open[len + 1] == '}');
	}
	rich_adds(out, FACE_TEXT, words);
}

static bool any_run(const struct console *console, const char *field, const char *value)
{
	const struct list *runs = &console->panes[PANE_HISTORY]->list;

	for (int i = 0; i < runs->count; i++)
		if (field_is(list_row(runs, i), "kind", "command") &&
		    field_is(list_row(runs, i), field, value))
			return true;
	return false;
}

static bool knows_all_runs(const struct console *console)
{
	const struct view *history = console->panes[PANE_HISTORY];

	return history->loaded && !history->query.text.len && history->list.count < FEW_RUNS;
}

bool guide_is_needed(const struct console *console)
{
	return knows_all_runs(console) && !any_run(console, "kind", "command");
}

static void suggest_command(struct console *console, struct rich *out, const char *command)
{
	bool typing = console->focus == PANE_RUN && console->panes[PANE_RUN]->input;

	hint_add(out, console, typing ? "Next: type " : "Next: {pane-run} opens the prompt; type ");
	rich_adds(out, FACE_ACCENT, command);
	hint_add(out, console, " and {run}.");
}

/* `make demo` gives three lines for each step of its story. */
enum step_line {
	STEP_MARK, /* part of a command that shows that the step was taken */
	STEP_NEWS,
	STEP_COMMAND,
	STEP_LINES
};

static bool has_changed_directory(const struct console *console)
{
	const struct list *vms = &console->panes[PANE_VMS]->list;
	const struct list *runs = &console->panes[PANE_HISTORY]->list;

	for (int i = 0; i < vms->count; i++)
		if (prompt_directory(console, field_text_or(list_row(vms, i), "name", "")))
			return true;
	for (int i = 0; i < runs->count; i++)
		if (field_given(list_row(runs, i), "cwd"))
			return true;
	return false;
}

static size_t next_step(const struct console *console, const struct strlist *story)
{
	const struct list *runs = &console->panes[PANE_HISTORY]->list;
	size_t step = 0;

	/* A cd leaves no row in History. */
	if (story->len >= STEP_LINES && strcmp(story->items[STEP_MARK], "cd") == 0 &&
	    has_changed_directory(console))
		step = STEP_LINES;
	for (int i = runs->count - 1; i >= 0 && step + STEP_LINES <= story->len; i--) {
		const json_t *run = list_row(runs, i);

		if (field_is(run, "kind", "command") && !field_is(run, "status", "blocked") &&
		    strstr(field_text_or(run, "command", ""), story->items[step + STEP_MARK]))
			step += STEP_LINES;
	}
	return step;
}

static void suggest_demo_step(struct console *console, struct rich *out, const char *demo)
{
	struct strlist story = {0};

	strlist_split(&story, demo, "\n");

	size_t step = next_step(console, &story);

	if (any_run(console, "status", "running")) {
		hint_add(out, console, "When you have seen enough, {stop} stops it.");
	} else if (step + STEP_LINES <= story.len) {
		rich_addf(out, FACE_TEXT, "%s ", story.items[step + STEP_NEWS]);
		suggest_command(console, out, story.items[step + STEP_COMMAND]);
	} else {
		hint_add(out, console,
		         "Fixed, and all on the record. Now try `shell`, {help} for keys, or "
		         "{logout} to quit.");
	}
	strlist_free(&story);
}

/* The latest in History that someone else has open. */
static const json_t *open_shell(const struct console *console)
{
	const struct list *runs = &console->panes[PANE_HISTORY]->list;

	for (int i = 0; console_may(console, PERM_APPROVE) && i < runs->count; i++) {
		const json_t *run = list_row(runs, i);

		if (field_is(run, "kind", "shell") && field_is(run, "status", "running") &&
		    !field_is(run, "user", console_user(console)))
			return run;
	}
	return NULL;
}

static void suggest_watching(struct console *console, struct rich *out, const json_t *run)
{
	rich_addf(out, FACE_TEXT, "%s has a shell on %s. ", field_text_or(run, "user", ""),
	          field_text_or(run, "vm", ""));
	hint_add(out, console, "{open-shells} lists open shells, and {replay} watches one.");
}

void guide_suggest(struct console *console, struct rich *out)
{
	const json_t *vm = view_subject(console->panes[PANE_VMS]);
	const char *demo = getenv("SANDBOXVM_DEMO");

	if (comment_find_unanswered(console)) {
		hint_add(out, console, "Your request has a comment: {review-next} opens it.");
	} else if (demo && queue_next(console)) {
		hint_add(out, console,
		         "It is held. {review-next} opens it; then {preview} previews it, and "
		         "{approve} approves.");
	} else if (queue_next(console)) {
		hint_add(out, console, "A request is waiting for you: {review-next} opens it.");
	} else if (console->focus == PANE_RUN && prompt_would_be_held(console->panes[PANE_RUN])) {
		hint_add(out, console,
		         "{run} asks for your reason, and then for approval. {run-with} has more "
		         "options.");
	} else if (!field_bool(console->status, "tools_enabled")) {
		rich_adds(out, FACE_WARNING, "Tools are switched off: nothing runs on any VM.");
	} else if (console->focus != PANE_RUN && open_shell(console)) {
		suggest_watching(console, out, open_shell(console));
	} else if (!console_may(console, PERM_REGISTER) || !vm) {
		return;
	} else if (field_is(vm, "state", "untested")) {
		hint_add(out, console,
		         console->focus == PANE_VMS ? "Next: press {vm-test} to Test "
		                                    : "Next: {pane-vms}, then {vm-test} to Test ");
		rich_addf(out, FACE_TEXT, "%s and confirm its host key.",
		          field_text_or(vm, "name", ""));
	} else if (demo && console->panes[PANE_HISTORY]->loaded) {
		suggest_demo_step(console, out, demo);
	} else if (guide_is_needed(console) && !prompt_has_text(console->panes[PANE_RUN])) {
		suggest_command(console, out, "uptime");
	}
}
