/* Any bytes as a line at the prompt, and as a name that a VM offers for completion. */
#include "client/typed_line.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/directory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void check_quoting(const char *name)
{
	struct buf quoted = {0};
	struct last_word word;

	buf_addc(&quoted, '/');
	line_add_quoted(&quoted, name, strlen(name));
	line_read_last_word(quoted.data, quoted.len, &word);
	if (word.start || !word.is_literal || strcmp(word.text.data + 1, name) != 0)
		abort();
	if (line_check(quoted.data, NULL) == LINE_UNFINISHED)
		abort();
	buf_free(&word.text);
	buf_free(&quoted);
}

static void check_resolving(const char *path)
{
	char *once = directory_resolve(NULL, path), *twice = directory_resolve(once, ".");

	if (strcmp(once, twice) != 0 || !strchr("/~", *once))
		abort();
	free(once);
	free(twice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *line = xmemdup((const char *)data, len), *problem = NULL;
	struct strlist programs = {0};
	struct last_word word;
	struct line_cd cd;
	bool escalates;

	line_check(line, &problem);
	if (line_starts_with_cd(line, &cd)) {
		if (cd.len > cd.rest || cd.rest > strlen(line))
			abort();
		free(cd.path);
	}
	line_find_loss(line);
	line_list_unknown_programs(line, &programs, &escalates);
	line_read_last_word(line, strlen(line), &word);
	check_quoting(line);
	check_resolving(line);
	buf_free(&word.text);
	strlist_free(&programs);
	free(problem);
	free(line);
	return 0;
}
