/* A name and its value within brackets or bars: elements, calls, tuples and cells. */
#include "mask/scan.h"

enum {
	MAX_USERLIST_LINE = 128
};

/* At the > of <password>x</password>, or of <entry key="password">x</entry>. */
bool find_element(struct scan *scan, struct found *found)
{
	if (!is_alnum(behind(scan, 1)) && !is_quote(behind(scan, 1)))
		return false;

	struct slice line = line_behind(scan, 1), tag = slice_after(line, "<>");

	if (tag.len == line.len || tag.text[-1] != '<' || !is_letter(tag.text[0]))
		return false;

	struct slice name = slice_before(tag, " ");
	enum strength strength = element_strength(scan, slice_after(name, ":"), name.len < tag.len);

	if (strength == NOT_SECRET)
		return false;

	size_t at = skip_ahead(scan, 1, scan->command ? " \t" : " \t\r\n");
	bool is_cdata = looking_at(scan, at, "<![CDATA[");

	*found = measure(scan, is_cdata ? at + 9 : at,
	                 (struct ending){ENDS_WITH_QUOTE, is_cdata ? "]]>" : "<"});

	struct slice value = slice_ahead(scan, found->from, found->to);
	size_t end = skip_ahead(scan, found->to, scan->command ? " \t" : " \t\r\n");

	return (is_cdata || found->goes_on || looking_at(scan, end, "</")) &&
	       !is_placeholder(value) && fits_strength(value, strength) &&
	       !slice_is(value, "password:") &&
	       !(is_upper(value.text[0]) && slice_is(value, "password"));
}

/* At the comma of Erlang's {default_pass, <<"x">>}, or of Ruby's set :password, "x". */
static bool find_in_tuple(struct scan *scan, struct found *found)
{
	struct slice name = name_behind(scan, 1);

	bool is_symbol = behind(scan, name.len + 1) == ':' &&
	                 slice_is(name_behind(scan, name.len + 3), "set");

	if ((behind(scan, skip_back(scan, name.len + 1, " ")) != '{' && !is_symbol) ||
	    name_strength(name) < MAYBE_SECRET)
		return false;

	size_t at = skip_ahead(scan, 1, " <");

	return is_quote(peek(scan, at)) && find_value(scan, at, "", found);
}

/* A line of PgBouncer's userlist: "user" "password". */
static bool find_in_userlist(struct scan *scan, struct found *found)
{
	size_t at = skip_ahead(scan, 1, " \t");

	if (peek(scan, 0) != '"' || at == 1 || peek(scan, at) != '"')
		return false;

	struct slice line = line_behind(scan, 1), user = slice_after(line, "\"");
	struct slice before = {line.text, line.len - user.len};

	if (!before.len || slice_has_any(user, " ") || !find_value(scan, at, "", found))
		return false;
	/* A quote in the password is doubled. */
	while (looking_at(scan, found->to, "\"\"") && found->to < MAX_USERLIST_LINE)
		found->to = measure(scan, found->to + 2, found->ending).to;
	if (scan->context->source & SOURCE_USERLIST)
		return true;

	struct slice value = slice_ahead(scan, found->from, found->to);

	if (!is_line_prefix(before) && !slice_ends_with(before, "'\""))
		return false;
	return is_mixed(value) && !is_resource_name(value) && !slice_has_any(value, "./=") &&
	       is_lower(user.text[0]) &&
	       (is_line_end(peek(scan, found->to + 1)) || peek(scan, found->to + 1) == '\'');
}

/* At the quote that closes a word: Redis's "AUTH" "x", or Terraform's variable "password" {. */
bool find_after_quote(struct scan *scan, struct slice word, struct found *found)
{
	if (slice_is(word, "auth") && looking_at(scan, 0, "\" \"") &&
	    find_value(scan, 2, "", found))
		return !looking_at(scan, found->to, "\" \"") ||
		       find_value(scan, found->to + 2, "", found);
	if (behind(scan, word.len + 2) == ' ' && behind(scan, word.len + 3) == 'e' &&
	    slice_is(name_behind(scan, word.len + 3), "variable"))
		expect_value(scan->context, name_strength(word));
	return find_in_userlist(scan, found);
}

/* At the comma of define('DB_PASSWORD', 'x') or of ["--password", "x"]. */
bool find_argument(struct scan *scan, struct found *found)
{
	if (!is_quote(behind(scan, 1)))
		return find_in_tuple(scan, found);

	size_t last = 2 + (behind(scan, 2) == '\\');
	struct slice name = name_behind(scan, last);
	enum strength strength = name_strength(name);

	if (strength == NOT_SECRET || !is_quote(behind(scan, last + name.len)))
		return false;
	if (!find_value(scan, skip_ahead(scan, 1, scan->command ? " \t" : " \t\r\n"), "", found) ||
	    found->ending.kind != ENDS_WITH_QUOTE)
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);
	size_t opening = skip_back(scan, last + name.len + 1, " ");
	bool is_first = behind(scan, opening) == '(';

	if (name.text[0] == '-')
		return value.text[0] != '-' && fits_strength(value, strength);
	if (is_first && !slice_has(name, is_lower)) {
		/* WordPress's salts have blanks and every sign. */
		if (value.len >= 32 && !secret_is_guessable(value.text, value.len))
			return true;
		return fits_strength(value, strength) &&
		       (slice_has(value, is_lower) || is_mixed(value));
	}
	/* A pair, as Python prints a mapping's items. */
	if (is_first && strength == SECRET && !is_name_char(behind(scan, opening + 1)) &&
	    peek(scan, found->to + 1) == ')' && is_mixed(value))
		return true;
	return strength >= MAYBE_SECRET && is_mixed(value) && !is_resource_name(value) &&
	       name_strength(value) == NOT_SECRET;
}

/* The quoted argument with that number, if those before it are simple. */
static bool find_numbered_argument(struct scan *scan, int number, struct found *found)
{
	size_t at = skip_ahead(scan, 1, " ");

	for (int i = 1; i < number; i++) {
		if (is_quote(peek(scan, at)))
			at = measure(scan, at + 1,
			             (struct ending){ENDS_WITH_QUOTE,
			                             peek(scan, at) == '"' ? "\"" : "'"})
			             .to +
			     1;
		else
			at = measure(scan, at, (struct ending){ENDS_WITH_TOKEN, "$_."}).to;
		if (peek(scan, at) != ',')
			return false;
		at = skip_ahead(scan, at + 1, " ");
	}
	return is_quote(peek(scan, at)) && find_value(scan, at, "", found);
}

/* At the parenthesis of PASSWORD('x'), setPassword("x") or a call that logs in. */
bool find_call(struct scan *scan, struct found *found)
{
	struct slice name = slice_after(name_behind(scan, 1), ".");
	enum strength strength = name_strength(name);

	if (is_among(name, "pdo mysqli mysqli_connect mysql_connect getconnection ldap_bind"))
		return find_numbered_argument(scan, 3, found);
	if (is_among(name,
	             "login httpbasicauth setbasicauth networkcredential changeuserpassword") ||
	    (slice_is(name, "auth") && behind(scan, name.len + 1) == '.') ||
	    (behind(scan, 1) == '=' && slice_ends_with(name_behind(scan, 2), "auth")))
		return find_numbered_argument(scan, 2, found);
	if (strength < MAYBE_SECRET || !is_quote(peek(scan, 1)) ||
	    !find_value(scan, 1, "", found) || peek(scan, found->to + 1) != ')')
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	if (strength == SECRET && !slice_has(name, is_lower))
		return true;
	return strength == SECRET && !slice_starts_with(name, "get") ? is_mixed(value)
	                                                             : is_random(value);
}

/* At the bar of a table's row that has a name and its value. */
bool find_cell(struct scan *scan, struct found *found)
{
	size_t bar = peek(scan, 0) == '|' ? 1 : strlen(BOX_BAR);

	if (!is_blank(behind(scan, 1)) || scan->context->delimiter ||
	    (bar > 1 && !looking_at(scan, 0, BOX_BAR)))
		return false;

	struct slice name = name_behind(scan, skip_back(scan, 1, " \t"));

	if (name_strength(name) < MAYBE_SECRET ||
	    !is_line_prefix(line_behind(scan, distance_behind(scan, name.text) + 1)) ||
	    !find_value(scan, skip_ahead(scan, bar, " \t"), "", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	return is_mixed(value) && !slice_has_any(value, "(`");
}
