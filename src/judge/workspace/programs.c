#include "judge/workspace/programs.h"

#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/walk.h"

static const char *const built_in[] = {
#include "workspace_programs.inc"
};

/* Left out on purpose, so not admitted as a function or as a project's own program either. */
static const struct {
	const char *names;
	const char *instead;
} left_out[] = {
	{"curl|curlie|wget|wget2|aria2c|axel|http|https|httpie|xh|lynx|links|elinks|w3m",
         "fetch code with git, packages with pip, npm or go, and a forge's data with gh api"},
	{"nc|nc.*|ncat|netcat|socat|telnet|nmap|ping|dig|nslookup|traceroute",
         "probe a host with catalog_run and net.reach, or with vm_exec"},
	{"ssh|scp|sftp|rsync|rclone|ftp|lftp|tftp|mosh",
         "reach a VM with vm_exec, copy files here with cp, and hand one over with "
         "workspace_export"},
	{"sudo|su|doas|apt|apt-get|dpkg",
         "a workspace has no root, so install packages with pip, npm or go"},
};

struct filter {
	struct strlist admitted, denied;
};

static bool is_listed(const struct strlist *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->len; i++)
		if (text_matches(patterns->items[i], name, false))
			return true;
	return false;
}

static struct filter filter_new(struct program_settings settings)
{
	struct filter filter = {0};

	for (size_t i = 0; i < ARRAY_LEN(built_in); i++)
		strlist_split(&filter.admitted, built_in[i], PROGRAM_SEPARATORS);
	strlist_split(&filter.admitted, settings.added ? settings.added : "", PROGRAM_SEPARATORS);
	strlist_split(&filter.denied, settings.denied ? settings.denied : "", PROGRAM_SEPARATORS);
	return filter;
}

static void filter_free(struct filter *filter)
{
	strlist_free(&filter->admitted);
	strlist_free(&filter->denied);
}

static const char *alternative_to(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(left_out); i++)
		if (words_have(left_out[i].names, name))
			return left_out[i].instead;
	return NULL;
}

static bool admit_call(struct walk *walk, const struct invocation *call)
{
	const struct filter *filter = walk->context;
	const char *path = call->words->text, *name = path_name(path);
	const char *instead = alternative_to(name);
	bool admitted = is_listed(&filter->admitted, name);

	if (is_listed(&filter->denied, name))
		return failure(walk->err, REASON_FORBIDDEN,
		               "`%s` is not allowed in a workspace: the setting "
		               "workspace_programs_denied lists it; use another program, or ask an "
		               "admin to change the setting",
		               clip(name, 80));
	if (instead && !admitted)
		return failure(walk->err, REASON_FORBIDDEN,
		               "`%s` is not allowed in a workspace: %s. An admin can add it to "
		               "the setting workspace_programs",
		               clip(name, 80), instead);
	if (admitted || call->lookup == LOOKUP_PROJECT)
		return true;
	if (name == path && call->lookup == LOOKUP_SHELL && walk_has_function(walk, name))
		return true;
	if (name != path && token_is_known(call->words) &&
	    path_in_workspace(walk_resolve(walk, path)))
		return true;
	if (name != path)
		return failure(
			walk->err, REASON_FORBIDDEN,
			"`%s` is not among the programs allowed in a workspace, nor known to "
			"be in " WORK_DIRECTORY " or " HOME_DIRECTORY ". Put it there and write "
			"its path out, or ask an admin to add it to the setting "
			"workspace_programs",
			call->words->shown);
	return failure(
		walk->err, REASON_FORBIDDEN,
		"`%s` is not among the programs allowed in a workspace. Run a program that is "
		"in " WORK_DIRECTORY " by its path, such as ./%s or .venv/bin/%s, or ask "
		"an admin to add it to the setting workspace_programs",
		call->words->shown, clip(name, 80), clip(name, 80));
}

bool programs_admit(const char *line, struct program_settings settings, struct error *err)
{
	struct filter filter = filter_new(settings);
	struct walk walk = {.visit = admit_call, .context = &filter, .err = err};
	bool ok = walk_line(&walk, line);

	filter_free(&filter);
	return ok;
}

struct strlist programs_list(struct program_settings settings)
{
	struct filter filter = filter_new(settings);
	struct strlist names = {0};

	for (size_t i = 0; i < filter.admitted.len; i++)
		if (!is_listed(&filter.denied, filter.admitted.items[i]))
			strlist_add_once(&names, filter.admitted.items[i]);
	strlist_sort(&names);
	filter_free(&filter);
	return names;
}
