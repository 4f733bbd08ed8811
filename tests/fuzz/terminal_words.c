/* Any line, as what a VM says of a terminal's job: no id is init's, and each end has its cause. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "helpers/ssh/terminal_words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void check_report(const char *line, bool guarded)
{
	struct ssh_result result = {.outcome = SSH_FAILED};

	terminal_read_report(line, "web1", guarded, &result);
	if (result.exit_code < 0 || result.exit_code > UINT8_MAX)
		abort();
	if ((result.outcome == SSH_FAILED) != (result.error.reason != REASON_NONE))
		abort();
	if (!guarded && result.outcome != SSH_FAILED && result.outcome != SSH_EXITED)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *line = xmemdup(len ? (const char *)data : "", len);
	const char *rest;
	int id = terminal_read_id(line, &rest);

	if (id < 0 || id == 1 || strlen(rest) > len)
		abort();
	check_report(line, false);
	check_report(line, true);
	free(line);
	return 0;
}
