#include "mask/scan.h"

struct slice slice_of(const char *text)
{
	return (struct slice){text, strlen(text)};
}

struct slice slice_from(struct slice slice, size_t from)
{
	if (from > slice.len)
		from = slice.len;
	return (struct slice){slice.text + from, slice.len - from};
}

struct slice slice_trim(struct slice slice, const char *set)
{
	while (slice.len && is_one_of(slice.text[0], set))
		slice = slice_from(slice, 1);
	while (slice.len && is_one_of(slice_last(slice), set))
		slice.len--;
	return slice;
}

struct slice slice_before(struct slice slice, const char *set)
{
	size_t len = 0;

	while (len < slice.len && !is_one_of(slice.text[len], set))
		len++;
	return (struct slice){slice.text, len};
}

struct slice slice_after(struct slice slice, const char *set)
{
	size_t from = slice.len;

	while (from && !is_one_of(slice.text[from - 1], set))
		from--;
	return slice_from(slice, from);
}

int slice_last(struct slice slice)
{
	return slice.len ? slice.text[slice.len - 1] : '\0';
}

static bool same_letters(const char *text, const char *lower, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (to_lower(text[i]) != lower[i])
			return false;
	return true;
}

bool slice_is(struct slice slice, const char *text)
{
	return slice.len == strlen(text) && same_letters(slice.text, text, slice.len);
}

bool slice_starts_with(struct slice slice, const char *text)
{
	return slice.len >= strlen(text) && same_letters(slice.text, text, strlen(text));
}

bool slice_ends_with(struct slice slice, const char *text)
{
	size_t len = strlen(text);

	return slice.len >= len && same_letters(slice.text + slice.len - len, text, len);
}

bool slice_contains(struct slice slice, const char *text)
{
	size_t len = strlen(text);

	for (size_t at = 0; at + len <= slice.len; at++)
		if (same_letters(slice.text + at, text, len))
			return true;
	return false;
}

/* Takes the first word off a list. */
static struct slice next_word(const char **list)
{
	const char *end = strchrnul(*list, ' ');
	struct slice word = {*list, (size_t)(end - *list)};

	*list = *end ? end + 1 : end;
	return word;
}

bool is_among(struct slice slice, const char *list)
{
	while (*list) {
		struct slice word = next_word(&list);

		if (word.len == slice.len && same_letters(slice.text, word.text, word.len))
			return true;
	}
	return false;
}

bool slice_has_any(struct slice slice, const char *set)
{
	return slice_before(slice, set).len < slice.len;
}

bool slice_has_only(struct slice slice, const char *set)
{
	return !slice_trim(slice, set).len;
}

bool slice_has(struct slice slice, bool (*test)(int c))
{
	for (size_t i = 0; i < slice.len; i++)
		if (test(slice.text[i]))
			return true;
	return false;
}

bool is_number(struct slice slice)
{
	return slice.len && slice_has_only(slice, DIGITS);
}

/* The word's slot, or the free one where it belongs. */
static size_t slot_of(const struct lexicon *lexicon, struct slice word)
{
	size_t hash = word.len * 577 + (size_t)(word.text[0] & 31) * 131 +
	              (size_t)(word.text[word.len / 2] & 31) * 1031 +
	              (size_t)(word.text[word.len - 1] & 31) * 37;
	size_t i = hash % LEXICON_SLOTS;

	while (lexicon->slots[i].len &&
	       (lexicon->slots[i].len != word.len ||
	        !same_letters(word.text, lexicon->slots[i].text, word.len)))
		i = (i + 1) % LEXICON_SLOTS;
	return i;
}

void lexicon_add(struct lexicon *lexicon, const char *list, unsigned classes)
{
	while (*list) {
		struct slice word = next_word(&list);
		size_t i = slot_of(lexicon, word);

		lexicon->slots[i].text = word.text;
		lexicon->slots[i].len = (unsigned)word.len;
		lexicon->slots[i].classes |= classes;
	}
}

unsigned lexicon_find(const struct lexicon *lexicon, struct slice word)
{
	return word.len ? lexicon->slots[slot_of(lexicon, word)].classes : 0;
}
