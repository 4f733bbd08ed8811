/* The directory that the prompt is in on each target, and the cd that changes it. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "protocol/directory.h"
#include "protocol/marker.h"
#include "ui/views/prompt_state.h"

enum {
	SHORTEST_DIRECTORY = 14,
	MOST_PROBLEMS_SHOWN = 3,
};

void prompt_add_place(const struct view *view, json_t *params)
{
	const struct prompt *prompt = view->state;

	if (json_object_size(prompt->directories))
		json_object_set_new(params, "cwds", json_copy(prompt->directories));
}

const char *prompt_directory(const struct console *console, const char *target)
{
	const struct prompt *prompt = console->panes[PANE_RUN]->state;

	return field_text(prompt->directories, target);
}

static void add_tagged(const struct console *console, const char *tag, struct strlist *names)
{
	const json_t *vm;
	size_t i;

	json_array_foreach (console->panes[PANE_VMS]->list.rows, i, vm) {
		struct strlist tags = {0};

		field_list(vm, "tags", &tags);
		if (text_equal(tag, "all") || strlist_has(&tags, tag))
			strlist_add(names, field_text_or(vm, "name", ""));
		strlist_free(&tags);
	}
}

void prompt_expand_targets(const struct console *console, const char *targets,
                           struct strlist *names)
{
	struct strlist words = {0};

	strlist_split(&words, targets, ",");
	for (size_t i = 0; i < words.len; i++) {
		if (words.items[i][0] == '@')
			add_tagged(console, words.items[i] + 1, names);
		else
			strlist_add(names, words.items[i]);
	}
	strlist_free(&words);
}

/* False if they differ. */
static bool find_common(const struct console *console, const char *targets, const char **common)
{
	struct strlist names = {0};
	bool agree = true;

	prompt_expand_targets(console, targets, &names);
	*common = names.len ? prompt_directory(console, names.items[0]) : NULL;
	for (size_t i = 1; i < names.len; i++)
		agree &= text_equal(prompt_directory(console, names.items[i]), *common);
	strlist_free(&names);
	return agree;
}

void prompt_add_label(const struct view *view, const char *name, const char *targets, int width,
                      struct buf *out)
{
	int room = max_int(SHORTEST_DIRECTORY, width - (int)strlen(name) - (int)strlen(": $ "));
	struct buf directory = {0};
	const char *common;

	if (!find_common(view->console, targets, &common))
		common = "(each its own)";
	buf_adds(out, name);
	if (common) {
		text_escape(&directory, common, strlen(common), 0);
		buf_adds(out, *name ? ":" : "");
		directory_shorten(out, buf_str(&directory), (size_t)room);
	}
	buf_adds(out, *name || common ? " $ " : "$ ");
	buf_free(&directory);
}

char *prompt_line_for(const struct console *console, const char *targets, const json_t *run)
{
	const char *directory = field_text(run, "cwd"), *now;
	struct buf line = {0};

	if (!find_common(console, targets, &now) || !text_equal(now, directory)) {
		char *path = directory_resolve(directory, ".");
		size_t home = path[0] == '~';

		buf_addf(&line, "cd %.*s", (int)home, path);
		line_add_quoted(&line, path + home, strlen(path + home));
		buf_adds(&line, " && ");
		free(path);
	}
	buf_adds(&line, field_text_or(run, "command", ""));
	return buf_take(&line);
}

/* Where a cd to path leads on this target, which is NULL for any that is at home. */
static char *destination(const struct prompt *prompt, const char *target, const char *path)
{
	if (text_equal(path, "-"))
		return xstrdup(target ? field_text_or(prompt->earlier_directories, target, "~")
		                      : "~");
	return directory_resolve(target ? field_text(prompt->directories, target) : NULL, path);
}

static void add_destinations(const struct prompt *prompt, const json_t *known, const char *path,
                             json_t *destinations)
{
	const char *target;
	json_t *unused;

	json_object_foreach ((json_t *)known, target, unused) {
		char *directory = destination(prompt, target, path);

		set_text(destinations, target, directory);
		free(directory);
	}
}

/* It starts at the destination, so that one can leave a directory that has been deleted. */
static void try_path(struct entry *entry, const char *path)
{
	const struct prompt *prompt = entry->view->state;
	json_t *params = json_object(), *destinations = json_object();
	char *from_home = destination(prompt, NULL, path);

	add_destinations(prompt, prompt->directories, path, destinations);
	add_destinations(prompt, prompt->earlier_directories, path, destinations);
	set_text(params, "cwd", from_home);
	json_object_set_new(params, "cwds", destinations);
	entry_read(entry, "pwd", params);
	free(from_home);
}

static void try_words(struct entry *entry, size_t len)
{
	char *command = xasprintf("%.*s && pwd", (int)len, entry->command);
	json_t *params = json_object();

	prompt_add_place(entry->view, params);
	entry_read(entry, command, params);
	free(command);
}

void entry_start_cd(struct entry *entry)
{
	struct line_cd cd;

	if (!line_starts_with_cd(entry->command, &cd)) {
		entry->stage = STAGE_VERDICT;
		return;
	}
	if (cd.path)
		try_path(entry, cd.path);
	else
		try_words(entry, cd.len);
	free(cd.path);
}

/* What pwd printed, or NULL if that is not the directory's exact name. */
static char *printed_directory(const json_t *run)
{
	const char *printed = field_text_or(run, "stdout", "");
	size_t len = strlen(printed);

	if (*printed != '/' || printed[len - 1] != '\n' || len > MAX_DIRECTORY_BYTES)
		return NULL;
	if (field_bool(run, "stdout_lossy") || marker_in(printed, len))
		return NULL;
	return xmemdup(printed, len - 1);
}

static bool arrive(struct prompt *prompt, const json_t *run, const char *path)
{
	const char *target = field_text_or(run, "vm", "");
	char *asked = path ? destination(prompt, target, path) : NULL;
	char *printed = printed_directory(run);
	const char *directory = printed ? printed : asked;

	if (directory)
		set_text(prompt->earlier_directories, target,
		         field_text_or(prompt->directories, target, "~"));
	if (text_equal(asked, "~"))
		json_object_del(prompt->directories, target);
	else if (directory)
		set_text(prompt->directories, target, directory);

	bool arrived = directory != NULL;

	free(asked);
	free(printed);
	return arrived;
}

static void add_problem(struct buf *problems, const json_t *run)
{
	const char *vm = field_text_or(run, "vm", "");
	const char *message = field_text_or(run, "message", field_text_or(run, "stderr", ""));

	if (!*message)
		message = "The directory's name can't be kept as it is.";
	buf_adds(problems, problems->len ? " " : "");
	if (!strstr(message, vm))
		buf_addf(problems, "%s: ", vm);
	buf_add(problems, message, utf8_prefix(message, strcspn(message, "\n"), 400));
}

bool entry_finish_cd(struct entry *entry)
{
	struct prompt *prompt = entry->view->state;
	struct buf problems = {0}, label = {0};
	struct line_cd cd;
	size_t i, failures = 0;
	const json_t *run;

	line_starts_with_cd(entry->command, &cd);
	entry_add_label(entry, &label);
	json_array_foreach (entry->results, i, run) {
		if (field_is(run, "status", "succeeded") && arrive(prompt, run, cd.path))
			continue;
		if (failures++ < MOST_PROBLEMS_SHOWN)
			add_problem(&problems, run);
	}
	if (failures > MOST_PROBLEMS_SHOWN)
		buf_addf(&problems, " It failed on %zu more.", failures - MOST_PROBLEMS_SHOWN);
	if (failures && failures < json_array_size(entry->results))
		buf_adds(&problems, " The others have changed their directory.");

	char *shown = xmemdup(entry->command, failures ? strlen(entry->command) : cd.len);
	char *rest = xstrdup(failures ? "" : entry->command + cd.rest);

	prompt_add_job(prompt, job_note(entry->view, label.data, shown, problems.data));
	free(entry->command);
	entry->command = rest;
	free(shown);
	free(cd.path);
	buf_free(&label);
	buf_free(&problems);
	return !failures;
}
