/* Words: quoting and every kind of expansion. */
#include <ctype.h>
#include <string.h>

#include "shell/escape.h"
#include "shell/parser.h"

struct builder {
	struct parser *p;
	struct word *word;
	struct part *last;
	char *text;  /* of last, while that is text */
	size_t room; /* its capacity */
	size_t start;
};

static void read_double_quotes(struct builder *b);
static bool read_expansion(struct builder *b, bool quoted);

static struct builder word_begin(struct parser *p)
{
	return (struct builder){
		.p = p, .word = arena_alloc(p->arena, sizeof(struct word)), .start = p->pos};
}

static struct word *word_end(struct builder *b)
{
	b->word->span = scan_span(b->p, b->start);
	return b->word;
}

static struct part *add_part(struct builder *b, enum part_kind kind, bool quoted)
{
	struct part *part = arena_alloc(b->p->arena, sizeof(*part));

	part->kind = kind;
	part->quoted = quoted;
	part->text = "";
	*(b->last ? &b->last->next : &b->word->parts) = part;
	b->last = part;
	b->room = 0;
	return part;
}

static void add_text(struct builder *b, const char *text, size_t len, bool quoted)
{
	struct part *part = b->last;

	if (!part || part->kind != PART_TEXT || part->quoted != quoted)
		part = add_part(b, PART_TEXT, quoted);
	if (part->len + len >= b->room) {
		b->room = 2 * (part->len + len) + 22;
		b->text = memcpy(arena_alloc(b->p->arena, b->room), part->text, part->len);
		part->text = b->text;
	}
	memcpy(b->text + part->len, text, len);
	part->len += len;
}

static void take_byte(struct builder *b, bool quoted)
{
	add_text(b, b->p->text + b->p->pos++, 1, quoted);
}

/* A backslash quotes any byte, or only those in special. */
static void read_backslash(struct builder *b, const char *special)
{
	struct parser *p = b->p;

	if (p->pos + 1 < p->end && (!special || strchr(special, p->text[p->pos + 1])))
		p->pos++;
	take_byte(b, true);
}

static void read_single_quotes(struct builder *b)
{
	struct parser *p = b->p;
	size_t start = p->pos++;
	const char *text = p->text + p->pos, *close = memchr(text, '\'', p->end - p->pos);

	if (!close) {
		scan_fail_at_end(p, start, "is never closed");
		return;
	}
	add_text(b, text, (size_t)(close - text), true);
	p->pos = (size_t)(close - p->text) + 1;
}

static void read_ansi_quotes(struct builder *b, size_t start)
{
	struct parser *p = b->p;
	size_t end = ++p->pos;
	struct buf value = {0};

	scan_bashism(p, start);
	while (end < p->end && p->text[end] != '\'')
		end += p->text[end] == '\\' ? 2 : 1;
	if (end >= p->end) {
		scan_fail_at_end(p, start, "is never closed");
		return;
	}
	shell_unescape(&value, p->text + p->pos, end - p->pos);
	/* A NUL ends the value. */
	add_text(b, buf_str(&value), strlen(buf_str(&value)), true);
	buf_free(&value);
	p->pos = end + 1;
}

static void expect_close(struct parser *p, const char *close, size_t start, size_t opener_len)
{
	if (scan_accept(p, close))
		return;
	if (scan_peek(p) != END) {
		scan_unexpected(p);
		return;
	}
	p->pos = start + opener_len;
	scan_fail_at_end(p, start, "is never closed");
}

static void read_double_quotes(struct builder *b)
{
	struct parser *p = b->p;
	size_t start = p->pos++;
	int c;

	if (scan_peek(p) == '"')
		add_text(b, "", 0, true);
	while ((c = scan_peek(p)) != END && c != '"') {
		if (c == '\\')
			read_backslash(b, "$`\"\\");
		else if (!read_expansion(b, true))
			take_byte(b, true);
	}
	expect_close(p, "\"", start, 1);
}

/* Reads one piece of a word outside double quotes. */
static void read_unquoted(struct builder *b)
{
	int c = scan_peek(b->p);

	if (c == '\\')
		read_backslash(b, NULL);
	else if (c == '\'')
		read_single_quotes(b);
	else if (c == '"')
		read_double_quotes(b);
	else if (!read_expansion(b, false))
		take_byte(b, false);
}

/* Reads what follows "$(", "<(" or ">(". */
static void read_substitution(struct builder *b, enum part_kind kind, bool quoted, size_t start)
{
	struct parser *p = b->p, inner = *p;
	struct part *part = add_part(b, kind, quoted);

	inner.pending = NULL;
	inner.in_substitution = true;
	part->body = parse_list(&inner);
	p->pos = inner.pos;
	if (inner.pending)
		scan_ambiguity(p, start);
	expect_close(p, ")", start, 2);
	part->span = scan_span(p, start);
}

static bool read_process_substitution(struct builder *b)
{
	struct parser *p = b->p;
	size_t start = p->pos;
	bool reads = scan_accept(p, "<(");

	if (!reads && !scan_accept(p, ">("))
		return false;
	scan_bashism(p, start);
	read_substitution(b, reads ? PART_READ_FROM : PART_WRITE_TO, true, start);
	return true;
}

static void read_backquotes(struct builder *b, bool quoted)
{
	struct parser *p = b->p, inner = *p;
	struct part *part = add_part(b, PART_COMMAND, quoted);
	struct builder code = word_begin(p);
	size_t start = p->pos++;
	int c;

	add_text(&code, "", 0, true);
	while ((c = scan_peek(p)) != END && c != '`') {
		if (c != '\\') {
			take_byte(&code, true);
			continue;
		}
		/* Only plain double quotes are sure to remove the backslash of \". */
		if (quoted && p->unsure_quoting && p->pos + 1 < p->end &&
		    p->text[p->pos + 1] == '"')
			scan_ambiguity(p, start);
		read_backslash(&code, quoted ? "$`\\\"" : "$`\\");
	}
	expect_close(p, "`", start, 1);
	part->span = scan_span(p, start);
	inner.text = code.last->text;
	inner.pos = 0;
	inner.end = code.last->len;
	inner.whole = &part->span;
	inner.pending = NULL;
	inner.in_substitution = false;
	part->body = parse_to_end(&inner);
}

/* Reads up to the close that no open before it accounts for. */
static struct word *read_expression(struct parser *p, int open, int close)
{
	struct builder b = word_begin(p);
	bool was_unsure = p->unsure_quoting;
	size_t level = 0;
	int c;

	if (!scan_descend(p))
		return b.word;
	p->unsure_quoting = true;
	while ((c = scan_peek(p)) != END && (c != close || level)) {
		if (c == '}' && close == ']')
			break;
		/* In a subscript bash parses <(...) as a process substitution. */
		if (close == ']' && (c == '<' || c == '>') && scan_peek_second(p) == '(')
			scan_ambiguity(p, p->pos++);
		level += c == open;
		level -= c == close;
		if (c == '\'' || c == '\\' || scan_looking_at(p, "$'")) {
			/* These hide a parenthesis, yet don't stop an expansion. */
			size_t start = p->pos;

			read_unquoted(&b);
			scan_ambiguity(p, start);
		} else if (c == '"') {
			read_double_quotes(&b);
		} else if (!read_expansion(&b, true)) {
			take_byte(&b, true);
		}
	}
	p->unsure_quoting = was_unsure;
	p->depth--;
	return word_end(&b);
}

struct word *parse_arithmetic(struct parser *p)
{
	size_t start = p->pos;
	struct script before = *p->script;

	if (!scan_accept(p, "(("))
		return NULL;
	struct word *expression = read_expression(p, '(', ')');

	if (scan_peek(p) == END || scan_looking_at(p, "))")) {
		expect_close(p, "))", start, 2);
		return expression;
	}
	if (!*p->retries) {
		scan_fail(p, start, "is nested too deeply");
		return expression;
	}
	--*p->retries;
	*p->script = before;
	/* bash decides by counting parentheses, and then reads the text a second time. */
	scan_ambiguity(p, start);
	p->pos = start;
	return NULL;
}

static bool is_name_byte(int c)
{
	return c == '_' || (c > 0 && c < 0x80 && isalnum(c));
}

static bool is_special_parameter(int c)
{
	return c > 0 && strchr("@*#?-$!", c);
}

static void read_parameter_name(struct parser *p, struct part *part)
{
	struct builder name = word_begin(p);
	int c = scan_peek(p);

	if (is_special_parameter(c) || (c >= '0' && c <= '9' && !part->braced))
		take_byte(&name, false);
	else
		while (is_name_byte(scan_peek(p)))
			take_byte(&name, false);
	if (name.last) {
		part->text = name.last->text;
		part->len = name.last->len;
	}
}

/* Reads up to the closing brace of ${...}. */
static struct word *read_operand(struct parser *p, bool quoted)
{
	struct builder b = word_begin(p);
	bool was_unsure = p->unsure_quoting;
	int c;

	p->unsure_quoting = true;
	while ((c = scan_peek(p)) != END && c != '}') {
		size_t start = p->pos;

		if (quoted && c == '\'') {
			/* Whether these quote depends on the operator and the shell. */
			read_single_quotes(&b);
			for (size_t i = start; i < p->pos; i++)
				if (strchr("$`\"}\\", p->text[i]))
					scan_ambiguity(p, start);
		} else if (quoted && (scan_looking_at(p, "$'") || scan_looking_at(p, "$\""))) {
			read_unquoted(&b);
			if (b.last &&
			    (b.last->kind != PART_TEXT || strpbrk(b.last->text, "$`\"'}\\")))
				scan_ambiguity(p, start);
		} else if (!read_process_substitution(&b) && !read_expansion(&b, quoted)) {
			read_unquoted(&b);
		}
	}
	p->unsure_quoting = was_unsure;
	return word_end(&b);
}

static void forget_name(struct part *part)
{
	part->text = "";
	part->len = 0;
}

static void read_braced_parameter(struct parser *p, struct part *part, size_t start)
{
	static const char operators[][3] = {":-", ":=", ":?", ":+", "##", "%%", "-", "=", "?", "+",
	                                    "#",  "%",  ":",  "/",  "^",  ",",  "@", "*", "~"};
	enum {
		POSIX_OPERATORS = 12
	};
	int c = scan_peek(p);
	size_t op = 0;

	if (!scan_descend(p))
		return;
	part->braced = true;
	if ((c == '#' || c == '!') && scan_peek_second(p) != '}')
		part->prefix = p->text[p->pos++];
	read_parameter_name(p, part);
	if (scan_accept(p, "[")) {
		part->subscript = read_expression(p, '[', ']');
		if (!scan_accept(p, "]"))
			forget_name(part);
	}
	if (scan_peek(p) != '}') {
		while (op < ARRAY_LEN(operators) && !scan_accept(p, operators[op]))
			op++;
		if (op < ARRAY_LEN(operators))
			memcpy(part->op, operators[op], sizeof(part->op));
		else
			forget_name(part);
		part->operand = read_operand(p, part->quoted);
	}
	expect_close(p, "}", start, 2);
	if (op >= POSIX_OPERATORS || part->subscript || part->prefix == '!')
		scan_bashism(p, start);
	p->depth--;
}

static void read_dollar(struct builder *b, bool quoted)
{
	struct parser *p = b->p;
	size_t start = p->pos++;
	int c = scan_peek(p);

	struct word *expression = parse_arithmetic(p);

	if (expression) {
		add_part(b, PART_ARITHMETIC, quoted)->operand = expression;
	} else if (scan_accept(p, "(")) {
		read_substitution(b, PART_COMMAND, quoted, start);

	} else if (scan_accept(p, "[")) {
		add_part(b, PART_ARITHMETIC, quoted)->operand = read_expression(p, '[', ']');
		expect_close(p, "]", start, 2);
		scan_bashism(p, start);
	} else if (scan_accept(p, "{")) {
		read_braced_parameter(p, add_part(b, PART_PARAMETER, quoted), start);
	} else if (is_name_byte(c) || is_special_parameter(c)) {
		read_parameter_name(p, add_part(b, PART_PARAMETER, quoted));
	} else if (c == '\'' && !quoted) {
		read_ansi_quotes(b, start);
	} else if (c == '"' && !quoted) {
		read_double_quotes(b);
		scan_bashism(p, start);
	} else {
		add_text(b, "$", 1, quoted);
	}
	if (b->last && b->last->kind != PART_TEXT)
		b->last->span = scan_span(p, start);
}

static bool read_expansion(struct builder *b, bool quoted)
{
	int c = scan_peek(b->p);

	if (c == '$')
		read_dollar(b, quoted);
	else if (c == '`')
		read_backquotes(b, quoted);
	return c == '$' || c == '`';
}

static void read_array(struct builder *b)
{
	struct parser *p = b->p;
	size_t start = p->pos++;
	struct part *part = add_part(b, PART_ARRAY, false);
	struct word **tail = &part->operand;

	for (scan_lines(p); scan_at_word(p); scan_lines(p)) {
		*tail = parse_word(p, WORD_PLAIN);
		tail = &(*tail)->next;
	}
	expect_close(p, ")", start, 1);
	part->span = scan_span(p, start);
	scan_bashism(p, start);
	/* With more after it this is a string, and what looked like a comment is not one. */
	if (scan_at_word(p))
		scan_ambiguity(p, start);
	/* Inside $(...), bash 5.2 overlooks a backslash here. */
	if (p->in_substitution && memchr(p->text + start, '\\', p->pos - start))
		scan_ambiguity(p, start);
}

/* Reads (...) inside a pattern, where separators are ordinary. */
static void read_group(struct builder *b)
{
	struct parser *p = b->p;
	size_t start = p->pos, level = 0;

	do {
		int c = scan_peek(p);

		if (c == END) {
			expect_close(p, ")", start, 1);
			return;
		}
		level += c == '(';
		level -= c == ')';
		if (!read_process_substitution(b))
			read_unquoted(b);
	} while (level);
}

static bool opens_group(const struct builder *b, enum word_mode mode)
{
	const struct part *last = b->last;

	return mode == WORD_REGEX || (mode == WORD_PATTERN && last && last->kind == PART_TEXT &&
	                              !last->quoted && strchr("?*+@!", last->text[last->len - 1]));
}

static bool opens_array(const struct builder *b, enum word_mode mode)
{
	const char *text = word_bare(b->word);

	return mode == WORD_ASSIGNMENT && text && shell_assignment_length(text) == b->last->len;
}

struct word *parse_word(struct parser *p, enum word_mode mode)
{
	struct builder b = word_begin(p);

	for (;;) {
		int c = scan_peek(p);

		if (!scan_is_separator(c) || (c == '|' && mode == WORD_REGEX))
			read_unquoted(&b);
		else if (c == '(' && opens_group(&b, mode))
			read_group(&b);
		else if (c == '(' && opens_array(&b, mode))
			read_array(&b);
		else if (!read_process_substitution(&b))
			break;
	}
	if (!b.last)
		scan_unexpected(p);
	return word_end(&b);
}

struct word *parse_heredoc_text(struct parser *p, bool expands)
{
	struct builder b = word_begin(p);
	int c;

	add_text(&b, p->text + p->pos, expands ? 0 : p->end - p->pos, true);
	p->unsure_quoting = true;
	while (expands && (c = scan_peek(p)) != END) {
		if (c == '\\')
			read_backslash(&b, "$`\\");
		else if (!read_expansion(&b, true))
			take_byte(&b, true);
	}
	p->pos = p->end;
	return word_end(&b);
}
