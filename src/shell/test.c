/* The expression between [[ and ]]. */
#include <string.h>

#include "base/text.h"
#include "shell/parser.h"

static void read_terms(struct parser *p, struct word ***tail);

static const char *read_operand(struct parser *p, struct word ***tail, enum word_mode mode)
{
	if (scan_at_keyword(p, "]]"))
		scan_unexpected(p);
	struct word *word = parse_word(p, mode);
	const char *text = word_bare(word);

	**tail = word;
	*tail = &word->next;
	scan_blanks(p);
	return text ? text : "";
}

static bool is_unary(const char *text)
{
	return text[0] == '-' && text[1] && !text[2] &&
	       strchr("abcdefghknoprstuvwxzGLNORS", text[1]);
}

static void read_comparison(struct parser *p, struct word ***tail)
{
	static const char binary[][4] = {"=",   "==",  "!=",  "=~",  "-eq", "-ne", "-lt",
	                                 "-le", "-gt", "-ge", "-nt", "-ot", "-ef"};

	if (is_unary(read_operand(p, tail, WORD_PLAIN))) {
		read_operand(p, tail, WORD_PLAIN);
		return;
	}
	if (!scan_at_word(p)) {
		if (scan_accept(p, "<") || scan_accept(p, ">")) {
			scan_blanks(p);
			read_operand(p, tail, WORD_PLAIN);
		} else if (scan_peek(p) == '\n') {
			scan_unexpected(p);
		}
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(binary); i++) {
		if (!scan_at_keyword(p, binary[i]))
			continue;
		const char *op = read_operand(p, tail, WORD_PLAIN);

		if (text_equal(op, "=~"))
			read_operand(p, tail, WORD_REGEX);
		else
			read_operand(p, tail, *op == '-' ? WORD_PLAIN : WORD_PATTERN);
		return;
	}
}

static void read_terms(struct parser *p, struct word ***tail)
{
	if (!scan_descend(p))
		return;
	do {
		do
			scan_lines(p);
		while (scan_keyword(p, "!"));
		if (scan_accept(p, "(")) {
			read_terms(p, tail);
			if (!scan_accept(p, ")"))
				scan_unexpected(p);
		} else {
			read_comparison(p, tail);
		}
		scan_lines(p);
	} while (scan_accept(p, "&&") || scan_accept(p, "||"));
	p->depth--;
}

struct word *parse_test(struct parser *p)
{
	struct word *words = NULL, **tail = &words;

	read_terms(p, &tail);
	if (!scan_keyword(p, "]]"))
		scan_unexpected(p);
	return words;
}
