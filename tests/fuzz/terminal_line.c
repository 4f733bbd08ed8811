/* Any line at the prompt: only an editor has a file, and only `shell` can be mistyped. */
#include <stdlib.h>

#include "base/alloc.h"
#include "ui/needs_terminal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *line = xmemdup((const char *)data, len);
	struct terminal_use use = terminal_use_of(line);
	struct shell_line typed;
	struct error err;

	if (use.file && use.need != NEEDS_EDITOR)
		abort();
	if (!shell_line_read(line, &typed, &err) && !typed.is_shell)
		abort();
	free(typed.why);
	free(use.file);
	free(line);
	return 0;
}
