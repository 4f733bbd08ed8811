/* Looking around the position, and finding where a value ends. */
#include "mask/scan.h"

enum {
	MAX_NAME = 96,
	MAX_GAP = 96,
	MAX_CLOSERS = 8,
	/* A value is judged by this much of it; the rest is masked as it comes. */
	JUDGED_BYTES = 512,
};

size_t skip_ahead(struct scan *scan, size_t at, const char *set)
{
	size_t limit = at + MAX_GAP;

	while (at < limit && is_one_of(peek(scan, at), set))
		at++;
	return at;
}

size_t skip_back(const struct scan *scan, size_t back, const char *set)
{
	while (back < LOOK_BEHIND - MAX_NAME && is_one_of(behind(scan, back), set))
		back++;
	return back;
}

struct slice slice_ahead(const struct scan *scan, size_t from, size_t to)
{
	size_t left = scan->len - scan->at;
	struct slice slice = {(const char *)scan->text + scan->at, to < left ? to : left};

	return slice_from(slice, from);
}

struct slice name_ahead(struct scan *scan, size_t at)
{
	size_t end = at;

	while (end - at < MAX_NAME && is_name_char(peek(scan, end)))
		end++;
	return slice_ahead(scan, at, end);
}

/* All that is in sight, up to and including the byte that is back bytes behind. */
static struct slice text_behind(const struct scan *scan, size_t back)
{
	size_t sight = scan->at < LOOK_BEHIND ? scan->at : LOOK_BEHIND;

	return (struct slice){(const char *)scan->text + scan->at - sight,
	                      back <= sight ? sight - back + 1 : 0};
}

struct slice name_behind(const struct scan *scan, size_t back)
{
	struct slice text = text_behind(scan, back);
	size_t from = text.len;

	while (from && text.len - from < MAX_NAME && is_name_char(text.text[from - 1]))
		from--;
	/* The n of a \n in JSON is no part of it. */
	if (from && from < text.len && text.text[from - 1] == '\\' && text.text[from] == 'n')
		from++;
	return (struct slice){text.text + from, text.len - from};
}

struct slice line_behind(const struct scan *scan, size_t back)
{
	struct slice text = text_behind(scan, back);
	size_t from = text.len;

	while (from && !is_line_end(text.text[from - 1]))
		from--;
	return slice_from(text, from);
}

size_t line_end_ahead(struct scan *scan, size_t at, size_t most)
{
	while (at < most && !is_line_end(peek(scan, at)))
		at++;
	return at;
}

bool is_generated_ahead(struct scan *scan, size_t at)
{
	size_t end = at;

	while (end - at < MAX_GAP && peek(scan, end) > ' ' && !is_quote(peek(scan, end)))
		end++;
	return is_generated(slice_ahead(scan, at, end));
}

static bool starts_substitution(struct scan *scan, size_t at)
{
	return scan->command && (peek(scan, at) == '`' || looking_at(scan, at, "$("));
}

/* Whether name= starts at at, as the next of a list of fields. The name may be two words. */
static bool starts_field(struct scan *scan, size_t at, bool two_words)
{
	size_t end = at;

	while (end - at < 32 && (is_letter(peek(scan, end)) || peek(scan, end) == '_' ||
	                         (two_words && end > at && peek(scan, end) == ' ')))
		end++;
	return end > at + 1 && peek(scan, end) == '=';
}

static bool ends_word(struct scan *scan, size_t at, const char *also)
{
	static const char closers[] = "\"',;&)]}`";
	int c = peek(scan, at);

	if (is_alnum(c))
		return false;
	if (c <= ' ' || is_one_of(c, also) || starts_substitution(scan, at) ||
	    (scan->command && is_one_of(c, ";&|<>()")))
		return true;
	if (c == '\\')
		return is_one_of(peek(scan, at + 1), "\"n");
	if (c == '<')
		return peek(scan, at + 1) == '/' &&
		       peek(scan, at + 2 + name_ahead(scan, at + 2).len) == '>';
	/* A password may hold punctuation, so it closes only where nothing else carries on. */
	for (size_t end = at; end - at < MAX_CLOSERS && is_one_of(peek(scan, end), closers);
	     end++) {
		int closer = peek(scan, end), next = peek(scan, end + 1);

		if (next <= ' ' || starts_field(scan, end + 1, closer == ';'))
			return true;
		if (is_quote(closer) ? is_one_of(next, closers) || is_one_of(next, "/>")
		                     : is_quote(next))
			return true;
	}
	return false;
}

static bool ends_phrase(struct scan *scan, size_t at, const char *also)
{
	int c = peek(scan, at);

	if (is_one_of(c, also) || starts_substitution(scan, at))
		return true;
	if (c == '\\')
		return is_one_of(peek(scan, at + 1), also);
	if (c == ';' || c == '&')
		return starts_field(scan, at + 1, c == ';');
	if (!is_blank(c))
		return false;

	size_t next = skip_ahead(scan, at, " \t");
	struct slice name = name_ahead(scan, next);

	return is_line_end(peek(scan, next)) || is_one_of(peek(scan, next), "#\\") ||
	       (name.len && peek(scan, next + name.len) == '=');
}

/* How many bytes at at belong to the secret for sure; 0 at its end. */
static size_t step(struct scan *scan, size_t at, struct ending ending)
{
	int c = peek(scan, at);

	if (is_line_end(c))
		return 0;
	/* cat -v's NUL. */
	if (c == '^' && peek(scan, at + 1) == '@' && is_upper(peek(scan, at + 2)) &&
	    starts_field(scan, at + 2, false))
		return 0;
	switch (ending.kind) {
	case ENDS_WITH_TOKEN:
		/* A full stop after a token ends the sentence. */
		return is_alnum(c) ||
		       (is_one_of(c, ending.also) && (c != '.' || peek(scan, at + 1) > ' '));
	case ENDS_WITH_WORD:
		/* A shell takes an escaped blank as part of the word. */
		if (c == '\\' && peek(scan, at + 1) == ' ')
			return 2;
		return !ends_word(scan, at, ending.also);
	case ENDS_WITH_PHRASE:
		return !ends_phrase(scan, at, ending.also);
	case ENDS_WITH_BLANK:
		return !is_blank(c);
	case ENDS_WITH_LINE:
		return !looking_at(scan, at, " #");
	default:
		if (*ending.also == '\'' && looking_at(scan, at, "'\\''"))
			return 4; /* the shell's way to have a quote between quotes */
		/* SQL and YAML double a quote to escape it. */
		if (!scan->command && !strcmp(ending.also, "'") && looking_at(scan, at, "''") && at)
			return is_alnum(peek(scan, at + 2)) ? 2 : 0;
		if (looking_at(scan, at, ending.also) ||
		    (*ending.also != '\'' && starts_substitution(scan, at)))
			return 0;
		if (c != '\\' || is_line_end(peek(scan, at + 1)))
			return 1;
		if (*ending.also == '\'')
			return !scan->command && is_alnum(peek(scan, at + 2)) ? 2 : 1;
		return *ending.also == '"' ? 2 : 1;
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

/* Such as <your token>, (not set) or {{ vault }}: a bare value that is in brackets as a whole. */
static bool is_bracketed_phrase(struct scan *scan, size_t from)
{
	int opener = peek(scan, from), closer = opener == '(' ? ')' : opener + 2;
	size_t at = from + 1;

	if (!is_one_of(opener, "(<[{"))
		return false;
	while (at - from < MAX_GAP &&
	       (is_letter(peek(scan, at)) || is_one_of(peek(scan, at), " _-.")))
		at++;
	return peek(scan, at) == closer && !is_alnum(peek(scan, at + 1));
}

bool find_value(struct scan *scan, size_t from, const char *also, struct found *found)
{
	static const char *const quotes[] = {"\"", "'", "\\\"", "\\\\\\\"", "&quot;"};
	const char *quote = NULL;

	/* As in b"x" and N'x'. */
	if (is_one_of(peek(scan, from), "brufNE$@") && is_quote(peek(scan, from + 1)) &&
	    is_alnum(peek(scan, from + 2)))
		from++;
	for (size_t i = 0; i < ARRAY_LEN(quotes); i++)
		if (looking_at(scan, from, quotes[i]))
			quote = quotes[i];
	if ((looking_at(scan, from, "\"\"\"") || looking_at(scan, from, "'''")) &&
	    is_alnum(peek(scan, from + 3))) {
		*found =
			measure(scan, from + 3,
		                (struct ending){ENDS_WITH_QUOTE, *quote == '"' ? "\"\"\"" : "'''"});
		return !scan->command || is_quote(peek(scan, found->to));
	}
	/* Markdown's quotes, unless they hold a command. */
	if (peek(scan, from) == '`' && !scan->command) {
		*found = measure(scan, from + 1, (struct ending){ENDS_WITH_QUOTE, "`"});

		struct slice value = slice_ahead(scan, found->from, found->to);

		return is_mixed(value) && !slice_has_any(value, "{");
	}
	if (quote) {
		from += strlen(quote);
		/* This quote closes a text, as in: grep "db password=" file */
		if (peek(scan, from) <= ' ' ||
		    (is_one_of(peek(scan, from), ",;)|") && peek(scan, from + 1) <= ' '))
			return false;
		*found = measure(scan, from, (struct ending){ENDS_WITH_QUOTE, quote});
	} else if (is_bracketed_phrase(scan, from)) {
		return false;
	}
	if (!quote || (scan->command && !found->goes_on && is_line_end(peek(scan, found->to))))
		*found = measure(scan, from, (struct ending){ENDS_WITH_WORD, also});
	return !is_placeholder(slice_ahead(scan, from, found->to));
}
