#include "base/strlist.h"

#include <stdlib.h>
#include <string.h>

#include "base/buf.h"

static void append(struct strlist *list, char *owned)
{
	/* Doubling at each power of two needs no stored capacity. */
	if ((list->len & (list->len - 1)) == 0)
		list->items = xreallocarray(list->items, list->len * 2 + 2, sizeof(char *));
	list->items[list->len++] = owned;
	list->items[list->len] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
	append(list, xstrdup(text));
}

void strlist_add_once(struct strlist *list, const char *text)
{
	if (!strlist_has(list, text))
		strlist_add(list, text);
}

void strlist_split(struct strlist *list, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t len = strcspn(text, separators);

		append(list, xmemdup(text, len));
		text += len;
	}
}

bool strlist_has(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->len; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

bool strlist_overlap(const struct strlist *a, const struct strlist *b)
{
	for (size_t i = 0; i < a->len; i++)
		if (strlist_has(b, a->items[i]))
			return true;
	return false;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	if (list->len)
		qsort(list->items, list->len, sizeof(char *), compare);
}

struct strlist strlist_copy(const struct strlist *list)
{
	struct strlist copy = {0};

	for (size_t i = 0; i < list->len; i++)
		strlist_add(&copy, list->items[i]);
	return copy;
}

struct strlist strlist_without(const struct strlist *list, const char *text)
{
	struct strlist rest = {0};

	for (size_t i = 0; i < list->len; i++)
		if (strcmp(list->items[i], text) != 0)
			strlist_add(&rest, list->items[i]);
	return rest;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct buf joined = {0};

	for (size_t i = 0; i < list->len; i++) {
		if (i)
			buf_adds(&joined, separator);
		buf_adds(&joined, list->items[i]);
	}
	return buf_take(&joined);
}

void strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->len; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){0};
}
