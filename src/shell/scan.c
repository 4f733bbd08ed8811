/* The parser's cursor. */
#include <string.h>

#include "base/bounds.h"
#include "shell/parser.h"

static size_t skip_continuations(const struct parser *p, size_t pos)
{
	while (pos + 1 < p->end && p->text[pos] == '\\' && p->text[pos + 1] == '\n')
		pos += 2;
	return pos;
}

static int byte_at(const struct parser *p, size_t pos)
{
	return pos < p->end ? (unsigned char)p->text[pos] : END;
}

int scan_peek(struct parser *p)
{
	p->pos = skip_continuations(p, p->pos);
	return byte_at(p, p->pos);
}

int scan_peek_second(struct parser *p)
{
	return scan_peek(p) == END ? END : byte_at(p, skip_continuations(p, p->pos + 1));
}

/* Where text would end, or 0 if it isn't next. */
static size_t match(struct parser *p, const char *text)
{
	if (scan_peek(p) != *text)
		return 0;
	size_t pos = p->pos;

	for (; *text; text++, pos++) {
		pos = skip_continuations(p, pos);
		if (byte_at(p, pos) != *text)
			return 0;
	}
	return pos;
}

bool scan_looking_at(struct parser *p, const char *text)
{
	return match(p, text) != 0;
}

bool scan_accept(struct parser *p, const char *text)
{
	size_t end = match(p, text);

	if (end)
		p->pos = end;
	return end != 0;
}

bool scan_is_separator(int c)
{
	return c == END || c == ' ' || c == '\t' || c == '\n' || c == ';' || c == '&' || c == '|' ||
	       c == '(' || c == ')' || c == '<' || c == '>';
}

bool scan_at_word(struct parser *p)
{
	int c = scan_peek(p);

	return !scan_is_separator(c) || ((c == '<' || c == '>') && scan_peek_second(p) == '(');
}

bool scan_at_keyword(struct parser *p, const char *keyword)
{
	size_t end = match(p, keyword);

	if (!end)
		return false;
	struct parser after = *p;

	after.pos = end;
	return !scan_at_word(&after);
}

bool scan_keyword(struct parser *p, const char *keyword)
{
	if (!scan_at_keyword(p, keyword))
		return false;
	scan_accept(p, keyword);
	scan_blanks(p);
	return true;
}

void scan_blanks(struct parser *p)
{
	int c;

	while ((c = scan_peek(p)) == ' ' || c == '\t')
		p->pos++;
	if (c == '#')
		while (p->pos < p->end && p->text[p->pos] != '\n')
			p->pos++;
}

void scan_lines(struct parser *p)
{
	for (scan_blanks(p); scan_accept(p, "\n"); scan_blanks(p))
		parse_pending_heredocs(p);
}

struct span scan_span(const struct parser *p, size_t start)
{
	return p->whole ? *p->whole : (struct span){start, p->pos > start ? p->pos : start};
}

bool scan_failed(const struct parser *p)
{
	return p->script->error.what != NULL;
}

static void remark(struct parser *p, struct remark *first, size_t start, const char *what)
{
	if (!first->what)
		*first = (struct remark){what, scan_span(p, start)};
}

void scan_fail(struct parser *p, size_t start, const char *what)
{
	remark(p, &p->script->error, start, what);
	p->pos = p->end;
}

void scan_fail_at_end(struct parser *p, size_t start, const char *what)
{
	if (!scan_failed(p) && !p->whole && !p->in_heredoc)
		p->script->is_unfinished = true;
	scan_fail(p, start, what);
}

void scan_unexpected(struct parser *p)
{
	if (scan_peek(p) == END) {
		while (p->pos && strchr(" \t\n", p->text[p->pos - 1]))
			p->pos--;
		size_t start = p->pos;

		while (start && !strchr(" \t\n", p->text[start - 1]))
			start--;
		scan_fail_at_end(p, start, "needs more after it");
		return;
	}
	size_t start = p->pos++;

	if (!scan_is_separator(p->text[start]))
		while (!scan_is_separator(byte_at(p, p->pos)))
			p->pos++;
	scan_fail(p, start, "is out of place");
}

void scan_bashism(struct parser *p, size_t start)
{
	remark(p, &p->script->bashism, start, "is bash syntax, which sh reads differently");
}

void scan_ambiguity(struct parser *p, size_t start)
{
	remark(p, &p->script->ambiguity, start, "is read differently from shell to shell");
}

bool scan_descend(struct parser *p)
{
	/* The line itself is the first list, and no nesting yet. */
	if (p->depth > MAX_NESTING) {
		scan_fail(p, p->pos ? p->pos - 1 : 0, "is nested too deeply");
		return false;
	}
	p->depth++;
	return true;
}
