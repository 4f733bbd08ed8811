#include "kinds/pull/fixes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"

enum {
	MOST_FIXES = 20,
	LONGEST_TICKET = 200,
};

/* What follows "run" or "report" and a separator, or all of text if it is digits; else NULL. */
static const char *run_number(const char *text)
{
	static const char *const words[] = {"run", "report"};

	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		size_t len = strlen(words[i]);

		if (strncasecmp(text, words[i], len) == 0) {
			size_t gap = strspn(text + len, ": #");

			return gap ? text + len + gap : NULL;
		}
	}
	return text[strspn(text, "0123456789")] ? NULL : text;
}

static bool is_one_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at <= ' ' || *at > '~' || strchr("<>`", *at))
			return false;
	return strlen(text) <= LONGEST_TICKET;
}

char *fix_parse(const char *text, struct error *err)
{
	const char *number = run_number(text);
	int64_t id;

	if (number && text_to_int(number, 1, INT64_MAX, &id))
		return xasprintf("run:%" PRId64, id);
	if (!number && is_one_word(text))
		return xstrdup(text);
	error_set(err, REASON_INVALID,
	          "\"%s\" names nothing to fix. Give a run as run:41, a report as report:42, or "
	          "a ticket's name or URL, as one word of at most %d ASCII characters.",
	          clip(text, 80), LONGEST_TICKET);
	return NULL;
}

/* Takes over fix, and gives it the name that its run deserves. */
static char *check_run(char *fix, struct store *store, const struct visibility *visibility,
                       struct error *err)
{
	int64_t id = 0;

	if (!fix || !text_starts_with(fix, "run:"))
		return fix;
	text_to_int(run_number(fix), 1, INT64_MAX, &id);
	free(fix);
	fix = NULL;

	struct run *run = store_run_load(store, id, err);

	if (run && visibility_has_run(visibility, run))
		fix = xasprintf("%s:%" PRId64, text_equal(run->kind, "catalog") ? "report" : "run",
		                id);
	else if (run || err->reason == REASON_NOT_FOUND)
		error_set(err, REASON_NOT_FOUND,
		          "There is no run %" PRId64 " that you may see. Correct fixes; an issue "
		          "on the forge is #%" PRId64 ".",
		          id, id);
	run_free(run);
	return fix;
}

bool fixes_read(struct strlist *fixes, const json_t *params, struct store *store,
                const struct visibility *visibility, struct error *err)
{
	const json_t *list = json_object_get(params, "fixes"), *item;
	size_t i;

	if (json_array_size(list) > MOST_FIXES)
		return failure(err, REASON_TOO_LARGE,
		               "fixes can name at most %d things. Name the main ones.", MOST_FIXES);
	json_array_foreach (list, i, item) {
		char *fix =
			check_run(fix_parse(json_string_value(item), err), store, visibility, err);

		if (!fix)
			return false;
		strlist_add_once(fixes, fix);
		free(fix);
	}
	return true;
}

void fixes_mention(struct buf *description, const struct strlist *fixes)
{
	struct strlist lines = {0};

	strlist_split(&lines, buf_str(description), "\r\n");

	bool apart = !lines.len || text_starts_with(lines.items[lines.len - 1], "Fixes ");

	for (size_t i = 0; i < fixes->len; i++) {
		const char *fix = fixes->items[i], *number = run_number(fix);
		char *line = number ? xasprintf("Fixes sandboxvm %.*s %s", (int)strcspn(fix, ":"),
		                                fix, number)
		                    : xasprintf("Fixes %s", fix);

		if (!strlist_has(&lines, line)) {
			buf_addf(description, "%s%s%s", description->len ? "\n" : "",
			         apart ? "" : "\n", line);
			apart = true;
		}
		free(line);
	}
	strlist_free(&lines);
}
