/* Redirects and here-documents. */
#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "shell/parser.h"

static const struct {
	char text[4];
	enum redirect_kind kind;
	int fd;
	bool bash_only;
} operators[] = {
	{"<<<", REDIRECT_TEXT, 0, true},  {"<<-", REDIRECT_TEXT, 0, false},
	{"<<", REDIRECT_TEXT, 0, false},  {"<&", REDIRECT_COPY, 0, false},
	{"<>", REDIRECT_WRITE, 0, false}, {"<", REDIRECT_READ, 0, false},
	{">>", REDIRECT_WRITE, 1, false}, {">&", REDIRECT_COPY, 1, false},
	{">|", REDIRECT_WRITE, 1, false}, {">", REDIRECT_WRITE, 1, false},
	{"&>>", REDIRECT_WRITE, 1, true}, {"&>", REDIRECT_WRITE, 1, true},
};

static bool at_operator(struct parser *p)
{
	int c = scan_peek(p);

	return (c == '<' || c == '>') && !scan_at_word(p);
}

/* Reads the 2 of 2>file or the {name} of {name}>file, if that is what comes next. */
static bool read_descriptor(struct parser *p, struct redirect *redirect)
{
	enum {
		MAX_DIGITS = 9
	};
	size_t start = p->pos, digits = 0;
	struct buf name = {0};
	bool found;
	int c;

	if (scan_accept(p, "{")) {
		for (; (c = scan_peek(p)) != END && (isalnum(c) || c == '_'); p->pos++)
			buf_addc(&name, (char)c);
		found = shell_name_length(buf_str(&name)) && scan_accept(p, "}") && at_operator(p);
		redirect->fd = FD_NAMED;
		redirect->variable = found ? arena_copy(p->arena, name.data, name.len) : NULL;
		buf_free(&name);
	} else {
		for (; (c = scan_peek(p)) >= '0' && c <= '9'; p->pos++)
			if (digits++ < MAX_DIGITS)
				redirect->fd = redirect->fd * 10 + (c - '0');
		found = digits && at_operator(p);
	}
	if (found && digits > MAX_DIGITS)
		scan_ambiguity(p, start);
	if (found && digits != 1)
		scan_bashism(p, start);
	if (!found)
		p->pos = start;
	return found;
}

static void await_heredoc(struct parser *p, struct redirect *redirect, bool strip_tabs)
{
	struct heredoc *heredoc = arena_alloc(p->arena, sizeof(*heredoc));

	heredoc->redirect = redirect;
	heredoc->strip_tabs = strip_tabs;
	*(p->pending ? &p->last_pending->next : &p->pending) = heredoc;
	p->last_pending = heredoc;
}

struct redirect *parse_redirect(struct parser *p)
{
	struct redirect found = {0};
	size_t start = p->pos, op = 0;
	bool numbered = read_descriptor(p, &found);

	if (!numbered && !at_operator(p) && !scan_looking_at(p, "&>"))
		return NULL;
	while (op < ARRAY_LEN(operators) - 1 && !scan_looking_at(p, operators[op].text))
		op++;
	scan_accept(p, operators[op].text);
	if (operators[op].bash_only)
		scan_bashism(p, start);

	struct redirect *redirect = arena_alloc(p->arena, sizeof(*redirect));

	*redirect = found;
	redirect->kind = operators[op].kind;
	if (!numbered)
		redirect->fd = operators[op].fd;
	scan_blanks(p);
	if (redirect->kind == REDIRECT_COPY && scan_peek(p) == '-') {
		/* bash ends the word at this dash, and sh doesn't. */
		size_t dash = p->pos++;

		if (scan_at_word(p))
			scan_ambiguity(p, start);
		p->pos = dash;
	} else if (redirect->kind != REDIRECT_COPY && read_descriptor(p, &(struct redirect){0})) {
		scan_unexpected(p);
	}
	/* No further line could give the file's name. */
	if (scan_peek(p) == END)
		scan_fail(p, start, "needs more after it");
	redirect->target = parse_word(p, WORD_PLAIN);
	redirect->span = scan_span(p, start);
	if (redirect->kind == REDIRECT_TEXT && !operators[op].bash_only)
		await_heredoc(p, redirect, operators[op].text[2] == '-');
	return redirect;
}

/* Reads one line of a here-document as it is compared with the delimiter. */
static void read_line(struct parser *p, struct buf *line, bool joins)
{
	buf_truncate(line, 0);
	while (p->pos < p->end) {
		char c = p->text[p->pos++];

		if (c == '\n')
			return;
		if (c == '\\' && joins && p->pos < p->end) {
			if (p->text[p->pos++] == '\n') {
				scan_bashism(p, p->pos - 2);
				continue;
			}
			buf_addc(line, c);
			c = p->text[p->pos - 1];
		}
		buf_addc(line, c);
	}
}

static void read_heredoc(struct parser *p, const struct heredoc *heredoc)
{
	struct buf delimiter = {0}, line = {0};
	struct parser body = *p;
	bool expands = true, has_end = false;

	for (const struct part *part = heredoc->redirect->target->parts; part; part = part->next) {
		if (part->kind != PART_TEXT || strpbrk(part->text, "\n\t\1\177"))
			scan_ambiguity(p, p->pos ? p->pos - 1 : 0);
		expands &= !part->quoted;
		buf_add(&delimiter, part->text, part->len);
	}
	while ((body.end = p->pos) < p->end) {
		read_line(p, &line, expands);
		const char *text = buf_str(&line);

		if (heredoc->strip_tabs)
			text += strspn(text, "\t");
		if (strncmp(text, buf_str(&delimiter), delimiter.len) != 0)
			continue;
		has_end = !text[delimiter.len];
		if (has_end)
			break;
		/* Inside $(...), bash takes "EOF)" for the end of both. */
		if (p->in_substitution && strchr(text, ')'))
			scan_ambiguity(p, body.end);
	}
	if (!has_end && !scan_failed(p) && !p->whole && !p->in_heredoc)
		p->script->is_unfinished = true;
	body.pending = NULL;
	body.in_heredoc = true;
	heredoc->redirect->target = parse_heredoc_text(&body, expands);
	buf_free(&delimiter);
	buf_free(&line);
}

void parse_pending_heredocs(struct parser *p)
{
	for (; p->pending; p->pending = p->pending->next)
		read_heredoc(p, p->pending);
}
