/* Tells source code, where a secret's name is given an expression, from configuration. */
#include "mask/scan.h"

enum {
	MAX_EXPRESSION = 200
};

bool is_code_path(struct slice path)
{
	struct slice extension = slice_after(path, ".");

	return extension.len < path.len &&
	       is_among(extension, "py pyi js mjs cjs jsx ts tsx vue go rs c h cc cpp hpp java kt "
	                           "scala cs swift rb php pl pm lua dart ex exs tf proto graphql");
}

bool is_in_code(const struct scan *scan, struct slice line)
{
	/* grep names the file at the start of the line. */
	struct slice first = slice_before(line, ": \t");

	if ((scan->context->source & SOURCE_CODE) || scan->context->in_code_diff)
		return true;
	return first.len < line.len && line.text[first.len] == ':' && is_code_path(first);
}

static bool is_not_plain_name_char(int c)
{
	return !is_letter(c) && c != '_';
}

static bool is_type(struct slice word)
{
	return is_among(word, "str string bytes int integer bool boolean float number any object "
	                      "optional union option text varchar char secretstr securestring self "
	                      "this list dict");
}

static bool has_open_parenthesis(struct slice before)
{
	struct slice rest = slice_after(before, "()");

	return rest.len < before.len && rest.text[-1] == '(';
}

/* Whether the line declares something, or sets a member. */
static bool is_statement(struct scan *scan, const struct label *label)
{
	struct slice first = slice_before(slice_trim(label->before, " \t+->:" DIGITS), " \t(");

	if ((looking_at(scan, 0, ":=") && slice_has(label->name, is_lower)) ||
	    slice_ends_with(label->before, "->") ||
	    slice_is(slice_after(label->before, " \t"), "@") ||
	    slice_ends_with(label->before, " *") || slice_starts_with(label->name, "self.") ||
	    slice_starts_with(label->name, "this."))
		return label->spaced;
	if (slice_has(first, is_upper))
		return false;
	return is_among(first, "def func fn function const let var val return if elif while class "
	                       "public private protected static final pub async my");
}

/* The end of what could be a variable, with its members and its namespace. */
static size_t reference_end(struct scan *scan, size_t at)
{
	for (size_t limit = at + MAX_EXPRESSION; at < limit;) {
		if (is_alnum(peek(scan, at)) || is_one_of(peek(scan, at), "_."))
			at++;
		else if (looking_at(scan, at, "->") || looking_at(scan, at, "::") ||
		         looking_at(scan, at, "?.") || looking_at(scan, at, "!("))
			at += peek(scan, at) == '!' ? 1 : 2;
		else
			break;
	}
	return at;
}

/* At the bracket of a call or a subscript. One in a password seldom closes, or ends the line. */
static bool is_call(struct scan *scan, size_t at)
{
	size_t end = line_end_ahead(scan, at, at + MAX_EXPRESSION);

	if (!is_one_of(peek(scan, at), "([<{"))
		return false;
	if (end == at + 1 || is_quote(peek(scan, at + 1)) || is_one_of(peek(scan, end - 1), ",(") ||
	    (is_one_of(peek(scan, at + 1), "rfb") && is_quote(peek(scan, at + 2))))
		return true;
	for (size_t i = at + 1; i < end; i++)
		if (is_one_of(peek(scan, i), ")]>}"))
			return peek(scan, i + 1) <= ' ' ||
			       is_one_of(peek(scan, i + 1), ".,;:)]?\"'");
	return false;
}

static bool is_member(struct slice reference)
{
	struct slice object = slice_before(reference, ".-:?"),
		     member = slice_after(reference, ".>:");

	if (object.len == reference.len || !member.len || slice_has(member, is_not_plain_name_char))
		return false;
	return name_strength(member) != NOT_SECRET || name_strength(object) != NOT_SECRET ||
	       slice_has_any(reference, ">") ||
	       is_among(object, "self this cls var local data module each process os env config "
	                        "conf cfg settings args opts options req request res response ctx "
	                        "props params item");
}

/* Such as db_password or newToken. */
static bool is_compound(struct slice name)
{
	return slice_has_any(name, "_") || (is_lower(name.text[0]) && slice_has(name, is_upper));
}

static bool is_variable_name(struct scan *scan, const struct label *label, struct slice name,
                             size_t end)
{
	int next = peek(scan, end);
	bool is_like_secret = name_strength(name) != NOT_SECRET;
	bool assigns = peek(scan, 0) == '=' && label->spaced;
	bool is_indented = label->before.len && is_blank(slice_last(label->before));
	bool is_same =
		name.len == label->name.len && !memcmp(name.text, label->name.text, name.len);

	if (is_type(name) || is_statement(scan, label) || (assigns && slice_is(name, "token")))
		return true;
	if (is_among(name, "await new lambda function async yield typeof"))
		return slice_has_any(
			slice_ahead(scan, end, line_end_ahead(scan, end, end + MAX_EXPRESSION)),
			"(.:;{");
	if (assigns && is_blank(next) &&
	    (is_among(name_ahead(scan, end + 1), "or if and") ||
	     is_one_of(peek(scan, end + 1), "|?+%")))
		return true;
	if (is_one_of(next, ",)") || (next == ';' && label->spaced)) {
		if (is_like_secret || is_compound(name))
			return has_open_parenthesis(label->before) || label->spaced ||
			       next == ')' || (is_indented && label->starts_line);
		return label->spaced && label->starts_line && is_line_end(peek(scan, end + 1));
	}
	if (label->spaced && is_blank(next) && peek(scan, end + 1) == '}')
		return is_like_secret;
	if (assigns && is_like_secret && is_compound(name) && !slice_has(name, is_lower))
		return is_indented;
	return assigns && is_indented && (is_same || (is_like_secret && is_compound(name)));
}

/* After a spaced =, what no password looks like: a dotted name, or one that is called. */
static bool is_assigned_reference(struct scan *scan, const struct label *label,
                                  struct slice reference, size_t end)
{
	if (peek(scan, 0) != '=' || !label->spaced)
		return false;
	if (is_one_of(peek(scan, end), "(["))
		return slice_has_any(reference, "._");
	if (slice_has(reference, is_digit) ||
	    (peek(scan, end) > ' ' && !is_one_of(peek(scan, end), ",;")))
		return false;
	if (slice_ends_with(label->before, ", ") || slice_has_any(label->before, "[") ||
	    (slice_has_any(reference, ".") &&
	     (slice_ends_with(label->before, "  ") || slice_has_any(reference, "_"))))
		return true;
	/* Configuration is seldom indented so, and a real token is no plain word. */
	return label->strength < SECRET &&
	       (slice_ends_with(label->before, "    ") || slice_has_any(reference, "."));
}

static bool is_expression(struct scan *scan, const struct label *label, const struct found *found)
{
	size_t from = skip_ahead(scan, found->from, "&*@:!$"), end = reference_end(scan, from);
	struct slice reference = slice_ahead(scan, from, end);
	struct slice value = slice_ahead(scan, found->from, found->to);
	/* NAME=value is the environment's, even in the middle of code. */
	bool is_environment = !label->spaced && !slice_has(label->name, is_lower);

	if (is_random(value) || is_random(slice_before(reference, ".")))
		return false;
	if (peek(scan, 0) == '=' && label->spaced && is_one_of(value.text[0], "({") &&
	    is_one_of(peek(scan, line_end_ahead(scan, end, end + MAX_EXPRESSION) - 1), ";,%+("))
		return true;
	if (slice_starts_with(value, "[]byte"))
		return true;
	if (!reference.len)
		return label->spaced && !is_mixed(slice_before(value, "\"'(")) &&
		       (is_call(scan, from) || is_in_code(scan, label->before));
	if (is_digit(reference.text[0]))
		return false;
	if (is_call(scan, end))
		return !is_environment || slice_has_any(reference, ".");
	if (is_assigned_reference(scan, label, reference, end))
		return true;
	if (peek(scan, end) > ' ' && !is_one_of(peek(scan, end), ",;:)]}!?\"'`\\"))
		return is_in_code(scan, label->before) && label->spaced;
	if (is_mixed(slice_from(value, end - found->from)))
		return false;
	if (is_member(reference) || (label->spaced && peek(scan, end) == ',' &&
	                             slice_has_any(reference, ".") && !is_mixed(reference)))
		return true;
	if (is_environment)
		return false;
	if (is_in_code(scan, label->before))
		return !is_mixed(reference) || slice_has_any(reference, "._") ||
		       name_strength(reference) != NOT_SECRET;
	if (slice_has(reference, is_not_plain_name_char))
		return is_statement(scan, label) && label->spaced;
	/* A YAML alias, a symbol, or a bound parameter. */
	if (from == found->from + 1 && is_one_of(value.text[0], "*&:@") &&
	    name_strength(reference) != NOT_SECRET)
		return true;
	return is_variable_name(scan, label, reference, end);
}

/* A label or a message, such as "Enter your password" or "Password". */
static bool is_caption(const struct label *label, struct slice text)
{
	struct slice first = slice_before(text, " ");

	if (first.len == text.len)
		return slice_is(slice_trim(text, ":"), "password") && is_upper(text.text[0]) &&
		       is_lower(text.text[1]);
	if (is_upper(first.text[0]) && slice_last(text) == '.' && !slice_has(first, is_digit))
		return true;
	if (slice_has(text, is_digit) &&
	    (label->strength == SECRET || slice_has_any(label->name, "_")))
		return is_prose_word(first) && is_upper(first.text[0]);
	if (is_prose_word(first) && label->strength < SECRET && slice_has(label->name, is_lower))
		return true;
	return is_upper(first.text[0]) &&
	       (is_prose_word(first) || slice_contains(text, "password") ||
	        slice_contains(text, "token") || slice_is(first, "api"));
}

/* A regular expression, a format or a colour. */
static bool is_pattern(struct slice text)
{
	static const char *const signs[] = {"(?:",  "\\s*", "\\s+", "\\w*", "\\w+",
	                                    "\\d+", "a-z",  "0-9]", "%s",   "%d"};

	if (text.len == strlen("#rrggbb") && text.text[0] == '#')
		return slice_has_only(slice_from(text, 1), HEX_DIGITS);
	if (!slice_has_any(text, "[( :"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		if (slice_contains(text, signs[i]))
			return true;
	return false;
}

bool is_code(struct scan *scan, const struct label *label, const struct found *found)
{
	struct slice value = slice_ahead(scan, found->from, found->to);

	if (is_generated(value))
		return false;
	/* A member is set through a pointer. */
	if (found->ending.kind != ENDS_WITH_QUOTE && slice_ends_with(label->before, "->"))
		return true;
	if (found->ending.kind != ENDS_WITH_QUOTE)
		return is_expression(scan, label, found);
	if (is_caption(label, value) || is_pattern(value))
		return true;
	if (!is_in_code(scan, label->before))
		return false;
	/* A template, or the name of a field, a header or a variable. */
	if (slice_has_any(value, "{") && slice_has_any(value, "}"))
		return !is_random(slice_before(value, "{"));
	if (is_mixed(value))
		return false;
	return value.len < 4 || (label->strength < SECRET && !slice_has(value, is_lower)) ||
	       (!slice_has(label->name, is_lower) && name_strength(value) != NOT_SECRET &&
	        slice_contains(label->name, "_") && value.len <= label->name.len);
}
