#include "cli/import_plan.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/decode.h"
#include "base/text.h"

enum {
	/* The wrong kind of file has a problem on every line. */
	MOST_MESSAGES = 1000,
};

PRINTF_LIKE(3, 0)
static void add_message(struct strlist *list, const char *source, const char *format, va_list args)
{
	char *text = xvasprintf(format, args), *message = xasprintf("%s: %s", source, text);

	if (list->len < MOST_MESSAGES)
		strlist_add_once(list, message);
	free(message);
	free(text);
}

bool import_problem(struct import_plan *plan, const char *source, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_message(&plan->problems, source, format, args);
	va_end(args);
	return false;
}

void import_warning(struct import_plan *plan, const char *source, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_message(&plan->warnings, source, format, args);
	va_end(args);
}

void import_host_clear(struct import_host *host)
{
	free(host->name);
	free(host->host);
	free(host->user);
	free(host->via);
	free(host->key_file);
	free(host->cert_file);
	free(host->source);
	strlist_free(&host->tags);
	*host = (struct import_host){0};
}

bool import_host_same_login(const struct import_host *a, const struct import_host *b)
{
	return text_equal(a->host, b->host) && a->port == b->port && text_equal(a->user, b->user) &&
	       text_equal(a->via, b->via) && text_equal(a->key_file, b->key_file) &&
	       text_equal(a->cert_file, b->cert_file);
}

const struct import_host *import_plan_find(const struct import_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->len; i++)
		if (text_equal(plan->hosts[i].name, name))
			return &plan->hosts[i];
	return NULL;
}

static bool check_host(struct import_plan *plan, const struct import_host *host)
{
	const struct import_host *earlier = import_plan_find(plan, host->name);
	struct error err;

	if (!name_check("VM name", host->name, &err))
		return import_problem(plan, host->source, "%s", err.message);
	if (earlier)
		return import_problem(plan, host->source,
		                      "%s is already at %s. Remove one, or give it another name.",
		                      host->name, earlier->source);
	for (size_t i = 0; i < host->tags.len; i++)
		if (!name_check("tag", host->tags.items[i], &err))
			return import_problem(plan, host->source, "%s", err.message);
	return true;
}

bool import_plan_add(struct import_plan *plan, struct import_host *host)
{
	if (!check_host(plan, host)) {
		import_host_clear(host);
		return false;
	}
	plan->hosts = xreallocarray(plan->hosts, plan->len + 1, sizeof(*plan->hosts));
	plan->hosts[plan->len++] = *host;
	*host = (struct import_host){0};
	return true;
}

static bool any_matches(const struct strlist *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->len; i++)
		if (text_matches(patterns->items[i], name, false))
			return true;
	return false;
}

bool import_plan_wants(const struct import_plan *plan, const char *name)
{
	return (!plan->only.len || any_matches(&plan->only, name)) &&
	       !any_matches(&plan->skip, name);
}

void import_plan_free(struct import_plan *plan)
{
	for (size_t i = 0; i < plan->len; i++)
		import_host_clear(&plan->hosts[i]);
	free(plan->hosts);
	strlist_free(&plan->only);
	strlist_free(&plan->skip);
	strlist_free(&plan->problems);
	strlist_free(&plan->warnings);
}

bool import_decode(struct import_plan *plan, const char *path, const char *data, size_t len,
                   struct buf *text)
{
	struct buf wide = {0};

	buf_add(&wide, data, len);

	bool decoded = text_decode(&wide);
	bool is_text = decoded && strlen(buf_str(&wide)) == wide.len;

	/* Old Windows tools end a file with Ctrl-Z. */
	if (wide.len && wide.data[wide.len - 1] == 0x1a)
		buf_truncate(&wide, wide.len - 1);
	for (const char *at = buf_str(&wide); is_text && *at; at++) {
		if (text_starts_with(at, "\ufeff")) {
			/* Where two files were joined. */
			at += 2;
		} else if (*at == '\r') {
			size_t returns = strspn(at, "\r");

			at += at[returns] == '\n' ? returns : 0;
			buf_addc(text, '\n');
		} else {
			buf_addc(text, *at);
		}
	}
	buf_free(&wide);
	if (!is_text)
		return import_problem(plan, path,
		                      "This is not a text file. If it is a workbook, save the "
		                      "sheet as CSV.");
	return true;
}

char *import_expand_home(const struct import_plan *plan, const char *path)
{
	size_t len = strcspn(path, "/");

	if (path[0] != '~')
		return xstrdup(path);
	if (len == 1)
		return xasprintf("%s%s", plan->home, path + 1);

	char *user = xmemdup(path + 1, len - 1);
	const struct passwd *account = plan->sealed ? NULL : getpwnam(user);

	free(user);
	return account ? xasprintf("%s%s", account->pw_dir, path + len) : xstrdup(path);
}

char *import_path_beside(const char *file, const char *path)
{
	const char *slash = strrchr(file, '/');

	if (!slash || path[0] == '/')
		return xstrdup(path);
	return xasprintf("%.*s/%s", (int)(slash - file), file, path);
}

bool import_path_exists(const struct import_plan *plan, const char *path)
{
	return plan->sealed ? strlen(path) % 2 : access(path, F_OK) == 0;
}
