#include "kinds/pull/references.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum {
	MOST_LISTED = 20,
	LONGEST_NAME = 200,
};

/* Letters, digits and inner, but ending in a letter or digit. */
static size_t name_length(const char *text, const char *inner)
{
	size_t len = 0;

	for (size_t i = 0; i < LONGEST_NAME && text[i]; i++) {
		if (isalnum((unsigned char)text[i]))
			len = i + 1;
		else if (!strchr(inner, text[i]))
			break;
	}
	return len;
}

static void add(struct strlist *list, const char *text, size_t len)
{
	char *name = xmemdup(text, len);

	if (!strlist_has(list, name))
		strlist_add_once(list, list->len < MOST_LISTED ? name : "and more");
	free(name);
}

static size_t keyword_length(const char *text)
{
	static const char *const keywords[] = {"close", "closes",  "closed",   "fix",     "fixes",
	                                       "fixed", "resolve", "resolves", "resolved"};
	size_t len = name_length(text, "");

	for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
		if (strlen(keywords[i]) == len && strncasecmp(text, keywords[i], len) == 0)
			return len;
	return 0;
}

static bool names_an_issue(const char *text, size_t len)
{
	static const char *const marks[] = {"#", "!", "gh-", "/issues/", "/pull/", "/pulls/"};
	size_t number = len;

	while (number && isdigit((unsigned char)text[number - 1]))
		number--;
	for (size_t i = 0; number < len && i < ARRAY_LEN(marks); i++) {
		size_t size = strlen(marks[i]);

		if (size <= number && strncasecmp(text + number - size, marks[i], size) == 0)
			return true;
	}
	return false;
}

void references_find(struct references *references, const char *text)
{
	for (const char *at = text; at && *at; at++) {
		if (at > text && isalnum((unsigned char)at[-1]))
			continue;
		if (*at == '@' && isalnum((unsigned char)at[1]))
			add(&references->mentions, at, 1 + name_length(at + 1, "-_./"));

		size_t keyword = keyword_length(at);

		if (!keyword)
			continue;

		const char *issue = at + keyword + strspn(at + keyword, ": \t");
		size_t len = name_length(issue, "-_./:#!");

		if (names_an_issue(issue, len))
			add(&references->closes, issue, len);
	}
}

void references_clear(struct references *references)
{
	strlist_free(&references->closes);
	strlist_free(&references->mentions);
}
