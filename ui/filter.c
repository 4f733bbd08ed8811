#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/feed.h"

static bool is_one_of(const char *name, const char *names)
{
	struct strlist list = {0};

	strlist_split(&list, names, " ");

	bool found = strlist_has(&list, name);

	strlist_free(&list);
	return found;
}

/* The console shows local time, so that is what a date means here. */
static bool take_time(json_t *params, const char *name, const char *value, struct error *err)
{
	int64_t first, last;

	if (!time_parse_span(value, 0, true, &first, &last, err))
		return false;
	/* Only a date has a dash. How long ago stays as it is, and moves with the clock. */
	if (strchr(value, '-'))
		set_text(params, name, time_format(text_equal(name, "since") ? first : last).text);
	else
		set_text(params, name, value);
	return true;
}

static bool take_flag(json_t *params, const char *name, const char *value, struct error *err)
{
	if (!is_one_of(value, "yes no"))
		return failure(err, REASON_INVALID, "\"%s:\" takes yes or no.", name);
	set_bool(params, name, text_equal(value, "yes"));
	return true;
}

static bool take_value(json_t *params, const char *name, const char *value, struct error *err)
{
	const char *earlier = field_text(params, name);

	if (field_given(params, name) &&
	    !is_one_of(name, "vm user chat approved_by approval action target ticket runbook"))
		return failure(err, REASON_INVALID, "\"%s:\" is there twice. Keep one.", name);
	if (earlier) {
		char *both = xasprintf("%s,%s", earlier, value);

		set_text(params, name, both);
		free(both);
		return true;
	}
	if (is_one_of(name, "since until"))
		return take_time(params, name, value, err);
	if (text_equal(name, "guarded"))
		return take_flag(params, name, value, err);
	set_text(params, name,
	         text_equal(name, "status") && text_equal(value, "ok") ? "succeeded" : value);
	return true;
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
	size_t len = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
	char *name = xmemdup(word, len);
	struct nearest nearest = {.typed = name};
	bool named = len && word[len] == ':', ok = true;

	for (char *at = name; *at; at++)
		*at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
	for (size_t i = 0; i < names->len; i++)
		nearest_offer(&nearest, names->items[i]);
	*is_text = !named || !strlist_has(names, name);
	if (!*is_text && word[len + 1])
		ok = take_value(params, name, word + len + 1, err);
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
