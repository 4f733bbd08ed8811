/* Any line is judged, curl after it is found, and a credential goes only to the words returned. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/quote.h"
#include "judge/workspace/cli_line.h"
#include "judge/workspace/programs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void check_credentialed(const struct cli_line *line)
{
	struct buf quoted = {0};
	struct cli_line again;

	if (strcmp(line->argv.items[0], cli_name(line->cli)) != 0)
		abort();
	for (size_t i = 0; i < line->argv.len; i++) {
		shell_quote(&quoted, line->argv.items[i]);
		buf_addc(&quoted, ' ');
	}
	cli_line_judge(quoted.data, &again);
	if (again.verdict != CLI_CREDENTIALED || again.argv.len != line->argv.len)
		abort();
	cli_line_free(&again);
	buf_adds(&quoted, "--debug");
	cli_line_judge(quoted.data, &again);
	if (again.verdict == CLI_CREDENTIALED)
		abort();
	cli_line_free(&again);
	buf_free(&quoted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const struct program_settings settings = {"terraform", "perl"};
	char *text = xmemdup(data, len), *longer = xasprintf("%s\n\ncurl a", text);
	struct error err = {0};
	struct cli_line line;

	if (!programs_admit(text, settings, &err) && !*err.message)
		abort();
	/* Only a here-document can swallow the next line but one. */
	if (!strchr(text, '<') && programs_admit(longer, settings, &err))
		abort();
	cli_line_judge(text, &line);
	if (line.verdict == CLI_REFUSED && !*line.refusal.message)
		abort();
	if (line.verdict == CLI_CREDENTIALED)
		check_credentialed(&line);
	cli_line_free(&line);
	free(longer);
	free(text);
	return 0;
}
