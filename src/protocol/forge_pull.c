#include "protocol/forge_pull.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

void forge_pull_clear(struct forge_pull *pull)
{
	free(pull->url);
	free(pull->title);
	free(pull->body);
	free(pull->head);
	free(pull->base);
	free(pull->node_id);
	memset(pull, 0, sizeof(*pull));
}

size_t draft_mark_length(const char *title)
{
	static const char *const marks[] = {"WIP:", "[WIP]"};

	for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
		size_t len = strlen(marks[i]);

		if (strncasecmp(title, marks[i], len) == 0)
			return len + strspn(title + len, " ");
	}
	return 0;
}

bool pull_text_check(enum forge_kind kind, const struct pull_text *text, struct error *err)
{
	const char *title = text->title, *body = text->body;

	if (title && (!title[strspn(title, " ")] || strpbrk(title, "\t\r\n") ||
	              strlen(title) > MAX_PULL_TITLE_BYTES || !utf8_valid(title, strlen(title))))
		return failure(
			err, REASON_INVALID,
			"A title must be one line of text, of 1 to %d bytes. Put the rest in "
			"the description.",
			MAX_PULL_TITLE_BYTES);
	if (title && kind == FORGE_GITEA && draft_mark_length(title + strspn(title, " ")))
		return failure(
			err, REASON_INVALID,
			"Gitea takes a title that starts with WIP for a draft. Leave that out, "
			"and ask for a draft instead.");
	if (body && (strlen(body) > MAX_PULL_BODY_BYTES || !utf8_valid(body, strlen(body))))
		return failure(err, REASON_INVALID,
		               "A description must be UTF-8 text of at most %d bytes. Shorten it.",
		               MAX_PULL_BODY_BYTES);
	return true;
}
