/* Walks the text for the places where a secret can start. */
#include <pthread.h>

#include "policy/mask/scan.h"

static bool token_pairs[SECRET_BUCKETS], token_firsts[32];
static bool triggers[256];

static void fill_tables(void)
{
	static const char bytes[] = ":=>,(|\"'~.}\n \t";

	token_starts(token_pairs);
	for (size_t i = 0; i < SECRET_BUCKETS; i++)
		token_firsts[i / 32] |= token_pairs[i];
	for (size_t i = 0; i < sizeof(bytes); i++) /* with the NUL */
		triggers[(unsigned char)bytes[i]] = true;
}

/* Also after \n in JSON, and after %3D in a URL. */
static bool starts_word(const struct scan *scan)
{
	int before = behind(scan, 1), earlier = behind(scan, 2);

	return !is_alnum(before) || earlier == '\\' ||
	       (is_digit(earlier) && behind(scan, 3) == '%');
}

static bool may_start_token(const struct scan *scan, int c)
{
	return (is_letter(c) || c == '$' || c == '{' || c == '1') && starts_word(scan) &&
	       token_firsts[c & 31];
}

static bool find_at_word_end(struct scan *scan, struct found *found)
{
	if (!is_alnum(behind(scan, 1)))
		return false;

	struct slice word = name_behind(scan, 1);

	if (!word.len)
		return false;
	mark_arguments(scan, word);
	return !is_quote(peek(scan, 0)) && find_after_word(scan, word, found);
}

static bool find_at_colon(struct scan *scan, struct found *found)
{
	if (behind(scan, 1) == 'd')
		mark_arguments(scan, name_behind(scan, 1));
	return find_url_password(scan, found) || find_pgpass(scan, found) ||
	       find_assignment(scan, found) || find_dsn_password(scan, found);
}

static void note_closing_brace(struct context *context)
{
	if (context->section_in_braces)
		context->section = SECTION_NONE;
	context->pair = NOT_SECRET;
	context->pair_lines = 0;
	context->in_cookies = false;
}

static bool find_here(struct scan *scan, struct found *found)
{
	int c = scan->text[scan->at];

	switch (c) {
	case ':':
		return find_at_colon(scan, found);
	case '=':
		return find_assignment(scan, found);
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
		return find_call(scan, found);
	case '|':
		return find_cell(scan, found);
	case '~':
	case '.':
		return is_one_of(behind(scan, 1), "Q1") && find_token_rest(scan, found);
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
	while (scan->at < scan->len && !triggers[scan->text[scan->at]] &&
	       !may_start_token(scan, scan->text[scan->at]))
		scan->at++;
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
