#include "cli/import_ssh_read.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"

enum {
	MAX_INCLUDE_DEPTH = 16,
	MAX_INCLUDED_FILES = 10000,
	MAX_INCLUDED_BYTES = 16 * 1024 * 1024,
};

static const struct {
	const char *name;
	bool many_words;
} keywords[KEYWORD_COUNT] = {
	[KEYWORD_HOST] = {"Host", true},
	[KEYWORD_MATCH] = {"Match", true},
	[KEYWORD_INCLUDE] = {"Include", true},
	[KEYWORD_HOSTNAME] = {"HostName", false},
	[KEYWORD_USER] = {"User", false},
	[KEYWORD_PORT] = {"Port", false},
	[KEYWORD_IDENTITY_FILE] = {"IdentityFile", false},
	[KEYWORD_CERTIFICATE_FILE] = {"CertificateFile", false},
	[KEYWORD_PROXY_JUMP] = {"ProxyJump", false},
	[KEYWORD_PROXY_COMMAND] = {"ProxyCommand", true},
	[KEYWORD_CANONICALIZE] = {"CanonicalizeHostname", false},
	[KEYWORD_TAG] = {"Tag", false},
};

struct loader {
	struct directives *list;
	struct import_plan *plan;
	const char *top; /* the file that was named */
	size_t depth;
};

static void read_text(struct loader *loader, const char *path, const char *text);

/* False if a quote is left open. */
static bool split_words(const char *at, struct strlist *words)
{
	char quote = 0;

	while (*(at += strspn(at, " \t")) && *at != '#') {
		struct buf word = {0};

		for (; *at && (quote || !strchr(" \t", *at)); at++) {
			if (*at == '\\' && at[1] &&
			    (strchr("'\"\\", at[1]) || (!quote && at[1] == ' ')))
				buf_addc(&word, *++at);
			else if (!quote && strchr("'\"", *at))
				quote = *at;
			else if (quote == *at)
				quote = 0;
			else
				buf_addc(&word, *at);
		}
		strlist_add(words, buf_str(&word));
		buf_free(&word);
	}
	return !quote;
}

/* Returns -1 for one that we have no use for. A slip in one that we need must not go unseen. */
static int find_keyword(struct loader *loader, const char *source, const char *name)
{
	struct nearest nearest = {.typed = name};

	if (strcasecmp(name, "IdentityFile2") == 0)
		return KEYWORD_IDENTITY_FILE;
	for (int keyword = 0; keyword < KEYWORD_COUNT; keyword++) {
		if (strcasecmp(name, keywords[keyword].name) == 0)
			return keyword;
		nearest_offer(&nearest, keywords[keyword].name);
	}
	if (nearest.best && nearest.distance == 1)
		import_problem(loader->plan, source, "ssh has no option \"%s\". Did you mean %s?",
		               name, nearest.best);
	else if (name[strspn(name,
	                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")])
		import_problem(
			loader->plan, source,
			"This is neither a line of an ssh_config nor of a CSV file with a header "
			"row, such as name,host,port,user,key_file,tags.");
	return -1;
}

static size_t append(struct directives *list, enum keyword keyword, const struct strlist *words,
                     const char *source)
{
	/* Doubling at each power of two needs no stored capacity. */
	if ((list->len & (list->len - 1)) == 0)
		list->items = xreallocarray(list->items, list->len * 2 + 1, sizeof(*list->items));
	list->items[list->len] =
		(struct directive){keyword, strlist_copy(words), xstrdup(source), 0};
	return list->len++;
}

static void include_file(struct loader *loader, const char *source, const struct strlist *words,
                         const char *path)
{
	struct buf content = {0}, text = {0};
	struct error err;
	struct stat file;

	if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return;
	if (loader->depth == MAX_INCLUDE_DEPTH || ++loader->list->files > MAX_INCLUDED_FILES) {
		import_problem(loader->plan, source,
		               "Include goes on too far. Does a file include itself?");
		return;
	}
	if (!read_file(path, MAX_INCLUDED_BYTES, &content, &err)) {
		import_problem(loader->plan, source, "%s", err.message);
	} else if (import_decode(loader->plan, path, content.data, content.len, &text)) {
		size_t index = append(loader->list, KEYWORD_INCLUDE, words, source);

		loader->depth++;
		read_text(loader, path, buf_str(&text));
		loader->depth--;
		loader->list->items[index].end = loader->list->len;
	}
	buf_free(&content);
	buf_free(&text);
}

/* Takes over pattern. Returns whether it matched anything. */
static bool include_matches(struct loader *loader, const char *source, const struct strlist *words,
                            char *pattern)
{
	glob_t found = {0};
	bool matched = glob(pattern, 0, NULL, &found) == 0;

	for (size_t i = 0; matched && i < found.gl_pathc; i++)
		include_file(loader, source, words, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
	return matched;
}

static void include(struct loader *loader, const char *source, const struct strlist *words,
                    const char *written)
{
	struct import_plan *plan = loader->plan;
	bool relative = written[0] != '/' && written[0] != '~';
	char *pattern;

	if (!relative)
		pattern = import_expand_home(plan, written);
	else if (text_starts_with(loader->top, "/etc/ssh/"))
		pattern = xasprintf("/etc/ssh/%s", written);
	else
		pattern = xasprintf("%s/.ssh/%s", plan->home, written);
	if (include_matches(loader, source, words, pattern))
		return;
	/* A configuration that was copied here with its folder. */
	if (relative &&
	    include_matches(loader, source, words, import_path_beside(loader->top, written)))
		import_warning(plan, source, "%s is not in ~/.ssh, so it was read from beside %s.",
		               written, loader->top);
	else if (!strpbrk(written, "*?["))
		import_warning(plan, source, "%s does not exist, so nothing was included.",
		               written);
}

static bool check_words(struct loader *loader, const char *source, enum keyword keyword,
                        const struct strlist *words)
{
	const char *name = keywords[keyword].name;
	int64_t port;

	if (!words->len || (keyword != KEYWORD_PROXY_COMMAND && strlist_has(words, "")))
		return import_problem(loader->plan, source, "%s needs a value.", name);
	if (words->len > 1 && !keywords[keyword].many_words)
		return import_problem(loader->plan, source,
		                      "%s takes one value. Put quotes around one that has spaces.",
		                      name);
	if (keyword == KEYWORD_PORT && !text_to_int(words->items[0], 1, 65535, &port))
		return import_problem(loader->plan, source,
		                      "\"%s\" is not a port. Write a number from 1 to 65535.",
		                      clip(words->items[0], 40));
	return true;
}

static void take_directive(struct loader *loader, const char *source, enum keyword keyword,
                           const char *rest)
{
	struct strlist words = {0};

	rest += strspn(rest, " \t");
	rest += *rest == '=';

	if (!split_words(rest, &words)) {
		import_problem(loader->plan, source, "A quote is not closed.");
		goto out;
	}
	if (!check_words(loader, source, keyword, &words))
		goto out;
	if (keyword != KEYWORD_INCLUDE)
		append(loader->list, keyword, &words, source);
	else if (!loader->plan->sealed)
		for (size_t i = 0; i < words.len; i++)
			include(loader, source, &words, words.items[i]);
out:
	strlist_free(&words);
}

static void read_line(struct loader *loader, const char *source, const char *line)
{
	line += strspn(line, " \t\f");
	if (!*line || *line == '#')
		return;

	size_t len = strcspn(line, " \t=");
	char *name = xmemdup(line, len);
	int keyword = find_keyword(loader, source, name);

	if (keyword >= 0)
		take_directive(loader, source, (enum keyword)keyword, line + len);
	free(name);
}

static void read_text(struct loader *loader, const char *path, const char *text)
{
	for (size_t number = 1; *text; number++) {
		size_t len = strcspn(text, "\n");
		char *line = xmemdup(text, len), *source = xasprintf("%s:%zu", path, number);

		read_line(loader, source, line);
		free(line);
		free(source);
		text += len + (text[len] == '\n');
	}
}

void directives_read(struct directives *list, struct import_plan *plan, const char *path,
                     const char *text)
{
	read_text(&(struct loader){.list = list, .plan = plan, .top = path}, path, text);
}

void directives_free(struct directives *list)
{
	for (size_t i = 0; i < list->len; i++) {
		strlist_free(&list->items[i].words);
		free(list->items[i].source);
	}
	free(list->items);
}
