/* Seeded shell lines, well formed or nearly so. They hold no slash, and no loop that can spin. */
#pragma once

#include "tests/unit/verdicts.h"

/* In these, L stands for a list, W for a word and Q for text inside double quotes. */
static const char *const list_forms[] = {
	"echo W",
	"echo W W",
	"touch m",
	"true",
	"x=W",
	": W",
	"L; L",
	"L\nL",
	"L && L",
	"L || L",
	"L | L",
	"{ L; }",
	"( L )",
	"if L; then L; fi",
	"if L; then L; else L; fi",
	"for x in W W; do L; done",
	"case W in W) L;; esac",
	"case W in (a|W) L;& *) L; esac",
	"[[ W == W ]]",
	"[[ -n W && W =~ W ]]",
	"[[ W -eq 1 ]]",
	"[ W = W ]",
	"(( W ))",
	"! L",
	"echo W # L",
	"echo W >m",
	"echo W 2>&1",
	"cat <<< W",
	"cat <<E\nQ\nE\n:",
	"cat <<'E'\nL\nE\n:",
	"cat <<-E\n\tQ\n\tE\n:",
	"x=(W W)",
	"x=W; echo W",
	"printf W W",
	"eval W",
	"sh -c W",
	"time L",
	"declare x=W",
	"export x=W",
	"let W",
	"test W W",
	"read W",
	"env W W",
};
static const char *const word_forms[] = {
	"a",
	"1",
	"x",
	"$x",
	"''",
	"'L'",
	"\"Q\"",
	"WW",
	"$(L)",
	"`echo a`",
	"${x:-W}",
	"${x#W}",
	"${x:W}",
	"${x[W]}",
	"$((W))",
	"{W,W}",
	"<(L)",
	"$'a\\'b'",
	"\\;",
	"\\'",
	"\\\"",
	"a#",
	"-v",
	"'x[$(touch m)]'",
	"'$(touch m)'",
	"${#x}",
	"${!x}",
	"${x@P}",
	"\\$",
	"touch",
	"m",
};
static const char *const quoted_forms[] = {
	"a", "QQ",      "$x",       "$(L)", "\\\"", "\\$(touch m)",
	"'", "${x:-W}", "`echo a`", "\\\\", " ",    "#",
};
static const char *const slips[] = {
	"'", "\"", "`", "\\", "\\\n", "\n", " ", ";", "(",
	")", "{",  "}", "$",  "#",    "|",  "&", "<", "]",
};

static inline void generate(struct buf *out, uint64_t *seed, char kind, int depth)
{
	const char *form = kind == 'L'   ? PICK(seed, list_forms)
	                   : kind == 'W' ? PICK(seed, word_forms)
	                                 : PICK(seed, quoted_forms);

	if (!depth && strpbrk(form, "LWQ"))
		form = kind == 'L' ? "echo a" : "a";
	for (; *form; form++) {
		if (strchr("LWQ", *form))
			generate(out, seed, *form, depth - 1);
		else
			buf_addc(out, *form);
	}
}

/* Every other line has a byte dropped or a stray piece of syntax added. */
static inline char *generated_line(uint64_t *seed)
{
	struct buf whole = {0}, line = {0};

	generate(&whole, seed, 'L', 2 + (int)random_below(seed, 3));
	size_t at = random_below(seed, whole.len), slip = random_below(seed, 4);

	buf_add(&line, whole.data, at);
	if (slip == 0)
		buf_adds(&line, PICK(seed, slips));
	buf_adds(&line, whole.data + at + (slip == 1));
	buf_free(&whole);
	return buf_take(&line);
}
