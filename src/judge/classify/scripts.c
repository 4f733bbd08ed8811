/* Lists the files that a line runs as code, so that an approver can read them first. */
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/judge.h"
#include "judge/classify/words.h"

static bool is_listed(const struct judgement *out, struct vm_path file)
{
	for (size_t i = 0; i < out->script_count; i++)
		if (out->scripts[i].place == file.place &&
		    strcmp(out->scripts[i].path, file.path) == 0)
			return true;
	return false;
}

static void add_script(struct judge *j, struct vm_path file, bool executed)
{
	struct judgement *out = j->out;

	if (is_listed(out, file))
		return;
	if (out->script_count == MAX_SCRIPTS) {
		out->scripts[MAX_SCRIPTS - 1].place = SCRIPT_UNKNOWN;
		return;
	}
	out->scripts = xreallocarray(out->scripts, out->script_count + 1, sizeof(*out->scripts));
	out->scripts[out->script_count++] =
		(struct script_file){file.place, xstrdup(file.path), executed};
}

/* What follows "~" or "$HOME" in a word that starts with one and is otherwise fixed, or NULL. */
static const char *after_home(struct judge *j, const struct arg *word)
{
	const char *written = j->line + word->span.start, *rest = word->text + 1;
	size_t len = word->span.end - word->span.start;

	if (!*word->text || (*rest && *rest != '/') || strchr(rest, *HOLE))
		return NULL;
	if (*word->text == '~')
		return len && *written == '~' ? rest : NULL;
	if (*word->text != *HOLE)
		return NULL;
	size_t quote = len && *written == '"';

	if (words_match("$HOME|$HOME/*|$HOME\"*|${HOME}*", written + quote, len - quote, false))
		return rest;
	return NULL;
}

static struct vm_path join(struct judge *j, struct vm_path directory, const char *path)
{
	while (text_starts_with(path, "./") || *path == '/')
		path++;
	size_t size = strlen(directory.path) + strlen(path) + 2;
	bool has_slash = !*directory.path || directory.path[strlen(directory.path) - 1] == '/';

	if (size > PATH_MAX || !judge_spend(j, size))
		return NOWHERE;
	char *joined = arena_alloc(&j->arena, size);

	stpcpy(stpcpy(stpcpy(joined, directory.path), has_slash ? "" : "/"), path);
	return (struct vm_path){directory.place, joined};
}

static struct vm_path home(struct judge *j)
{
	/* A shell that sudo starts may have another. */
	if (variable_is_assigned(j, "HOME") || (j->escalated && j->source.serial > 1))
		return NOWHERE;
	return (struct vm_path){SCRIPT_FROM_HOME, ""};
}

static struct vm_path locate(struct judge *j, const struct arg *word)
{
	const char *in_home = after_home(j, word);

	if (j->elsewhere)
		return NOWHERE;
	if (in_home)
		return join(j, home(j), in_home);
	if (word->computed || *word->text == '~')
		return NOWHERE;
	if (*word->text == '/')
		return join(j, (struct vm_path){SCRIPT_FROM_START, "/"}, word->text);
	return join(j, j->directory, word->text);
}

static void add_unknown(struct judge *j, const struct arg *word, bool executed)
{
	const char *shown = word->computed ? j->line + word->span.start : word->text;
	size_t len = word->computed ? word->span.end - word->span.start : strlen(shown);

	shown = arena_copy(&j->arena, shown, utf8_prefix(shown, len, NAME_MAX));
	add_script(j, (struct vm_path){SCRIPT_UNKNOWN, shown}, executed);
}

static void add_file(struct judge *j, const struct arg *word, bool executed)
{
	struct vm_path file = locate(j, word);

	if (file.place == SCRIPT_UNKNOWN)
		add_unknown(j, word, executed);
	else if (*file.path)
		add_script(j, file, executed);
}

static void add_from_path(struct judge *j, const struct arg *name, bool executed)
{
	if (j->elsewhere || variable_is_assigned(j, "PATH") || strlen(name->text) > NAME_MAX)
		add_unknown(j, name, executed);
	else if (*name->text)
		add_script(j, (struct vm_path){SCRIPT_IN_PATH, name->text}, executed);
}

static bool is_bare(const struct arg *word)
{
	return !word->computed && !strchr(word->text, '/');
}

void note_executed(struct judge *j, const struct arg *program)
{
	if (is_bare(program))
		add_from_path(j, program, true);
	else
		add_file(j, program, true);
}

void note_sourced(struct judge *j, const struct arg *file)
{
	/* bash looks in PATH first, and then in the directory. */
	if (is_bare(file))
		add_from_path(j, file, false);
	if (!is_bare(file) || j->source.dialect == DIALECT_BASH)
		add_file(j, file, false);
}

void note_script(struct call *call, const struct arg *file)
{
	if (!file || words_have("-|/dev/stdin|/dev/fd/0", file->text))
		file = call->input.file;
	if (file)
		add_file(call->judge, file, false);
}

void doubt_scripts(struct judge *j, size_t first)
{
	for (size_t i = first; i < j->out->script_count; i++)
		j->out->scripts[i].place = SCRIPT_UNKNOWN;
}

void note_directory(struct judge *j, const struct arg *directory)
{
	bool is_searched = variable_is_assigned(j, "CDPATH");

	if (!directory) {
		places_note_move(j, &(struct arg){.text = "~"});
		j->directory = home(j);
	} else if (words_have("-*|+*", directory->text) || is_searched) {
		/* cd - leads to where the line has been. */
		if (!arg_is(directory, "-"))
			places_note_move(j, NULL);
		j->directory = NOWHERE;
	} else {
		struct vm_path target = locate(j, directory);

		/* $HOME is the one computed word that can be followed. */
		if (target.place != SCRIPT_FROM_HOME || !directory->computed)
			places_note_move(j, directory);
		j->directory = target;
	}
}
