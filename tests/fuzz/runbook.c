/* Any bytes as a pattern, a value and a command, between NULs; and as the judge's reply. */
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "judge/runbook/template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void try_reply(const char *text, size_t len)
{
	json_t *reply = json_loadb(text, len, 0, NULL);
	struct runbook_line line;
	struct error refusal;

	if (runbook_read_reply(reply, 1, &line, &refusal) && !refusal.reason && !line.text)
		abort();
	runbook_line_clear(&line);
	json_decref(reply);
}

/* Cuts the next piece off *rest, and returns a copy of at most max bytes of it. */
static char *take_piece(const char **rest, const char *end, size_t max)
{
	size_t len = strnlen(*rest, (size_t)(end - *rest));
	char *piece = xmemdup(*rest, len < max ? len : max);

	*rest += len + (*rest + len < end);
	return piece;
}

static void try_template(const char *text, size_t len)
{
	struct runbook_form form = {.count = 1, .params = {{.name = xstrdup("v")}}};
	const char *end = text + len;
	struct runbook_line line;
	struct error err;

	form.params[0].pattern = take_piece(&text, end, MAX_RUNBOOK_PATTERN_BYTES);
	form.params[0].value = take_piece(&text, end, MAX_RUNBOOK_VALUE_BYTES);
	form.command = take_piece(&text, end, MAX_COMMAND_BYTES);
	if (template_fill(&form, &line, &err) && line.warnings.len != 1)
		abort();
	runbook_line_clear(&line);
	runbook_form_clear(&form);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	try_reply(len ? (const char *)data : "", len);
	try_template(len ? (const char *)data : "", len);
	return 0;
}
