/* Seeded lines that run a given command from within other constructs. */
#pragma once

#include "base/quote.h"
#include "tests/unit/verdicts.h"

/* L stands for the inner line, and Q for it quoted as one word. */
static const char *const nestings[] = {
	"true && L",
	"{ L; } | cat",
	"( L ) >f",
	"if true; then L; fi",
	"while false; do L; done",
	"for a in b; do L; done",
	"case a in (a) L;; esac",
	"f() { L; }",
	"echo \"$( L )\"",
	"a=${b:-$( L )}",
	"cat <( L )",
	"eval Q",
	"trap Q 0",
	"sh -c Q",
	"bash <<< Q",
	"env -i a=b timeout -k 1 2 nice -n 1 bash -ec Q",
	"xargs -r -n 1 nohup sh -c Q",
	"find . -exec command sh -c Q \\;",
	"flock f -c Q",
};

/* The caller frees the line. */
static char *nest(uint64_t *seed, const char *command)
{
	char *line = xstrdup(command);

	for (size_t levels = 1 + random_below(seed, 5); levels; levels--) {
		struct buf outer = {0};

		for (const char *c = PICK(seed, nestings); *c; c++)
			if (*c == 'L')
				buf_adds(&outer, line);
			else if (*c == 'Q')
				shell_quote(&outer, line);
			else
				buf_addc(&outer, *c);
		free(line);
		line = buf_take(&outer);
	}
	return line;
}
