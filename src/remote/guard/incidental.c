#include "remote/guard/incidental.h"

#include "remote/guard/shell/shell.h"

enum {
	MAX_REFUSALS = 16
};

/* Each covers what is under it. A leading ~ is the account's home. */
static const char *const caches[] = {
	"~/.cache",       "~/.kube/cache",  "~/.kube/http-cache",    "~/.npm/_logs",   "~/.lesshst",
	"/var/cache/man", "/var/cache/dnf", "/var/cache/fontconfig", "/var/cache/yum", "/run/blkid",
};

/* Programs make these on the way to their own settings, whether or not they save any. */
static const char *const usual_directories[] = {
	"~/.config", "~/.config/procps", "~/.local", "~/.local/share", "~/.local/state",
};

/* In a shell, programs do without these, and a hint would only puzzle. lnav tries the last two. */
static const char *const shell_leftovers[] = {
	"~/.bash_history",     "~/.zsh_history", "~/.zsh_history.LOCK", "~/.zsh_history.new",
	"~/.local/share/fish", "~/.ash_history", "~/.python_history",   "~/.sqlite_history",
	"~/.lesshsQ",          "~/.viminfo",     "~/.config/htop",      "/tmp/customers.db",
	"/tmp/lnav.grep.err",
};

static struct refusal {
	long process;
	enum action action;
	char path[MAX_REPORT_TEXT];
} refusals[MAX_REFUSALS];
static size_t refusal_count;

/* What follows pattern in path, or NULL. */
static const char *after(const char *path, const char *pattern)
{
	const char *home = environment_get("HOME");

	if (*pattern != '~')
		return text_after(path, pattern);
	path = home ? text_after(path, home) : NULL;
	return path ? text_after(path, pattern + 1) : NULL;
}

static bool is_listed(const char *path, const char *const *patterns, size_t count, bool or_under)
{
	for (size_t i = 0; i < count; i++) {
		const char *rest = after(path, patterns[i]);

		if (rest && (!*rest || (or_under && *rest == '/')))
			return true;
	}
	return false;
}

static bool ends_with(const char *text, const char *end)
{
	size_t len = strlen(text), end_len = strlen(end);

	return len >= end_len && text_equal(text + len - end_len, end);
}

/* Whether the task runs program, and the first of its words that is no option is among verbs. */
static bool runs(const struct task *task, const char *program, const char *verbs)
{
	char line[PATH_MAX], word[32];
	const char *end = line + process_read(task->id, "cmdline", line, sizeof(line));
	bool is_value = false;

	if (!text_equal(line, program + 1) && !ends_with(line, program))
		return false;
	for (const char *arg = line + strlen(line) + 1; verbs && arg < end;
	     arg += strlen(arg) + 1) {
		if (*arg != '-' && !is_value)
			return strstr(verbs, FORMAT(word, " %s ", arg)) != NULL;
		is_value = text_equal(arg, "-C") || text_equal(arg, "-c");
	}
	return !verbs;
}

/* Python does without its cache, unless making that is what it was asked for. */
static bool is_compiling(const struct task *task)
{
	char line[PATH_MAX];
	const char *end = line + process_read(task->id, "cmdline", line, sizeof(line));

	for (const char *arg = line; arg < end; arg += strlen(arg) + 1)
		if (strstr(arg, "py_compile") || strstr(arg, "compileall"))
			return true;
	return false;
}

bool incidental_is_harmless(struct task *task, enum action action, const char *path)
{
	char own[32];

	if (text_after(path, FORMAT(own, "/proc/%ld/", task_process(task))))
		return ends_with(path, "/coredump_filter") || ends_with(path, "/comm");
	if (text_after(path, "/tmp/hsperfdata_"))
		return runs(task, "/java", NULL);
	if (text_after(path, "/var/cache/apt/") && strstr(path, "pkgcache.bin"))
		return runs(task, "/apt", " list show search policy ") ||
		       runs(task, "/apt-cache", NULL);
	if (in_shell && is_listed(path, shell_leftovers, ARRAY_LEN(shell_leftovers), true))
		return action != ACTION_DELETE;
	if (action != ACTION_CREATE)
		return false;
	if (ends_with(path, "/index.lock"))
		return runs(task, "/git", " status diff describe ");
	if (is_compiling(task))
		return false;
	if (ends_with(path, "/__pycache__"))
		return !runs(task, "/mkdir", NULL);
	return strstr(path, "/__pycache__/") && strstr(path, ".pyc");
}

bool incidental_is_cache(enum action action, const char *path)
{
	if (action == ACTION_DELETE)
		return false;
	if (is_listed(path, caches, ARRAY_LEN(caches), true))
		return true;
	return action == ACTION_CREATE &&
	       is_listed(path, usual_directories, ARRAY_LEN(usual_directories), false);
}

static struct refusal *find_refusal(long process)
{
	for (struct refusal *refusal = refusals; refusal < refusals + MAX_REFUSALS; refusal++)
		if (refusal->process == process)
			return refusal;
	return NULL;
}

bool incidental_take(struct task *task, enum action action, const char *path)
{
	if (incidental_is_harmless(task, action, path))
		return true;
	if (!incidental_is_cache(action, path))
		return false;
	if (find_refusal(task_process(task)))
		return true;

	struct refusal *refusal = &refusals[refusal_count++ % MAX_REFUSALS];

	refusal->process = task_process(task);
	refusal->action = action;
	FORMAT(refusal->path, "%s", path);
	return true;
}

void incidental_note_failure(long process)
{
	struct refusal *refusal = find_refusal(process);

	if (!refusal)
		return;
	refusal->process = 0;
	if (in_shell)
		hint_refusal(refusal->action, refusal->path);
	else
		report_stop(refusal->action, refusal->path);
}
