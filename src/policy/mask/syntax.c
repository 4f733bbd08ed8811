/* Walks the text for the places where a secret can start, and finds where a value ends. */
#include <pthread.h>
#include <strings.h>

#include "policy/mask/scan.h"

enum {
	/* A value is judged by this much of it; the rest is masked as it comes. */
	JUDGED_BYTES = 512,
};

static bool starts_substitution(struct scan *scan, size_t at)
{
	return scan->command && (peek(scan, at) == '`' || looking_at(scan, at, "$("));
}

/* Whether name= starts at at, as the next of a list of fields. */
static bool starts_field(struct scan *scan, size_t at)
{
	size_t end = at;

	while (end - at < 24 && (is_letter(peek(scan, end)) || peek(scan, end) == '_'))
		end++;
	return end > at + 1 && peek(scan, end) == '=';
}

static bool ends_word(struct scan *scan, size_t at, const char *also)
{
	static const char closers[] = "\"',;&)]}`";
	int c = peek(scan, at);

	if (c <= ' ' || is_one_of(c, also) || starts_substitution(scan, at) ||
	    (scan->command && is_one_of(c, ";&|<>()")))
		return true;
	if (c == '\\')
		return is_one_of(peek(scan, at + 1), "\"n");
	if (c == '<')
		return peek(scan, at + 1) == '/';
	/* A password may hold punctuation, so it closes only where nothing else carries on. */
	return is_one_of(c, closers) &&
	       (peek(scan, at + 1) <= ' ' || is_one_of(peek(scan, at + 1), closers) ||
	        starts_field(scan, at + 1));
}

/* How many bytes at at belong to the secret for sure; 0 at its end. */
static size_t step(struct scan *scan, size_t at, struct ending ending)
{
	int c = peek(scan, at);

	if (is_line_end(c))
		return 0;
	switch (ending.kind) {
	case ENDS_WITH_TOKEN:
		/* A full stop after a token ends the sentence. */
		return is_alnum(c) ||
		       (is_one_of(c, ending.also) && (c != '.' || peek(scan, at + 1) > ' '));
	case ENDS_WITH_WORD:
		return !ends_word(scan, at, ending.also);
	case ENDS_WITH_LINE:
		return !looking_at(scan, at, " #");
	default:
		if (looking_at(scan, at, ending.also) ||
		    (*ending.also != '\'' && starts_substitution(scan, at)))
			return 0;
		return c == '\\' && *ending.also == '"' && !is_line_end(peek(scan, at + 1)) ? 2 : 1;
	}
}

struct found measure(struct scan *scan, size_t from, struct ending ending)
{
	struct found found = {.from = from, .to = from, .goes_on = true, .ending = ending};

	while (found.goes_on && found.to - from < JUDGED_BYTES) {
		size_t len = step(scan, found.to, ending);

		found.to += len;
		found.goes_on = len > 0;
	}
	return found;
}

static bool is_variable(const unsigned char *text, size_t len)
{
	bool upper = false, lower = false, digit = false;

	if (len < 2 || text[0] != '$')
		return false;
	if (text[1] == '{' || text[1] == '(')
		return true;
	for (size_t i = 1; i < len; i++) {
		if (!is_alnum(text[i]) && text[i] != '_')
			return false;
		upper |= is_upper(text[i]);
		lower |= is_letter(text[i]) && !is_upper(text[i]);
		digit |= is_digit(text[i]);
	}
	return len == 2 || !lower || (!upper && !digit);
}

/* A switch, a variable, or what stands where a secret has been left out. */
static bool is_placeholder(const unsigned char *text, size_t len)
{
	static const char *const words[] = {
		"yes",      "no",        "true",     "false",     "on",         "off",
		"null",     "nil",       "none",     "undefined", "unset",      "required",
		"optional", "enabled",   "disabled", "redacted",  "[redacted]", "[filtered]",
		"[masked",  MASK_MARKER, "%s",       "?",         "0",          "1",
	};
	size_t fill = 0;

	while (fill < len && is_one_of(text[fill], "*.-!{}[]|>"))
		fill++;
	if (fill == len || is_variable(text, len) ||
	    (len > 1 && text[0] == '{' && text[1] == '{') ||
	    (text[0] == '<' && text[len - 1] == '>'))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (strlen(words[i]) == len && strncasecmp((const char *)text, words[i], len) == 0)
			return true;
	return false;
}

bool find_value(struct scan *scan, size_t from, const char *also, struct found *found)
{
	static const char *const quotes[] = {"\"", "'", "\\\""};
	const char *quote = NULL;

	for (size_t i = 0; i < ARRAY_LEN(quotes); i++)
		if (looking_at(scan, from, quotes[i]))
			quote = quotes[i];
	if (quote) {
		from += strlen(quote);
		/* This quote closes a text, as in: grep "db password=" file */
		if (peek(scan, from) <= ' ' ||
		    (is_one_of(peek(scan, from), ",;)|") && peek(scan, from + 1) <= ' '))
			return false;
		*found = measure(scan, from, (struct ending){ENDS_WITH_QUOTE, quote});
	}
	if (!quote || (scan->command && !found->goes_on && is_line_end(peek(scan, found->to))))
		*found = measure(scan, from, (struct ending){ENDS_WITH_WORD, also});
	return !is_placeholder(scan->text + scan->at + from, found->to - from);
}

static bool token_pairs[SECRET_BUCKETS], token_firsts[32];

static void index_tokens(void)
{
	token_starts(token_pairs);
	for (size_t i = 0; i < SECRET_BUCKETS; i++)
		token_firsts[i / 32] |= token_pairs[i];
}

/* Also after \n in JSON, after %3D in a URL, and after a colour code. */
static bool starts_word(const struct scan *scan)
{
	int before = behind(scan, 1), earlier = behind(scan, 2);

	return !is_alnum(before) || earlier == '\\' ||
	       (is_digit(earlier) && behind(scan, 3) == '%') ||
	       ((before == 'm' || before == 'K') &&
	        (earlier == '[' || (is_digit(earlier) && (is_one_of(behind(scan, 3), "[;") ||
	                                                  is_one_of(behind(scan, 4), "[;")))));
}

static bool find_here(struct scan *scan, struct found *found)
{
	int c = scan->text[scan->at];

	if (is_letter(c) || c == '$')
		return token_firsts[c & 31] && starts_word(scan) &&
		       token_pairs[pair_index(c, peek(scan, 1))] && find_token(scan, found);
	switch (c) {
	case ':':
		return find_url_password(scan, found) || find_assignment(scan, found);
	case '=':
	case '>':
		return find_assignment(scan, found);
	case ' ':
	case '\t':
		return is_letter(behind(scan, 1)) && find_after_word(scan, found);
	case ',':
		return find_argument(scan, found);
	case '-':
		return is_blank(behind(scan, 1)) && find_option(scan, found);
	default:
		return false;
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

size_t scan_syntax(struct scan *scan, struct found *open)
{
	static pthread_once_t indexed = PTHREAD_ONCE_INIT;
	struct found found;

	pthread_once(&indexed, index_tokens);
	while (scan->at < scan->len) {
		bool following = open->goes_on;

		if (following)
			found = measure(scan, 0, open->ending);

		bool secret = following || find_here(scan, &found);

		if (scan->starved)
			return following ? scan->at : settled_while_starved(scan);
		if (secret) {
			mark(scan, found.from, found.to);
			*open = found;
		}
		scan->at += secret ? found.to : 1;
	}
	return scan->at;
}
