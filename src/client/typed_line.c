#include "client/typed_line.h"

#include <string.h>

#include "base/text.h"
#include "shell/syntax.h"

enum {
	MOST_QUOTED_BYTES = 30
};

static bool ends_in_backslash(const char *line)
{
	bool is_open = false;

	for (size_t len = strlen(line); len && line[len - 1] == '\\'; len--)
		is_open = !is_open;
	return is_open;
}

static char *quote_error(const char *line, const struct remark *error)
{
	const char *place = line + error->span.start;
	size_t len = utf8_prefix(place, error->span.end - error->span.start, MOST_QUOTED_BYTES);

	if (*place == '\n')
		return xasprintf("a line's end %s", error->what);
	return xasprintf("`%.*s` %s", (int)len, place, error->what);
}

enum line_state line_check(const char *line, char **problem)
{
	enum line_state state = LINE_WHOLE;
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);
	if (script.is_unfinished || (script.root && ends_in_backslash(line)))
		state = LINE_UNFINISHED;
	else if (!script.root)
		state = LINE_WRONG;
	if (state == LINE_WRONG && problem)
		*problem = quote_error(line, &script.error);
	arena_free(&arena);
	return state;
}
