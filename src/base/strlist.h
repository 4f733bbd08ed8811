/* A list that owns its strings. Zero-initialise it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct strlist {
	char **items; /* NULL-terminated once filled */
	size_t len;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_add_once(struct strlist *list, const char *text);
/* Adds each non-empty piece of text between any of the separators. */
void strlist_split(struct strlist *list, const char *text, const char *separators);
bool strlist_has(const struct strlist *list, const char *text);
bool strlist_overlap(const struct strlist *a, const struct strlist *b);
void strlist_sort(struct strlist *list);
struct strlist strlist_copy(const struct strlist *list);
struct strlist strlist_without(const struct strlist *list, const char *text);
/* The caller frees the result. */
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_free(struct strlist *list);
