/* The directory that the prompt is in on each target, and how it is shown. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "protocol/directory.h"
#include "ui/views/prompt_state.h"

enum {
	SHORTEST_DIRECTORY = 14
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

void prompt_move(struct prompt *prompt, const char *target, const char *directory)
{
	set_text(prompt->earlier_directories, target,
	         field_text_or(prompt->directories, target, "~"));
	if (directory)
		set_text(prompt->directories, target, directory);
	else
		json_object_del(prompt->directories, target);
}

/* With ~ for the home. Runs get the whole path, which site rules and the record need. */
static char *abbreviate(const struct prompt *prompt, const char *target, const char *directory)
{
	const char *home = field_text_or(prompt->homes, target, "");
	size_t len = strlen(home);

	if (!directory || len < 2 || !text_starts_with(directory, home))
		return xstrdup(directory);
	if (directory[len] && directory[len] != '/')
		return xstrdup(directory);
	return xasprintf("~%s", directory + len);
}

/* False if the targets' directories differ. The caller frees *common either way. */
static bool find_common(const struct prompt *prompt, const struct strlist *targets,
                        const json_t *directories, char **common)
{
	bool agree = true;

	*common = NULL;
	for (size_t i = 0; i < targets->len && agree; i++) {
		const char *target = targets->items[i];
		char *own = abbreviate(prompt, target, field_text(directories, target));

		agree = !i || text_equal(own, *common);
		free(*common);
		*common = own;
	}
	return agree;
}

void prompt_add_label(const struct view *view, const char *name, const char *targets, int width,
                      struct buf *out)
{
	const struct prompt *prompt = view->state;
	int room = max_int(SHORTEST_DIRECTORY, width - (int)strlen(name) - (int)strlen(": $ "));
	struct buf directory = {0};
	struct strlist names = {0};
	char *common;

	prompt_expand_targets(view->console, targets, &names);
	if (!find_common(prompt, &names, prompt->directories, &common))
		replace_string(&common, "(each its own)");
	buf_adds(out, name);
	if (common) {
		text_escape(&directory, common, strlen(common), 0);
		buf_adds(out, *name ? ":" : "");
		directory_shorten(out, buf_str(&directory), (size_t)room);
	}
	buf_adds(out, *name || common ? " $ " : "$ ");
	buf_free(&directory);
	strlist_free(&names);
	free(common);
}

/* Lists the targets of a run or a fleet, and returns their directories by name. */
static json_t *read_row(const json_t *row, struct strlist *targets)
{
	const json_t *summary = json_object_get(row, "fleet_summary");

	if (summary)
		field_list(summary, "vms", targets);
	else
		strlist_add(targets, field_text_or(row, "vm", ""));
	if (field_given(summary, "cwds"))
		return json_incref(json_object_get(summary, "cwds"));

	json_t *directories = json_object();

	for (size_t i = 0; i < targets->len; i++)
		set_text(directories, targets->items[i], field_text(row, "cwd"));
	return directories;
}

char *prompt_place_of_row(const struct console *console, const json_t *row)
{
	struct strlist targets = {0};
	json_t *directories = read_row(row, &targets);
	char *common;

	if (!find_common(console->panes[PANE_RUN]->state, &targets, directories, &common))
		replace_string(&common, "each VM's own directory");
	json_decref(directories);
	strlist_free(&targets);
	return common;
}

static bool is_there(const struct prompt *prompt, const struct strlist *targets,
                     const json_t *directories)
{
	for (size_t i = 0; i < targets->len; i++)
		if (!text_equal(field_text(prompt->directories, targets->items[i]),
		                field_text(directories, targets->items[i])))
			return false;
	return true;
}

static void add_cd(struct buf *line, const char *directory)
{
	char *path = directory_resolve(directory, ".");
	size_t home = path[0] == '~';

	buf_addf(line, "cd %.*s", (int)home, path);
	line_add_quoted(line, path + home, strlen(path + home));
	buf_adds(line, " && ");
	free(path);
}

/* Adds the cd that leads there, or moves the prompt itself if no single cd can. */
static bool lead_back(struct console *console, const struct strlist *targets,
                      const json_t *directories, struct buf *line)
{
	struct prompt *prompt = console->panes[PANE_RUN]->state;
	char *common;
	bool agree = find_common(prompt, targets, directories, &common);

	if (agree)
		add_cd(line, common);
	free(common);
	if (agree)
		return true;
	if (prompt->entries) {
		console_say(console, FACE_ERROR,
		            "A line still waits at the prompt. Finish it first.");
		return false;
	}
	for (size_t i = 0; i < targets->len; i++)
		prompt_move(prompt, targets->items[i], field_text(directories, targets->items[i]));
	console_say(console, FACE_WARNING, "Each VM is back in the directory where this ran.");
	return true;
}

void prompt_offer_again(struct console *console, const json_t *row)
{
	struct strlist targets = {0};
	json_t *directories = read_row(row, &targets);
	char *names = strlist_join(&targets, ",");
	struct buf line = {0};
	bool is_ready = is_there(console->panes[PANE_RUN]->state, &targets, directories);

	if (!is_ready)
		is_ready = lead_back(console, &targets, directories, &line);
	buf_adds(&line, field_text_or(row, "command", ""));
	if (is_ready)
		prompt_offer(console, names, buf_str(&line));
	buf_free(&line);
	free(names);
	json_decref(directories);
	strlist_free(&targets);
}
