/* Secrets known by the name that they are given: assignments, headers, fields and options. */
#include "policy/mask/scan.h"

enum {
	MAX_NAME = 64,
	MAX_GAP = 64,
};

enum strength {
	NOT_SECRET,
	MAYBE_SECRET, /* the word is common in prose and in other senses */
	SECRET,
};

/* A name is secret by how it ends, whatever its case and separators. */
static const struct ending_word {
	const char *word;
	enum strength strength;
	bool whole; /* not as the end of a longer word, such as bypass */
} secret_words[] = {
	{"nopasswd", NOT_SECRET, false},
	{"pagetoken", NOT_SECRET, false},
	{"nexttoken", NOT_SECRET, false},
	{"password", SECRET, false},
	{"passphrase", SECRET, false},
	{"passwd", MAYBE_SECRET, false},
	{"requirepass", SECRET, false},
	{"masterauth", SECRET, false},
	{"sshpass", SECRET, false},
	{"storepass", SECRET, false},
	{"keypass", SECRET, false},
	{"dbpass", SECRET, false},
	{"pass", MAYBE_SECRET, true},
	{"pwd", MAYBE_SECRET, true},
	{"pw", MAYBE_SECRET, true},
	{"rootpw", SECRET, false},
	{"bindpw", SECRET, false},
	{"authtok", SECRET, false},
	{"secret", MAYBE_SECRET, false},
	{"token", MAYBE_SECRET, false},
	{"psk", SECRET, true},
	{"apikey", SECRET, false},
	{"accesskey", SECRET, false},
	{"secretkey", SECRET, false},
	{"privatekey", MAYBE_SECRET, false},
	{"accountkey", SECRET, false},
	{"appkey", SECRET, false},
	{"authkey", SECRET, false},
	{"masterkey", SECRET, false},
	{"signingkey", SECRET, false},
	{"encryptionkey", SECRET, false},
	{"presharedkey", SECRET, false},
	{"licensekey", SECRET, false},
	{"subscriptionkey", SECRET, false},
	{"secretkeybase", SECRET, false},
	{"clientkeydata", SECRET, false},
	{"secretstring", SECRET, false},
	{"amzsignature", SECRET, false},
};

/* A name that ends before the position. Distances are as for behind(). */
struct name {
	size_t last, first;
	size_t len;
	bool quoted;
};

static bool is_name_char(int c)
{
	return is_alnum(c) || c == '_' || c == '-' || c == '.';
}

static struct name name_at(const struct scan *scan, size_t last)
{
	struct name name = {.last = last};

	while (name.len < MAX_NAME && is_name_char(behind(scan, last + name.len)))
		name.len++;
	name.first = last + name.len - 1;
	return name;
}

static int before_name(const struct scan *scan, const struct name *name)
{
	return behind(scan, name->first + 1);
}

/* The distance of word's first letter if the name that ends at last ends with it, or 0. */
static size_t ends_with(const struct scan *scan, size_t last, const char *word, size_t len)
{
	size_t back = last;

	for (; len > 0; back++) {
		int c = behind(scan, back);

		if (to_lower(c) == word[len - 1])
			len--;
		else if (back == last || !is_one_of(c, "_-."))
			return 0;
	}
	return back - 1;
}

static bool word_is(const struct scan *scan, size_t last, const char *word)
{
	size_t first = ends_with(scan, last, word, strlen(word));

	return first && !is_name_char(behind(scan, first + 1));
}

static enum strength strength_of(const struct scan *scan, size_t last)
{
	/* The words' last letters, which spares most names the search. */
	if (!is_one_of(to_lower(behind(scan, last)), "deshwktnyag"))
		return NOT_SECRET;
	for (size_t i = 0; i < ARRAY_LEN(secret_words); i++) {
		const struct ending_word *known = &secret_words[i];
		size_t first = ends_with(scan, last, known->word, strlen(known->word));

		if (first &&
		    (!known->whole || !is_letter(behind(scan, first + 1)) ||
		     (is_upper(behind(scan, first)) && !is_upper(behind(scan, first + 1)))))
			return known->strength;
	}
	return NOT_SECRET;
}

static size_t skip_back(const struct scan *scan, size_t back, const char *set)
{
	while (back < LOOK_BEHIND - MAX_NAME && is_one_of(behind(scan, back), set))
		back++;
	return back;
}

static size_t skip_blanks(struct scan *scan, size_t at)
{
	while (at < MAX_GAP && is_blank(peek(scan, at)))
		at++;
	return at;
}

static bool starts_line(const struct scan *scan, const struct name *name)
{
	return is_line_end(behind(scan, skip_back(scan, name->first + 1, " \t")));
}

static bool is_path(struct scan *scan, const struct found *found)
{
	size_t at = found->from + is_one_of(peek(scan, found->from), ".~");
	bool mixed = false;

	if (peek(scan, at) != '/')
		return false;
	/* Base64 can start with a slash too. */
	for (size_t i = at; i < found->to && i < at + 4; i++)
		mixed |= is_upper(peek(scan, i)) || is_digit(peek(scan, i)) || peek(scan, i) == '+';
	return !mixed || found->to - at < 24;
}

static bool is_plain_word(struct scan *scan, const struct found *found)
{
	for (size_t i = found->from; i < found->to; i++) {
		int c = peek(scan, i);

		if (!(is_letter(c) && (i == found->from || !is_upper(c))) &&
		    !(i + 1 == found->to && is_one_of(c, ":.")))
			return false;
	}
	return true;
}

/* As in "token: signature is invalid" or "passwd: files". */
static bool is_prose(struct scan *scan, const struct name *name, const struct found *found)
{
	return is_plain_word(scan, found) &&
	       (word_is(scan, name->last, "passwd") || !starts_line(scan, name) ||
	        (is_blank(peek(scan, found->to)) && is_letter(peek(scan, found->to + 1))));
}

/* The credentials of an Authorization header, after their scheme. */
static bool find_credentials(struct scan *scan, size_t at, struct found *found)
{
	at += is_one_of(peek(scan, at), "\"'");

	size_t end = at;

	while (end - at < 16 && is_letter(peek(scan, end)))
		end++;
	if (end > at && peek(scan, end) == ' ')
		at = end + 1;
	return find_value(scan, at, "\"'", found) && !is_plain_word(scan, found);
}

/* A YAML block's first line. */
static bool find_block(struct scan *scan, size_t at, struct found *found)
{
	at += 1 + is_one_of(peek(scan, at + 1), "-+");
	if (peek(scan, at) != '\n' || !is_blank(peek(scan, at + 1)))
		return false;
	*found = measure(scan, skip_blanks(scan, at + 1), (struct ending){ENDS_WITH_LINE, ""});
	return found->to > found->from;
}

/* In <password>x</password>. */
static bool find_element(struct scan *scan, struct found *found)
{
	if (!is_letter(behind(scan, 1)) || strength_of(scan, 1) == NOT_SECRET)
		return false;

	struct name name = name_at(scan, 1);

	if (before_name(scan, &name) != '<')
		return false;
	*found = measure(scan, skip_blanks(scan, 1), (struct ending){ENDS_WITH_QUOTE, "</"});
	return found->to > found->from && !is_line_end(peek(scan, found->to)) &&
	       !is_blank(peek(scan, found->from)) && !looking_at(scan, found->from, "${");
}

static enum strength strength_of_assigned(const struct scan *scan, const struct name *name)
{
	int before = before_name(scan, name);

	/* A pair such as `name: DB_PASSWORD` and `value: x`. */
	if (word_is(scan, name->last, "value"))
		return strength_of(scan, skip_back(scan, name->first + 1, " \t\r\n\"',\\"));
	if (word_is(scan, name->last, "sig") && (before == '&' || before == '?'))
		return SECRET;
	if ((word_is(scan, name->last, "auth") && name->quoted) ||
	    (word_is(scan, name->last, "_auth")))
		return MAYBE_SECRET;
	return strength_of(scan, name->last);
}

/* With a colon, many a name is a file, a program or a test's result. */
static bool labels_something_else(struct scan *scan, const struct name *name,
                                  enum strength strength, size_t value)
{
	if (name->quoted)
		return false;
	if (before_name(scan, name) == '/' || peek(scan, 1) == ':' || behind(scan, 1) == ':')
		return true;
	if (word_is(scan, name->last, "pass") && is_upper(behind(scan, name->last)))
		return true;
	/* Without a space it is a field of an ARN or the like, but for OpenSSL's pass:x. */
	return value == 1 && strength == MAYBE_SECRET &&
	       (before_name(scan, name) == ':' || word_is(scan, name->last, "passwd"));
}

/* Returns where the value starts, or 0 if this is a comparison. */
static size_t skip_operator(struct scan *scan)
{
	bool colon = peek(scan, 0) == ':';

	if (!colon && peek(scan, 1) == '=')
		return 0;
	return skip_blanks(scan, peek(scan, 1) == (colon ? '=' : '>') ? 2 : 1);
}

static bool find_assigned(struct scan *scan, const struct name *name, enum strength strength,
                          size_t at, struct found *found)
{
	bool colon = peek(scan, 0) == ':', spaced = is_blank(peek(scan, at - 1));
	int before = before_name(scan, name);
	const char *also = before == '?' || before == '&' ? "&\"'"
	                   : before == ';'                ? ";"
	                   : name->quoted                 ? ",}"
	                                                  : "";

	/* PASSWORD= is empty, whatever follows the space. */
	if (!colon && spaced && name->last == 1 && peek(scan, 1) != '>' &&
	    !is_one_of(peek(scan, at), "\"'") && (scan->command || !starts_line(scan, name)))
		return false;
	if (colon && !scan->command && is_one_of(peek(scan, at), "|>") &&
	    find_block(scan, at, found))
		return true;
	if ((name->quoted && is_one_of(peek(scan, at), "{[")) ||
	    !find_value(scan, at, also, found) || (strength != SECRET && is_path(scan, found)))
		return false;
	if (found->ending.kind == ENDS_WITH_QUOTE)
		return true;
	if (colon && strength != SECRET && is_prose(scan, name, found))
		return false;
	/* In a configuration file the value is the rest of the line. */
	if (spaced && !scan->command && starts_line(scan, name))
		*found = measure(scan, at, (struct ending){ENDS_WITH_LINE, ""});
	return true;
}

/* At =, : or >. */
bool find_assignment(struct scan *scan, struct found *found)
{
	if (peek(scan, 0) == '>')
		return find_element(scan, found);

	size_t gap = skip_back(scan, 1, " \t"), last = skip_back(scan, gap, "\"'\\]");

	if (!is_letter(behind(scan, last)))
		return false;

	struct name name = name_at(scan, last);
	bool header = ends_with(scan, last, "authorization", strlen("authorization")) > 0;

	name.quoted = last > gap;

	enum strength strength = header ? SECRET : strength_of_assigned(scan, &name);
	size_t at = strength == NOT_SECRET ? 0 : skip_operator(scan);

	if (!at || (peek(scan, 0) == ':' && labels_something_else(scan, &name, strength, at)))
		return false;
	/* The quote closes the one before the name, as in: grep "password=" file */
	if (!name.quoted && is_one_of(peek(scan, at), "\"'") &&
	    peek(scan, at) == before_name(scan, &name))
		return false;
	if (header)
		return find_credentials(scan, at, found);
	return find_assigned(scan, &name, strength, at, found) &&
	       !(word_is(scan, last, "pwd") && peek(scan, found->from) == '/');
}

/* Whether the word two before the name is this one, as in `login NAME password`. */
static bool two_words_back_is(const struct scan *scan, const struct name *name, const char *word)
{
	size_t back = skip_back(scan, name->first + 1, " \t");

	while (behind(scan, back) > ' ')
		back++;
	return word_is(scan, skip_back(scan, back, " \t"), word);
}

/* Whether a name and a value with only blanks between them give a secret. */
static bool introduces(struct scan *scan, const struct name *name, enum strength strength,
                       const struct found *found)
{
	bool one_word = is_plain_word(scan, found);

	/* An option, unless it is a line of PAM's configuration. */
	if (behind(scan, name->first) == '-' &&
	    (behind(scan, name->first - 1) == '-' || !starts_line(scan, name)))
		return !word_is(scan, 1, "--no-password") && !word_is(scan, 1, "--ask-pass") &&
		       !word_is(scan, 1, "--ask-password") &&
		       !(strength != SECRET && is_path(scan, found));
	/* As in SQL, but not: grep password 'file' */
	if (found->ending.kind == ENDS_WITH_QUOTE)
		return strength == SECRET && (!scan->command || is_upper(behind(scan, 1)) ||
		                              word_is(scan, name->first + 2, "with") ||
		                              word_is(scan, name->first + 2, "encrypted"));
	if (is_path(scan, found) || is_one_of(peek(scan, found->from), "([<"))
		return false;
	if (two_words_back_is(scan, name, "login") || two_words_back_is(scan, name, "configure") ||
	    word_is(scan, 1, "requirepass") || word_is(scan, 1, "masterauth"))
		return strength == SECRET && (!one_word || is_line_end(peek(scan, found->to)));
	/* A line of two words, as in netrc, msmtprc or slapd.conf. */
	return strength == SECRET && starts_line(scan, name) &&
	       is_line_end(peek(scan, found->to)) &&
	       !(one_word &&
	         (is_upper(behind(scan, name->first)) || peek(scan, found->to - 1) == '.'));
}

/* At the comma of define('DB_PASSWORD', 'x'). */
bool find_argument(struct scan *scan, struct found *found)
{
	if (!is_one_of(behind(scan, 1), "\"'") || strength_of(scan, 2) == NOT_SECRET)
		return false;

	struct name name = name_at(scan, 2);

	return is_upper(behind(scan, 2)) &&
	       behind(scan, name.first + 2 + (behind(scan, name.first + 2) == ' ')) == '(' &&
	       find_value(scan, skip_blanks(scan, 1), "", found) &&
	       found->ending.kind == ENDS_WITH_QUOTE;
}

/* At the first blank after a word. */
bool find_after_word(struct scan *scan, struct found *found)
{
	if (word_is(scan, 1, "bearer"))
		return find_value(scan, 1, "\"'", found) && found->to - found->from >= 8 &&
		       !is_plain_word(scan, found) && !looking_at(scan, 1, "realm=") &&
		       !looking_at(scan, 1, "error=");
	if (word_is(scan, 1, "by") && word_is(scan, 4, "identified"))
		return find_value(scan, 1, "", found) && found->ending.kind == ENDS_WITH_QUOTE;

	enum strength strength = strength_of(scan, 1);

	if (strength == NOT_SECRET)
		return false;

	struct name name = name_at(scan, 1);

	if (before_name(scan, &name) == '/' ||
	    (strength != SECRET && behind(scan, name.first) != '-'))
		return false;

	size_t at = skip_blanks(scan, 1);

	return !is_one_of(peek(scan, at), "-=:") && find_value(scan, at, "", found) &&
	       introduces(scan, &name, strength, found);
}
