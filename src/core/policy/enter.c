#include "core/policy/enter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/script.h"
#include "base/text.h"

#include "remote/run/enter.sh.steps"

void trailer_draw_mark(struct permit_terms *terms)
{
	if (terms->trailer_mark[0])
		return;

	char *token = random_hex(8);

	snprintf(terms->trailer_mark, sizeof(terms->trailer_mark), "\036%s", token);
	free(token);
}

/* Unlike script_line_set, it needs no earlier step for a line break. */
static void set(struct buf *script, const char *name, const char *value)
{
	script_set(script, name, value);
	script->data[script->len - 1] = ';';
}

void enter_write(struct buf *script, const struct permit_terms *terms)
{
	if (!terms->cwd)
		return;
	set(script, "sv_cwd", terms->cwd);
	set(script, "sv_sign", terms->trailer_mark);
	set(script, "sv_why", "missing");
	buf_addf(script, "%s; ", enter_step);
}

void enter_first(struct permit_terms *terms)
{
	struct buf whole = SECRET_BUF;

	if (!terms->cwd || !terms->script)
		return;
	enter_write(&whole, terms);
	buf_adds(&whole, terms->script);
	free_wiped(terms->script);
	terms->script = buf_take(&whole);
}

bool enter_failed(const struct permit_terms *terms, const struct buf *trailer, const char *shown,
                  const char *target, struct error *why)
{
	struct buf name = {0};

	/* The mark comes twice, since a kind's own trailer may begin with anything else. */
	if (!terms->cwd || !text_starts_with(buf_str(trailer), terms->trailer_mark))
		return false;
	text_escape(&name, shown, strlen(shown), 0);
	if (text_starts_with(buf_str(trailer) + strlen(terms->trailer_mark), "denied"))
		error_set(why, REASON_FAILED,
		          "The account on %s may not enter the directory %s, so nothing ran. Name "
		          "its files by their whole paths, with sudo.",
		          target, clip(buf_str(&name), 300));
	else
		error_set(
			why, REASON_NOT_FOUND,
			"There is no directory %s on %s, or the account can't see it. Nothing ran.",
			clip(buf_str(&name), 300), target);
	buf_free(&name);
	return true;
}
