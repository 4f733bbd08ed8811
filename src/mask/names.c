/* Secrets known by the name that they are given: assignments, headers and fields. */
#include <strings.h>

#include "mask/scan.h"

enum {
	MAX_COMMAND_LOOK = 200,
	MIN_COOKIE_BYTES = 8,
	MIN_PLAIN_BYTES = 8,
	MAX_ITEMS = 16,
	MAX_QUOTED_LINES = 8,
};

/* Makes one name of the words of "API key" and of "Unseal Key 1". */
static struct slice widen_name(const struct scan *scan, struct slice name)
{
	for (int i = 0; i < 2 && (is_number(name) || slice_starts_with(name, "key")); i++) {
		size_t back = distance_behind(scan, name.text) + 1;
		struct slice earlier = name_behind(scan, back + 1);

		if (behind(scan, back) != ' ' || !earlier.len || !is_letter(earlier.text[0]) ||
		    (is_number(name) && slice_is(earlier, "pass")))
			break;
		name = (struct slice){earlier.text, earlier.len + 1 + name.len};
	}
	return name;
}

/* The name of `password: str =` and of `password string =` comes before the type. */
static struct slice skip_type(const struct scan *scan, struct slice name)
{
	if (!slice_starts_with(name, "str") || !is_among(name, "str string"))
		return name;

	struct slice earlier =
		name_behind(scan, skip_back(scan, distance_behind(scan, name.text) + 1, " :&"));

	return earlier.len ? earlier : name;
}

/* Back over the remark in "password (shown once): x". */
static size_t skip_remark(struct scan *scan, size_t back)
{
	if (behind(scan, back) != ')' || peek(scan, 0) != ':')
		return back;

	struct slice remark = slice_after(line_behind(scan, back), "(");
	size_t space = back + remark.len + 1;

	if (behind(scan, space) != ' ')
		return back;
	return is_mixed(name_ahead(scan, 2)) || is_generated_ahead(scan, 2) ? space + 1 : back;
}

/* Returns where the value starts, or 0 if this is a comparison or a part of something else. */
static size_t skip_operator(struct scan *scan)
{
	int next = peek(scan, 1);

	if (peek(scan, 0) == '=' && is_one_of(next, "=~>") && is_alnum(behind(scan, 1)) &&
	    is_generated_ahead(scan, 1))
		return 1;
	if (peek(scan, 0) == '=')
		return next == '=' || next == '~' ? 0
		                                  : skip_ahead(scan, next == '>' ? 2 : 1, " \t");
	if (next == ':') /* LDIF's Base64, or a namespace */
		return peek(scan, 2) == ' ' ? 3 : 0;
	return skip_ahead(scan, next == '=' ? 2 : 1, " \t");
}

bool find_credentials(struct scan *scan, size_t at, struct found *found)
{
	at = skip_ahead(scan, at, "\\\"'[");

	struct slice scheme = name_ahead(scan, at);
	bool has_scheme = scheme.len && scheme.len <= 16 && peek(scan, at + scheme.len) == ' ' &&
	                  !is_random(scheme);

	if (has_scheme)
		at += scheme.len + 1;
	if (!find_value(scan, at, "\"'", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	/* Token token="x" is found as an assignment. */
	if (slice_last(value) == '=' && name_strength(value) >= MAYBE_SECRET)
		return false;
	if (has_scheme &&
	    is_among(scheme, "basic bearer token apikey key bot splunk ssws oauth geniekey"))
		return !is_prose_word(value) && !is_among(value, "token auth header scheme") &&
		       (!slice_has_any(value, "{(") || is_generated(value));
	return is_mixed(value) && !slice_has_any(value, "(");
}

/* With a colon, many a name is a file, a program or a test's result. */
static bool labels_something_else(const struct label *label)
{
	int before = slice_last(label->before);

	if (slice_ends_with(label->before, "checksum/"))
		return true;
	if (label->quoted) /* the branches of ?: */
		return slice_contains(label->before, "? \"");
	if (before == '/' || slice_ends_with(label->before, "::"))
		return true;
	if (slice_is(label->name, "pass") && is_upper(slice_last(label->name)))
		return true;
	/* Without a space it is a field of an ARN or the like, but for OpenSSL's pass:x. */
	return label->value_at == 1 && label->strength < SECRET &&
	       (before == ':' || slice_is(label->name, "passwd") ||
	        slice_has_any(label->name, ".") || is_digit(slice_last(label->name)));
}

/* Whether the quote at the value closes a text that the name is in, as in input("Password: "). */
static bool closes_text(struct scan *scan, const struct label *label)
{
	int quote = peek(scan, label->value_at);
	struct slice before = label->before;
	bool is_open = false;

	if (label->quoted || !is_quote(quote))
		return false;
	for (size_t i = 0; i < before.len; i++)
		if (before.text[i] == quote && (is_open || !i || !is_letter(before.text[i - 1])))
			is_open = !is_open;

	int next = peek(scan, label->value_at + 1);

	return is_open && (slice_last(before) == quote || !(is_alnum(next) || is_quote(next)));
}

static bool reports_failure(struct slice before)
{
	return slice_contains(before, "error") || slice_contains(before, "fail") ||
	       slice_contains(before, "cannot") || slice_contains(before, "unable") ||
	       slice_contains(before, "could not") || slice_contains(before, "invalid");
}

/* Among the next few words. */
static bool has_prose_word(struct scan *scan, size_t at)
{
	for (int i = 0; i < 4 && peek(scan, at) == ' '; i++) {
		struct slice word = name_ahead(scan, at + 1);

		if (is_prose_word(word))
			return true;
		at += 1 + word.len;
	}
	return false;
}

/* As in "token: signature is invalid" or "error reading secret: 403 Forbidden". */
static bool is_prose(struct scan *scan, const struct label *label, const struct found *found)
{
	struct slice value = slice_ahead(scan, found->from, found->to);
	bool goes_on = is_blank(peek(scan, found->to)) && is_alnum(peek(scan, found->to + 1));
	bool is_in_sentence = !label->starts_line &&
	                      !is_one_of(slice_last(slice_trim(label->before, " ")), "{,(") &&
	                      !is_quote(slice_last(label->before));
	bool is_field = !label->spaced || slice_has_any(label->name, "_-.");

	if (is_random(value) || is_generated(value) ||
	    (!label->spaced && slice_contains(label->before, "-pass")))
		return false;
	if (slice_last(value) == ':' || (is_number(value) && value.len <= 3 && goes_on))
		return true;
	if (slice_is(label->name, "secret") && is_resource_name(value) &&
	    is_among(slice_after(value, "-"), "tls cert certs creds credentials"))
		return true;
	if (is_mixed(value))
		return is_in_sentence && is_resource_name(value) &&
		       is_among(label->name, "secret secrets credentials credential auth");
	if (slice_is(label->name, "passwd") && label->before.len == 0 &&
	    !slice_has(value, is_digit))
		return true;
	if (is_prose_word(value))
		return goes_on || !label->starts_line || !label->before.len;
	if (goes_on && name_strength(value) != NOT_SECRET)
		return is_upper(value.text[0]) || is_prose_word(name_ahead(scan, found->to + 1));
	if (!is_in_sentence)
		return goes_on && label->strength < SECRET &&
		       (is_among(label->name, "token secret pass") ||
		        has_prose_word(scan, found->to));
	if (reports_failure(label->before) || (label->strength < SECRET && !is_field))
		return true;
	/* The next word may be another field's name. */
	return goes_on &&
	       !is_one_of(peek(scan, found->to + 1 + name_ahead(scan, found->to + 1).len), ":=");
}

/* Whether what follows NAME=value is a command to run with it, and not more of the value. */
static bool is_followed_by_command(struct scan *scan, size_t at)
{
	size_t from = skip_ahead(scan, at, " \t");
	struct slice rest = slice_ahead(scan, at, line_end_ahead(scan, at, at + MAX_COMMAND_LOOK));
	struct slice first = name_ahead(scan, from);

	if (slice_contains(rest, " -") || slice_contains(rest, " &&") ||
	    slice_contains(rest, " | "))
		return true;
	return is_one_of(peek(scan, from), "/.") || slice_has_any(first, "._") ||
	       is_among(first,
	                "psql mysql mysqldump mariadb redis-cli mongo mongosh docker podman "
	                "kubectl helm terraform ansible ansible-playbook make npm npx yarn "
	                "node python python3 ruby rails rake bundle php java go cargo sh bash "
	                "sudo env exec nohup curl git gh aws az gcloud vault consul restic borg "
	                "ssh sshpass rsync");
}

/* A bare value may have blanks where something else ends it: the line, a quote or a semicolon. */
static void extend_value(struct scan *scan, const struct label *label, struct found *found)
{
	int before = slice_last(label->before);
	struct slice earlier = slice_after(slice_trim(label->before, " \"'"), " ");
	const char *also = before == '"' ? "\"" : before == '\'' ? "'" : "";

	if (scan->command) {
		struct found phrase =
			measure(scan, found->from, (struct ending){ENDS_WITH_PHRASE, also});

		if (*also && slice_is(earlier, "echo") && looking_at(scan, phrase.to + 1, " >") &&
		    !is_followed_by_command(scan, found->to))
			*found = phrase;
		/* Elsewhere the quoted words might be a command, which must stay in sight. */
		if (*also && is_among(earlier, "-e --env export"))
			*found = phrase;
		return;
	}
	if (is_in_code(scan, label->before) || (label->quoted && !label->starts_line))
		return;
	if ((scan->context->source & SOURCE_JOINED) && !label->spaced) {
		*found = measure(scan, found->from, (struct ending){ENDS_WITH_PHRASE, ""});
		return;
	}
	/* An environment has one variable a line, with any sign in its value. */
	if (!label->spaced && !*also && label->starts_line && !slice_has(label->name, is_lower) &&
	    peek(scan, found->to) > ' ' && peek(scan, found->to + 1) != ' ')
		*found = measure(scan, found->from, (struct ending){ENDS_WITH_BLANK, ""});
	if (label->spaced && label->starts_line && !*also) {
		if (!label->quoted)
			*found = measure(scan, found->from, (struct ending){ENDS_WITH_LINE, ""});
		return;
	}
	if (!is_blank(peek(scan, found->to)) ||
	    is_random(slice_ahead(scan, found->from, found->to)) ||
	    is_followed_by_command(scan, found->to))
		return;
	if (before == ';' && !label->starts_line)
		also = ";\"'";
	else if (!label->starts_line && (!*also || label->spaced))
		return;
	*found = measure(scan, found->from, (struct ending){ENDS_WITH_PHRASE, also});
}

/* Moves to the default in ${NAME:-default}, or to the first of ["a", "b"]. */
static size_t skip_wrapping(struct scan *scan, const struct label *label, const char **also)
{
	size_t at = label->value_at, inner = at + (peek(scan, at) == '"');

	if (slice_ends_with(label->before, "${") && peek(scan, 0) == ':') {
		*also = "}";
		return at + is_one_of(peek(scan, at), "-");
	}
	if (looking_at(scan, inner, "${")) {
		size_t end = inner + 2 + name_ahead(scan, inner + 2).len;

		if (peek(scan, end) != ':' || is_one_of(peek(scan, end + 1), "?+"))
			return at;
		*also = "}";
		return end + 1 + is_one_of(peek(scan, end + 1), "-=");
	}
	if (looking_at(scan, at, "!!") && is_among(name_ahead(scan, at + 2), "str binary"))
		return skip_ahead(scan, at + 2 + name_ahead(scan, at + 2).len, " ");
	if (peek(scan, at) == '&' && label->spaced) { /* a YAML anchor */
		size_t end = at + 1 + name_ahead(scan, at + 1).len;

		return peek(scan, end) == ' ' ? end + 1 : at;
	}
	return peek(scan, at) == '[' && is_quote(peek(scan, at + 1)) ? at + 1 : at;
}

static const char *separators_of(const struct label *label)
{
	int before = slice_last(label->before);

	if (before == '?' || before == '&')
		return "&\"'";
	if (before == ';' && !label->starts_line)
		return ";";
	return label->quoted ? ",}" : "";
}

/* Notes a value that is on the lines below: a YAML block, or a mapping with a `value`. */
static bool opens_block(struct scan *scan, const struct label *label)
{
	size_t at = label->value_at;
	size_t indent = label->before.len;

	if (is_one_of(peek(scan, at), "|>") &&
	    is_line_end(peek(scan, skip_ahead(scan, at + 1, "+-2")))) {
		if (!scan->command && label->strength >= MAYBE_SECRET && label->starts_line)
			scan->context->block_indent = indent + 1;
		return true;
	}
	if (is_line_end(peek(scan, at)) ||
	    (peek(scan, at) == '{' &&
	     (peek(scan, at + 1) <= ' ' || is_one_of(peek(scan, at + 1), "\"'\\")))) {
		if (label->strength >= MAYBE_SECRET && label->strength != ALWAYS_SECRET)
			expect_value(scan->context, label->strength);
		return true;
	}
	return false;
}

/* In NAME=value, a word that is no setting, identifier or file is taken for a secret. */
static bool fits_label(struct scan *scan, const struct label *label, struct slice value)
{
	bool is_environment =
		peek(scan, 0) == '=' && !label->spaced && !slice_has(label->name, is_lower);

	size_t end = (size_t)(value.text - slice_ahead(scan, 0, 1).text) + value.len;

	/* As in a program's help: --token=TOKEN */
	if (!slice_has(value, is_lower) && value.len <= label->name.len &&
	    !slice_has(value, is_digit) &&
	    strncasecmp(label->name.text + label->name.len - value.len, value.text, value.len) == 0)
		return false;
	if (label->strength == IF_MIXED && is_environment && label->starts_line && !scan->command &&
	    slice_ends_with(label->name, "_key") && peek(scan, end) == ' ' &&
	    is_letter(peek(scan, end + 1)))
		return !is_followed_by_command(scan, end) && !is_location(value);
	if (label->strength == IF_RANDOM && is_environment && is_mixed(value) &&
	    slice_has(value, is_upper) && slice_has(value, is_lower))
		return true;
	if (slice_is(label->name, "credentials") && peek(scan, 0) == '=' && !label->spaced)
		is_environment = true;
	if (label->strength == IF_MIXED && is_environment && value.len >= MIN_PLAIN_BYTES &&
	    !slice_has_any(value, "_.") &&
	    !(slice_has_any(value, ":") && slice_contains(label->name, "key")))
		return fits_strength(value, MAYBE_SECRET);
	return fits_strength(value, label->strength);
}

/* The rest of ["a", "b"], and of a plan's "old" -> "new". */
static void mark_further_items(struct scan *scan, const struct found *first, const char *joint,
                               enum strength strength)
{
	struct found item = *first;

	for (int i = 0; i < MAX_ITEMS && looking_at(scan, item.to + 1, joint); i++) {
		size_t at = skip_ahead(scan, item.to + 1 + strlen(joint), " ");

		if (!is_quote(peek(scan, at)) || !find_value(scan, at, "", &item))
			return;
		if (!fits_strength(slice_ahead(scan, item.from, item.to), strength))
			return;
		mark(scan, item.from, item.to);
	}
}

static bool find_assigned(struct scan *scan, const struct label *label, struct found *found)
{
	bool colon = peek(scan, 0) == ':' && peek(scan, 1) != '=';
	const char *also = separators_of(label);

	/* PASSWORD= is empty, whatever follows the space. */
	if (peek(scan, 0) == '=' && is_blank(peek(scan, 1)) && !is_blank(behind(scan, 1)) &&
	    !is_quote(peek(scan, label->value_at)) && (scan->command || !label->starts_line))
		return false;
	if (slice_ends_with(label->before, "${") && is_one_of(peek(scan, 1), "?+" DIGITS))
		return false;
	if (opens_block(scan, label) || closes_text(scan, label))
		return false;

	size_t at = skip_wrapping(scan, label, &also);

	/* ODBC's quotes. */
	if (peek(scan, at) == '{' && *also == ';') {
		*found = measure(scan, at + 1, (struct ending){ENDS_WITH_QUOTE, "}"});

		struct slice inner = slice_ahead(scan, found->from, found->to);

		return peek(scan, found->to) == '}' &&
		       (is_mixed(inner) || slice_has_any(inner, "; "));
	}
	if ((label->quoted && is_one_of(peek(scan, at), "{[")) ||
	    !find_value(scan, at, also, found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);
	bool is_bare = found->ending.kind != ENDS_WITH_QUOTE;

	if (!fits_label(scan, label, value))
		return false;
	/* A log's field, as in token=expired. */
	if (!colon && !label->spaced && label->strength != ALWAYS_SECRET &&
	    is_lower(label->name.text[0]) && is_state_word(value))
		return false;
	if (label->strength != ALWAYS_SECRET &&
	    (is_code(scan, label, found) || (is_bare && colon && is_prose(scan, label, found))))
		return false;
	if (is_bare &&
	    (label->strength >= MAYBE_SECRET || (label->starts_line && !label->spaced) ||
	     (scan->context->source & SOURCE_JOINED)) &&
	    *also != '}')
		extend_value(scan, label, found);
	if (!is_bare && !scan->command && label->starts_line && !label->spaced && !label->quoted &&
	    peek(scan, found->to) == '\n') {
		scan->context->open_quote = *found->ending.also;
		scan->context->quoted_lines = MAX_QUOTED_LINES;
	}
	if (!is_bare && !scan->command)
		mark_further_items(scan, found, peek(scan, label->value_at) == '[' ? "," : " ->",
		                   label->strength);
	return true;
}

/* At the = of one of a Cookie header's pairs. */
static bool find_cookie(struct scan *scan, struct slice name, struct found *found)
{
	if (is_among(name, "path domain expires max-age samesite priority") ||
	    !find_value(scan, 1, ";\"'", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	return name_strength(name) != NOT_SECRET ||
	       (value.len >= MIN_COOKIE_BYTES && is_mixed(value));
}

/* As in "A temporary password is generated for root@localhost: x". */
static bool ends_announcement(struct scan *scan, const struct label *label)
{
	struct slice before = label->before;
	bool may_be = peek(scan, 0) == ':' && label->spaced && !label->quoted;
	const char *word = may_be ? memmem(before.text, before.len, "assword ", 8) : NULL;

	if (may_be && slice_is(label->name, "is") &&
	    name_strength(last_word(before)) >= MAYBE_SECRET)
		return true;
	if (!word || reports_failure(before))
		return false;

	struct slice between = slice_from(before, (size_t)(word - before.text) + 8);

	if (slice_has_any(between, ":=,") ||
	    !is_among(between.len ? slice_before(between, " ") : label->name, "is for was set of"))
		return false;
	return is_line_end(
		peek(scan, measure(scan, label->value_at, (struct ending){ENDS_WITH_WORD, ""}).to));
}

/* At = or :. */
bool find_assignment(struct scan *scan, struct found *found)
{
	size_t gap = skip_back(scan, skip_back(scan, 1, "?+|"), " \t");
	size_t last = skip_back(scan, gap, "\"'\\][`*");
	struct slice name = name_behind(scan, skip_remark(scan, last));

	/* grep -n puts 12- before a line of context. */
	if (name.len && is_digit(name.text[0]) && is_number(slice_before(name, "-")) &&
	    slice_has_any(name, "-"))
		name = slice_from(name, slice_before(name, "-").len + 1);
	if (!name.len || (is_digit(name.text[0]) && !is_blank(peek(scan, 1)) && last == 1 &&
	                  !scan->context->section))
		return false;
	/* Sendmail's AuthInfo. */
	if (slice_is(name, "p") && behind(scan, 2) == '"' &&
	    slice_contains(line_behind(scan, 1), "authinfo"))
		return find_value(scan, 1, "\"", found);
	if (scan->context->in_cookies && peek(scan, 0) == '=')
		return find_cookie(scan, name, found);

	struct label label = {.name = skip_type(scan, name)};

	if (peek(scan, 0) == ':' || gap > 1)
		label.name = widen_name(scan, label.name);
	label.value_at = skip_operator(scan);
	if (!label.value_at)
		return false;
	label.quoted = last > gap && behind(scan, last - 1) != '*';
	label.spaced = is_blank(peek(scan, label.value_at - 1));
	label.before = line_behind(scan, distance_behind(scan, label.name.text) + 1);
	label.strength = field_strength(scan, &label);
	if (label.strength == NOT_SECRET && ends_announcement(scan, &label))
		label.strength = IF_MIXED;
	if (label.strength == NOT_SECRET)
		return false;
	label.starts_line = is_line_prefix(label.before);
	if (slice_ends_with(name, "authorization"))
		return find_credentials(scan, label.value_at, found);
	if (peek(scan, 0) == ':' && label.strength != ALWAYS_SECRET &&
	    labels_something_else(&label))
		return false;
	if (is_among(name, "pwd oldpwd") && peek(scan, label.value_at) == '/')
		return false;
	return find_assigned(scan, &label, found);
}

/* At the %3D of a URL within a URL. */
bool find_escaped_assignment(struct scan *scan, struct found *found)
{
	struct slice name = name_behind(scan, 1);

	if (behind(scan, name.len + 1) == '%')
		name = slice_from(name, 2);

	enum strength strength = name_strength(name);

	if (strength == NOT_SECRET || !looking_at(scan, 0, "%3D") ||
	    !find_value(scan, 3, "&\"'", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);
	const char *next = memmem(value.text, value.len, "%26", 3);

	if (next)
		*found = (struct found){.from = found->from,
		                        .to = found->from + (size_t)(next - value.text)};
	return fits_strength(slice_ahead(scan, found->from, found->to), strength);
}
