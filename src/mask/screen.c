/* A screen shows a part of a text, so a secret on it may lack what introduces it. */
#include "mask/scan.h"

enum {
	PEM_COLUMNS = 64,
	OPENSSH_COLUMNS = 70,
};

static bool is_base64(int c)
{
	return is_alnum(c) || c == '+' || c == '/' || c == '=';
}

static bool is_lower_case(int c)
{
	return is_letter(c) && !is_upper(c);
}

static bool is_upper_case(int c)
{
	return is_upper(c);
}

/* Both cases, unlike hex. */
static bool is_line_of_key(struct slice word)
{
	if (word.len != PEM_COLUMNS && word.len != OPENSSH_COLUMNS)
		return false;
	return slice_has(word, is_upper_case) && slice_has(word, is_lower_case);
}

static struct slice last_base64(struct slice line)
{
	size_t start = line.len;

	while (start && is_base64((unsigned char)line.text[start - 1]))
		start--;
	return slice_from(line, start);
}

void mark_headless_keys(struct slice text, char *marks)
{
	struct slice previous = {text.text, 0};
	bool is_public = false;

	for (struct slice rest = text, line; rest.len;
	     rest = slice_from(rest, line.len + (line.len < rest.len))) {
		line = slice_before(rest, "\n");

		struct slice word = last_base64(slice_trim(line, " "));
		bool is_armour = slice_last(slice_trim(line, " ")) == '-';

		if (is_armour && slice_contains(line, "-----begin "))
			is_public = !slice_contains(line, "private");
		else if (is_armour && slice_contains(line, "-----end "))
			is_public = false;
		if (!is_public && is_line_of_key(word))
			memset(marks + (word.text - text.text), 1, word.len);
		if (is_armour && slice_contains(line, "-----end ") &&
		    slice_contains(line, "private"))
			memset(marks + (previous.text - text.text), 1, previous.len);
		previous = word;
	}
}

void mark_history_searches(struct slice text, char *marks)
{
	static const char opening[] = "i-search)`", closing[] = "': ";
	const char *at = text.text, *end = at + text.len;

	while (at < end && (at = memmem(at, (size_t)(end - at), opening, strlen(opening)))) {
		at += strlen(opening);

		struct slice line = slice_before((struct slice){at, (size_t)(end - at)}, "\n");
		const char *close = memmem(line.text, line.len, closing, strlen(closing));
		size_t len = close ? (size_t)(close - at) : line.len;

		memset(marks + (at - text.text), 1, len);
		at += len;
	}
}
