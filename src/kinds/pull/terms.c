#include "kinds/pull/terms.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kinds/pull/spool.h"

#define SIGNATURE "<!-- sandboxvm %s -->"

bool terms_are_update(const json_t *terms)
{
	return field_is(terms, "action", "update");
}

char *terms_describe(const json_t *terms)
{
	struct buf text = SECRET_BUF;

	buf_addf(&text, "%s %s", field_text(terms, "action"),
	         field_text_or(terms, "repository", ""));
	if (field_given(terms, "number"))
		buf_addf(&text, "#%lld", (long long)field_int(terms, "number", 0));
	else if (field_given(terms, "branch"))
		buf_addf(&text, ":%s", field_text(terms, "branch"));
	while (text.data[text.len - 1] == ' ')
		buf_truncate(&text, text.len - 1);
	if (field_given(terms, "title"))
		buf_addf(&text, " \"%s\"", field_text(terms, "title"));
	if (field_given(terms, "commit"))
		buf_addf(&text, " at %s", field_text(terms, "commit"));
	if (field_given(terms, "base") && !terms_are_update(terms))
		buf_addf(&text, " into %s", field_text(terms, "base"));
	if (field_bool(terms, "draft"))
		buf_adds(&text, " as a draft");
	else if (field_given(terms, "draft") && terms_are_update(terms))
		buf_adds(&text, " as ready for review");
	if (*field_text_or(terms, "description", ""))
		buf_addf(&text, "\n%s", field_text(terms, "description"));
	else if (field_given(terms, "description") && terms_are_update(terms))
		buf_adds(&text, " with no description");
	return buf_take(&text);
}

json_t *terms_present(const json_t *terms, const char *spool, struct error *err)
{
	const char *name = field_text(terms, "review");
	json_t *review = name ? spool_review(spool, name, err) : json_object();

	if (!review)
		return NULL;

	json_t *shown = json_deep_copy(terms);

	json_object_del(shown, "review");
	json_object_del(shown, "replaces");
	json_object_update_missing(shown, review);
	json_decref(review);
	return shown;
}

void description_sign(struct buf *description, const char *token)
{
	buf_addf(description, "%s" SIGNATURE, description->len ? "\n\n" : "", token);
}

bool description_is_signed(const char *description, const char *token)
{
	char *signature = xasprintf(SIGNATURE, token);
	bool found = description && strstr(description, signature);

	free(signature);
	return found;
}

char *description_unsigned(const char *description, const char *token)
{
	char *signature = xasprintf(SIGNATURE, token),
	     *text = xstrdup(description ? description : "");
	char *start = strstr(text, signature);

	if (start) {
		const char *rest = start + strlen(signature);

		while (start > text && isspace((unsigned char)start[-1]))
			start--;
		memmove(start, rest, strlen(rest) + 1);
	}
	free(signature);
	return text;
}
