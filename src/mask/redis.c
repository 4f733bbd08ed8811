/* Passwords in Redis's own commands: at its client's prompt, or on their way to its input. */
#include "mask/scan.h"

enum {
	MAX_STATEMENT_BYTES = 1024,
	/* How far from its input a command line may name the client. */
	CLIENT_WITHIN_BYTES = 2048,
};

/* What says that the text is for Redis. */
enum evidence {
	ONLY_ITS_WORDS,
	CLIENT_NEARBY,
	AT_PROMPT,
};

bool mask_is_redis_prompt(const char *text, size_t len)
{
	struct slice prompt = slice_trim((struct slice){text, len}, " ");

	if (slice_last(prompt) != '>')
		return false;
	if (slice_is(prompt, "not connected>"))
		return true;

	struct slice first = slice_before(prompt, " ");

	/* A socket's path follows the product's name. */
	if (first.len < prompt.len)
		return is_among(first, "redis valkey keydb") &&
		       !slice_has_any(slice_from(prompt, first.len + 1), " ");

	/* The database's number or (TX) may follow the port. A time of day has no host. */
	return slice_has_any(prompt, ":") && !is_number(slice_before(prompt, ":")) &&
	       is_number(slice_before(slice_after(prompt, ":"), "[(>"));
}

static bool names_client(const struct scan *scan)
{
	size_t sight = scan->command ? CLIENT_WITHIN_BYTES : LOOK_BEHIND;
	size_t from = scan->at > sight ? scan->at - sight : 0;
	size_t to = scan->command ? scan->at + sight : scan->at;
	struct slice near = {(const char *)scan->text + from,
	                     (to < scan->len ? to : scan->len) - from};

	return slice_contains(near, "redis-cli") || slice_contains(near, "valkey-cli") ||
	       slice_contains(near, "keydb-cli");
}

/* The statement that holds the position, from its first word on. */
static struct slice statement_behind(const struct scan *scan, enum evidence *evidence)
{
	struct slice line = line_behind(scan, 1);
	size_t prompt_len = slice_before(line, ">").len + 1, from = line.len;

	if (!scan->command && prompt_len < line.len &&
	    mask_is_redis_prompt(line.text, prompt_len)) {
		*evidence = AT_PROMPT;
		return slice_trim(slice_from(line, prompt_len), " ");
	}
	/* It starts after the quote that opens a text, or after printf's \n. */
	for (; from; from--) {
		int c = (unsigned char)line.text[from - 1];
		int before = from > 1 ? (unsigned char)line.text[from - 2] : ' ';

		if (c == 'n' && before == '\\')
			break;
		if (is_quote(c) && is_one_of(before, " <$") && from < line.len &&
		    is_letter(line.text[from]))
			break;
	}
	*evidence = names_client(scan) ? CLIENT_NEARBY : ONLY_ITS_WORDS;
	/* A shell puts > before the lines of a here-document. */
	return slice_trim(slice_from(line, from), scan->command ? " \t" : " \t>");
}

/* Returns where the argument ends, which is at if there is none. */
static size_t read_argument(struct scan *scan, size_t at, enum evidence evidence,
                            struct found *found)
{
	size_t end = at;

	if (is_quote(peek(scan, at)) || looking_at(scan, at, "\\\"")) {
		if (!find_value(scan, at, "", found))
			return at;
		return found->to + (peek(scan, found->to) == '\\') +
		       !is_line_end(peek(scan, found->to));
	}
	for (; end < MAX_STATEMENT_BYTES; end++) {
		int c = peek(scan, end);

		if (is_blank(c) || is_line_end(c))
			break;
		if (evidence == AT_PROMPT)
			continue;
		if (is_quote(c) || (c == '\\' && is_one_of(peek(scan, end + 1), "nr\"")))
			break;
		if (scan->command && (is_one_of(c, "<>`)") || looking_at(scan, end, "$(")))
			break;
	}
	*found = (struct found){.from = at, .to = end};
	return end;
}

static void mark_password(struct scan *scan, struct found found, enum evidence evidence)
{
	struct slice value = slice_ahead(scan, found.from, found.to);

	if (!value.len || is_placeholder(value))
		return;
	if (evidence == ONLY_ITS_WORDS && !is_mixed(value))
		return;
	if (evidence == CLIENT_NEARBY && (is_prose_word(value) || is_state_word(value)))
		return;
	mark(scan, found.from, found.to);
}

/* Of the next arguments, up to most, marks the last. */
static void mark_last(struct scan *scan, int most, enum evidence evidence)
{
	struct found last = {0}, next;
	size_t at = 0;

	for (int i = 0; i < most && is_blank(peek(scan, at)); i++) {
		size_t from = skip_ahead(scan, at, " \t");

		at = read_argument(scan, from, evidence, &next);
		if (at == from)
			break;
		last = next;
	}
	/* A sentence goes on. */
	if (evidence == ONLY_ITS_WORDS && is_blank(peek(scan, at)))
		return;
	mark_password(scan, last, evidence);
}

/* An ACL rule adds a password with > and removes one with <. */
static void mark_acl_rules(struct scan *scan, enum evidence evidence)
{
	struct found found;

	for (size_t at = 0; at < MAX_STATEMENT_BYTES && is_blank(peek(scan, at));) {
		size_t from = skip_ahead(scan, at, " \t");
		size_t quote = is_quote(peek(scan, from));
		bool has_password = is_one_of(peek(scan, from + quote), "<>");

		at = read_argument(scan, from + (has_password && !quote), evidence, &found);
		if (at == from)
			return;
		found.from += has_password && quote;
		if (has_password && found.from < found.to)
			mark_password(scan, found, evidence);
	}
}

/* Elsewhere in a command line, > is the shell's, and what it names must stay in sight. */
static bool is_quoted_or_here(const struct scan *scan, struct slice statement)
{
	size_t back = distance_behind(scan, statement.text) + 1;
	size_t sight = scan->at < CLIENT_WITHIN_BYTES ? scan->at : CLIENT_WITHIN_BYTES;

	if (is_one_of(behind(scan, back), "\"'n"))
		return true;
	return back <= scan->at && scan->typed[scan->at - back] == '\n' &&
	       memmem(scan->typed + scan->at - sight, sight, "<<", 2);
}

void mark_redis_statement(struct scan *scan, struct slice word)
{
	enum evidence evidence;

	if (!is_one_of(word.text[0], "aAsSrRmM") || word.len < strlen("auth") ||
	    !is_blank(peek(scan, 0)) ||
	    !is_among(word, "auth auth2 setuser requirepass masterauth"))
		return;

	struct slice statement = statement_behind(scan, &evidence);
	struct slice name = slice_before(statement, " \t");
	bool is_first = name.text == word.text;

	if (evidence == AT_PROMPT && slice_starts_with(word, "auth") &&
	    (is_first || is_among(name, "hello migrate"))) {
		/* While it is typed, any word may be the password, and a hint may follow it. */
		size_t from = skip_ahead(scan, 0, " \t");

		mark(scan, from, line_end_ahead(scan, from, MAX_STATEMENT_BYTES));
		return;
	}
	if (evidence == ONLY_ITS_WORDS && slice_has(word, is_lower))
		return;
	if (slice_is(word, "setuser")) {
		if (slice_is(name, "acl") && (!scan->command || is_quoted_or_here(scan, statement)))
			mark_acl_rules(scan, evidence);
	} else if (!slice_starts_with(word, "auth")) {
		if (slice_is(name, "config") && slice_contains(statement, " set "))
			mark_last(scan, 1, evidence);
	} else if (slice_is(name, "migrate")) {
		mark_last(scan, slice_is(word, "auth2") ? 2 : 1, evidence);
	} else if (is_first || is_among(name, "hello echo")) {
		mark_last(scan, 2, evidence);
	}
}
