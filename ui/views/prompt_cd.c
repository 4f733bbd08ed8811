/* A cd that starts a line: it is tried on the targets, and then lasts. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/typed_line.h"
#include "protocol/directory.h"
#include "protocol/marker.h"
#include "protocol/target.h"
#include "ui/views/prompt_state.h"

enum {
	MOST_PROBLEMS_SHOWN = 3,
};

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
	entry_read(entry, "lookup", params);
	free(from_home);
}

/* Only a shell can expand these, so they run as the command that they are. */
static void try_words(struct entry *entry, size_t len)
{
	char *command = xasprintf("%.*s && pwd", (int)len, entry->command);
	json_t *params = json_object();

	prompt_add_place(entry->view, params);
	set_bytes(params, "command", command, strlen(command));
	set_bool(params, "read_only", true);
	entry_read(entry, "exec", params);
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

/* Its output without the last newline, or NULL if that doesn't begin with an exact path. */
static char *printed_paths(const json_t *run)
{
	const char *printed = field_text_or(run, "stdout", "");
	size_t len = strlen(printed);

	if (*printed != '/' || printed[len - 1] != '\n' || len > MAX_DIRECTORY_BYTES)
		return NULL;
	if (field_bool(run, "stdout_lossy") || marker_in(printed, len))
		return NULL;
	return xmemdup(printed, len - 1);
}

/* A lookup prints the home on a last line, which this takes off. */
static void take_home(struct prompt *prompt, const char *target, char *printed)
{
	char *newline = strrchr(printed, '\n');

	if (!newline)
		return;
	*newline = '\0';
	set_text(prompt->homes, target, newline + 1);
}

/* A sandbox's runs need not begin in its home. */
static bool is_start(const struct prompt *prompt, const char *target, const char *directory)
{
	return !text_starts_with(target, BOX_PREFIX) &&
	       text_equal(directory, field_text(prompt->homes, target));
}

static bool arrive(struct prompt *prompt, const json_t *run, const char *path)
{
	const char *target = field_text_or(run, "vm", "");
	char *asked = path ? destination(prompt, target, path) : NULL;
	char *printed = printed_paths(run);

	/* With CDPATH or -, cd prints a line of its own. */
	if (printed && !path && strchr(printed, '\n'))
		replace_string(&printed, NULL);

	const char *directory = printed ? printed : asked;
	bool arrived = directory != NULL;

	if (printed && path)
		take_home(prompt, target, printed);
	if (text_equal(asked, "~") || is_start(prompt, target, directory))
		directory = NULL;
	if (arrived)
		prompt_move(prompt, target, directory);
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
