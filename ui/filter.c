#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/feed.h"

/* Words that the console shows, where the service has others. */
static const char *as_the_service_says(const char *name, const char *value)
{
	if (text_equal(name, "status") && text_equal(value, "held"))
		return "blocked";
	if (text_equal(name, "status") && text_equal(value, "ok"))
		return "succeeded";
	return value;
}

/* Takes one word, without its quotes, and returns what follows it. */
static const char *take_word(const char *at, struct buf *word)
{
	for (bool quoted = false; *at && (quoted || *at != ' '); at++) {
		if (*at == '"')
			quoted = !quoted;
		else
			buf_addc(word, *at);
	}
	return at;
}

/* Sets is_text if the word names no filter. */
static bool take_filter(const char *word, const struct strlist *names, json_t *params,
                        bool *is_text, struct error *err)
{
	size_t len = strspn(word, "abcdefghijklmnopqrstuvwxyz_-");
	char *name = xmemdup(word, len);
	struct nearest nearest = {.typed = name};
	bool named = len && word[len] == ':', ok = true;

	for (char *at = name; (at = strchr(at, '-'));)
		*at = '_';
	for (size_t i = 0; i < names->len; i++)
		nearest_offer(&nearest, names->items[i]);
	*is_text = !named || !strlist_has(names, name);
	if (!*is_text && word[len + 1])
		set_text(params, name, as_the_service_says(name, word + len + 1));
	else if (*is_text && named && word[len + 1] && nearest.best && nearest.distance < 3)
		ok = failure(
			err, REASON_INVALID,
			"There is no filter \"%s:\". Try \"%s:\", or put text in double quotes.",
			name, nearest.best);
	free(name);
	return ok;
}

bool filter_parse(const char *line, const char *names, json_t *params, struct error *err)
{
	struct strlist known = {0};
	struct buf search = {0};
	bool ok = true;

	strlist_split(&known, names, " ");
	while (ok && *(line += strspn(line, " "))) {
		struct buf word = {0};
		bool is_text = *line == '"';

		line = take_word(line, &word);
		if (!is_text)
			ok = take_filter(buf_str(&word), &known, params, &is_text, err);
		if (is_text && word.len)
			buf_addf(&search, "%s%s", search.len ? " " : "", word.data);
		buf_free(&word);
	}
	if (search.len)
		set_text(params, "search", search.data);
	buf_free(&search);
	strlist_free(&known);
	return ok;
}
