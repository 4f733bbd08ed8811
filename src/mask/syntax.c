/* Walks the text for the places where a secret can start. */
#include <pthread.h>

#include "mask/scan.h"

enum role {
	PLAIN,
	MAY_START_TOKEN,
	TRIGGER,
};

static bool token_pairs[SECRET_BUCKETS];
static unsigned char roles[256];

static void fill_tables(void)
{
	static const char bytes[] = ":=>,(|\"'~*%{}\n \t\xe2";

	token_starts(token_pairs);
	for (int c = 0; c < 256; c++)
		for (int second = 0; second < 32; second++)
			if ((is_letter(c) || c == '$' || c == '1') &&
			    token_pairs[pair_index(c, second)])
				roles[c] = MAY_START_TOKEN;
	for (size_t i = 0; i < sizeof(bytes); i++) /* with the NUL */
		roles[(unsigned char)bytes[i]] = TRIGGER;
}

/* Also after \n in JSON, and after %3D in a URL. */
static bool starts_word(const struct scan *scan)
{
	int before = behind(scan, 1), earlier = behind(scan, 2);

	return !is_alnum(before) || earlier == '\\' ||
	       (is_digit(earlier) && behind(scan, 3) == '%');
}

static bool find_at_word_end(struct scan *scan, struct found *found)
{
	if (!is_alnum(behind(scan, 1)))
		return false;

	struct slice word = name_behind(scan, 1);

	if (!slice_has(word, is_letter))
		return false;
	if (word.len <= 4 && !scan->context->in_edit && is_one_of(word.text[0], "spg"))
		scan->context->after_editor |= is_among(word, "sed gsed perl");
	mark_arguments(scan, word);
	mark_redis_statement(scan, word);
	if (is_quote(peek(scan, 0)))
		return find_after_quote(scan, word, found);
	if (word.len == strlen("values") && slice_is(word, "values"))
		mark_inserted(scan);
	return find_after_word(scan, word, found);
}

static bool find_at_colon(struct scan *scan, struct found *found)
{
	/* A time of day. */
	if (is_digit(behind(scan, 1)) && is_digit(behind(scan, 2)) &&
	    is_one_of(behind(scan, 3), ": ") && is_digit(behind(scan, 4)))
		return false;
	if (behind(scan, 1) == 'd')
		mark_arguments(scan, name_behind(scan, 1));
	return find_url_password(scan, found) || find_pgpass(scan, found) ||
	       find_assignment(scan, found) || find_dsn_password(scan, found) ||
	       find_relay_password(scan, found) || find_login(scan, found);
}

static void note_closing_brace(struct context *context)
{
	if (context->section_braces)
		context->section_braces--;
	if (context->section_in_braces && !context->section_braces)
		context->section = SECTION_NONE;
	context->pair = NOT_SECRET;
	context->pair_lines = 0;
	context->in_cookies = false;
}

static bool find_here(struct scan *scan, struct found *found)
{
	int c = scan->text[scan->at];

	if (scan->context->after_editor && is_one_of(c, "s/")) {
		size_t len = mark_edit_here(scan);

		/* An empty secret, which moves the position past the edit. */
		*found = (struct found){.from = len, .to = len};
		if (len || c == '/' || !starts_word(scan))
			return len > 0;
	}
	switch (c) {
	case ':':
		return find_at_colon(scan, found);
	case '=':
		return find_assignment(scan, found) || find_set_password(scan, found);
	case '%':
		return find_escaped_assignment(scan, found);
	case '*':
		return find_mysql_hash(scan, found);
	case '{':
		scan->context->section_braces++;
		if (looking_at(scan, 0, "{PLAIN}"))
			return find_value(scan, strlen("{PLAIN}"), ":", found);
		return peek(scan, 1) == 'S' && find_token(scan, found);
	case '>':
		return find_element(scan, found);
	case '"':
	case '\'':
		scan->context->in_cookies &= !is_alnum(behind(scan, 1)) || peek(scan, 1) == ';';
		return find_at_word_end(scan, found);
	case ' ':
	case '\t':
	case '\0':
		return find_at_word_end(scan, found);
	case ',':
		return find_argument(scan, found);
	case '(':
		if (slice_is(name_behind(scan, 1), "values"))
			mark_inserted(scan);
		return find_call(scan, found);
	case '|':
	case 0xe2: /* the first byte of BOX_BAR */
		return find_cell(scan, found);
	case '~':
		return find_entra_secret(scan, found);
	case '}':
		note_closing_brace(scan->context);
		return false;
	case '\n':
		note_line_end(scan);
		return false;
	default:
		return token_pairs[pair_index(c, peek(scan, 1))] && find_token(scan, found);
	}
}

/* What introduces a value is never masked here, so a prompt need not wait for its answer. */
static size_t settled_while_starved(const struct scan *scan)
{
	size_t end = scan->at;

	if (!is_one_of(scan->text[end], ":=> \t"))
		return end;
	for (end++; end < scan->len && is_blank(scan->text[end]);)
		end++;
	return end;
}

static void skip_plain_text(struct scan *scan)
{
	const unsigned char *text = scan->text;
	size_t at = scan->at, len = scan->len;
	bool after_editor = scan->context->after_editor;

	for (; at < len; at++) {
		enum role role = roles[text[at]];

		if (after_editor && is_one_of(text[at], "s/"))
			break;
		if (role == TRIGGER && !(text[at] == ' ' && at && text[at - 1] == ' '))
			break;
		if (role != MAY_START_TOKEN ||
		    (at + 1 < len && !token_pairs[pair_index(text[at], text[at + 1])]))
			continue;
		scan->at = at;
		if (starts_word(scan))
			break;
	}
	scan->at = at;
}

size_t scan_syntax(struct scan *scan, struct found *open)
{
	static pthread_once_t filled = PTHREAD_ONCE_INIT;
	struct found found;

	pthread_once(&filled, fill_tables);
	for (;;) {
		bool following = open->goes_on, at_line = scan->context->line_begins, secret = true;

		if (!following && !at_line)
			skip_plain_text(scan);
		if (scan->at == scan->len)
			return scan->at;

		struct context before = *scan->context;

		if (following)
			found = measure(scan, 0, open->ending);
		else
			secret = at_line ? find_in_line(scan, &found) : find_here(scan, &found);
		if (scan->starved) {
			*scan->context = before;
			return following || at_line ? scan->at : settled_while_starved(scan);
		}
		if (secret) {
			mark(scan, found.from, found.to);
			*open = found;
			scan->at += found.to;
		} else if (!at_line) {
			scan->at++;
		}
	}
}
