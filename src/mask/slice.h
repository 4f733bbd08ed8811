/* A stretch of text that is not ours and not terminated. Comparisons ignore ASCII case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct slice {
	const char *text;
	size_t len;
};

struct slice slice_of(const char *text);
struct slice slice_from(struct slice slice, size_t from);
/* Without any of set at either end. */
struct slice slice_trim(struct slice slice, const char *set);
/* What comes before the first, or after the last, of any of set; all of it if there is none. */
struct slice slice_before(struct slice slice, const char *set);
struct slice slice_after(struct slice slice, const char *set);
/* The last byte, or 0. */
int slice_last(struct slice slice);

/* The other text is in lower case. */
bool slice_is(struct slice slice, const char *text);
bool slice_starts_with(struct slice slice, const char *text);
bool slice_ends_with(struct slice slice, const char *text);
bool slice_contains(struct slice slice, const char *text);
/* Whether it is one of the words of list, which has a space between each two. */
bool is_among(struct slice slice, const char *list);

bool slice_has_any(struct slice slice, const char *set);
bool slice_has_only(struct slice slice, const char *set);
bool slice_has(struct slice slice, bool (*test)(int c));
bool is_number(struct slice slice);

enum {
	LEXICON_SLOTS = 2048
};

/* Like is_among, for lists that every word of the text is looked up in. At most half fill it. */
struct lexicon {
	struct {
		const char *text;
		unsigned len, classes;
	} slots[LEXICON_SLOTS];
};

/* The list must outlive the lexicon. */
void lexicon_add(struct lexicon *lexicon, const char *list, unsigned classes);
/* The classes of all the lists that have the word. */
unsigned lexicon_find(const struct lexicon *lexicon, struct slice word);
