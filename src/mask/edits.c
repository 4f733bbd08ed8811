/* The substitutions of sed and perl. Each part is judged alone, so the delimiters stay in sight. */
#include "mask/scan.h"

enum {
	MAX_PART = 1024,
	MAX_BRACES = 2,
	MIN_PASSWORD_BYTES = 6,
};

struct span {
	size_t from, to;
};

struct edit {
	struct span address, pattern, replacement;
	bool executes; /* the replacement is run as code */
	size_t end;
};

/* A part as it would stand in a file: no escapes, and a newline for what is not literal. */
struct literal {
	char text[MAX_PART];
	unsigned char marks[MAX_PART];
	size_t places[MAX_PART + 1];
	size_t len;
};

/* Reads from the opening delimiter at at to the closing one. */
static bool read_part(struct scan *scan, size_t at, struct span *part)
{
	int opener = peek(scan, at), closer = opener == '{' ? '}' : opener, depth = 0;

	part->from = ++at;
	for (; at - part->from < MAX_PART && !is_line_end(peek(scan, at)); at++) {
		int c = peek(scan, at);

		if (c == '\\' && !is_line_end(peek(scan, at + 1))) {
			at++;
		} else if (c == closer && !depth--) {
			part->to = at;
			return true;
		} else if (c == opener && ++depth > MAX_BRACES) {
			break;
		}
	}
	return false;
}

static bool ends_script(int c)
{
	return c <= ' ' || is_one_of(c, "\"';}\\");
}

static bool read_substitution(struct scan *scan, size_t at, struct edit *edit)
{
	int delimiter = peek(scan, at + 1);

	if (peek(scan, at) != 's' || !is_one_of(delimiter, "/|#@,:;!%~+^{"))
		return false;
	if (!read_part(scan, at + 1, &edit->pattern))
		return false;
	at = edit->pattern.to + (delimiter == '{');
	if (peek(scan, at) != delimiter)
		return false;
	if (!read_part(scan, at, &edit->replacement))
		return false;
	edit->end = edit->replacement.to + 1;

	size_t end = skip_ahead(scan, edit->end, "gpiImMesxrw" DIGITS);

	edit->executes = slice_has_any(slice_ahead(scan, edit->end, end), "e");
	return ends_script(peek(scan, end));
}

static bool read_edit(struct scan *scan, struct edit *edit)
{
	int before = behind(scan, 1);

	if (peek(scan, 0) != '/') {
		if (is_letter(before))
			return false;
		return read_substitution(scan, 0, edit);
	}
	if (!is_one_of(before, "\"' ;{,"))
		return false;
	if (!read_part(scan, 0, &edit->address))
		return false;

	size_t at = skip_ahead(scan, edit->address.to + 1, "I{ ");

	if (read_substitution(scan, at, edit))
		return true;
	*edit = (struct edit){.address = edit->address, .end = edit->address.to + 1};
	return is_one_of(peek(scan, at), "acdip") && ends_script(peek(scan, at + 1));
}

/* The length of the wildcard, anchor or group at the start of a pattern, or 0. */
static size_t wildcard_length(struct slice rest)
{
	size_t class = slice_before(rest, "]").len;

	if (rest.text[0] == '[' && class < rest.len)
		return class + 1;
	if (slice_starts_with(rest, ".*") || slice_starts_with(rest, ".+"))
		return 2;
	return is_one_of(rest.text[0], "^()*?|") || slice_is(rest, "$");
}

/* The length of the reference to a group or a variable at the start of a replacement, or 0. */
static size_t reference_length(struct slice rest)
{
	if (slice_starts_with(rest, "${"))
		return slice_before(rest, "}").len + 1;
	if (slice_starts_with(rest, "'\"$") || slice_starts_with(rest, "'$"))
		return slice_before(slice_from(rest, 1), "'").len + 2;
	return rest.len > 1 && rest.text[0] == '$' && is_digit(rest.text[1]) &&
	                       !is_alnum(rest.text[-1])
	               ? 2
	               : 0;
}

static void read_literal(struct scan *scan, struct span part, bool is_pattern,
                         struct literal *literal)
{
	literal->len = 0;
	for (size_t at = part.from, step; at < part.to; at += step) {
		struct slice rest = slice_ahead(scan, at, part.to);
		char c = rest.text[0];

		step = is_pattern ? wildcard_length(rest) : reference_length(rest);
		if (step) {
			c = '\n';
		} else if (c == '\\' && rest.len > 1) {
			step = 2;
			c = rest.text[1];
			if (is_alnum(c) || (is_pattern && is_one_of(c, "()+?|")))
				c = c == 't' ? '\t' : '\n';
		} else {
			step = 1;
		}
		literal->marks[literal->len] = 0;
		literal->places[literal->len] = at;
		literal->text[literal->len++] = c;
	}
	literal->places[literal->len] = part.to;
}

static struct slice text_of(const struct literal *literal)
{
	return (struct slice){literal->text, literal->len};
}

static bool runs_command(struct slice text)
{
	return slice_contains(text, "$(") || slice_has_any(text, "`");
}

static void mark_known_forms(struct literal *literal, bool is_command)
{
	struct context context = {.line_begins = true, .in_edit = true};
	struct found open = {0};
	struct scan scan = {
		.text = (const unsigned char *)literal->text,
		.marks = literal->marks,
		.len = literal->len,
		.final = true,
		.command = is_command,
		.typed = literal->text,
		.context = &context,
	};

	scan_syntax(&scan, &open);
}

static bool looks_like_password(struct slice word)
{
	return word.len >= MIN_PASSWORD_BYTES && is_mixed(word) && slice_has(word, is_upper) &&
	       slice_has(word, is_lower) && !slice_has_any(word, "\n.=:_");
}

bool mentions_secret(struct slice text)
{
	for (size_t at = 0, end; at < text.len; at = end + 1) {
		for (end = at; end < text.len && is_name_char(text.text[end]);)
			end++;

		struct slice name = {text.text + at, end - at};

		if (name_strength(name) >= MAYBE_SECRET && !looks_like_password(name))
			return true;
	}
	return false;
}

/* Marks the values of a part whose secret's name is in another part, or in a group. */
static void mark_unnamed(struct literal *literal, bool even_plain)
{
	for (struct slice rest = text_of(literal), piece; rest.len;
	     rest = slice_from(rest, piece.len + 1)) {
		piece = slice_before(rest, "\n");

		struct slice value = slice_trim(piece, " \t:=\"',;");

		if (is_placeholder(value) || mentions_secret(value) ||
		    slice_starts_with(value, "&") || slice_has_any(slice_trim(value, "="), "=<"))
			continue;
		if (is_mixed(value) || (even_plain && fits_strength(value, MAYBE_SECRET)))
			memset(literal->marks + (value.text - literal->text), 1, value.len);
	}
}

/* As in s/OldPassw0rd/NewPassw0rd/. */
static bool swaps_passwords(struct slice old, struct slice new)
{
	if (!looks_like_password(old) || !looks_like_password(new))
		return false;
	return name_strength(old) >= IF_MIXED || name_strength(new) >= IF_MIXED ||
	       is_generated(new) || slice_has_any(new, "!#%*");
}

static void copy_marks(struct scan *scan, struct literal *literal)
{
	for (size_t i = 0; i < literal->len; i++)
		if (literal->marks[i])
			mark(scan, literal->places[i], literal->places[i + 1]);
	explicit_bzero(literal->text, literal->len);
}

static void mark_edit(struct scan *scan, const struct edit *edit)
{
	struct literal address, old, new;

	read_literal(scan, edit->address, true, &address);
	read_literal(scan, edit->pattern, true, &old);
	read_literal(scan, edit->replacement, false, &new);

	bool is_code = edit->executes || runs_command(text_of(&new));
	bool is_named = mentions_secret(text_of(&address)) || mentions_secret(text_of(&old));
	/* Unlike s/token/item/, which renames. */
	bool keeps_name = new.len &&is_one_of(new.text[0], "\n:=");

	mark_known_forms(&address, true);
	mark_known_forms(&old, true);
	mark_known_forms(&new, is_code);
	if (is_named || swaps_passwords(text_of(&old), text_of(&new))) {
		if (!runs_command(slice_ahead(scan, edit->pattern.from, edit->pattern.to)))
			mark_unnamed(&old, false);
		if (!is_code && !memchr(new.marks, 1, new.len))
			mark_unnamed(&new, keeps_name || !slice_has(text_of(&old), is_lower));
	}
	copy_marks(scan, &address);
	copy_marks(scan, &old);
	copy_marks(scan, &new);
}

size_t mark_edit_here(struct scan *scan)
{
	struct edit edit = {0};

	if (!read_edit(scan, &edit) || scan->starved)
		return 0;
	mark_edit(scan, &edit);
	return edit.end;
}
