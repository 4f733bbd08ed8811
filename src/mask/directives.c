/* A name and its value with only blanks between them: options, directives and sentences. */
#include "mask/scan.h"

enum {
	MIN_BEARER_BYTES = 8,
	MAX_FILLER_WORDS = 4,
};

struct directive {
	struct slice name, before, earlier; /* earlier: the word before the name */
	struct slice value;
	enum strength strength;
	bool is_quoted, ends_line;
};

struct slice last_word(struct slice line)
{
	return slice_after(slice_trim(line, " \t"), " \t\"'(");
}

struct slice without_last_word(struct slice line)
{
	return (struct slice){line.text, (size_t)(last_word(line).text - line.text)};
}

static bool is_option(const struct directive *directive)
{
	/* A line of PAM's configuration can start with a dash. */
	return directive->name.text[0] == '-' &&
	       (directive->before.len || !is_among(directive->name, "-password -auth -session"));
}

static bool option_takes_secret(const struct scan *scan, const struct directive *directive)
{
	struct slice value = directive->value;

	/* The name of -pMy1pw is a value itself. */
	if (directive->name.text[1] == 'p' && slice_has(directive->name, is_digit))
		return false;
	/* In a program's help: --password PASSWORD, --token string, --password to use. */
	if (!scan->command && !directive->is_quoted && !is_mixed(value)) {
		if (is_prose_word(value) ||
		    is_among(value, "string strings value arg text str option options flag flags "
		                    "switch parameter argument description") ||
		    (!slice_has(value, is_lower) && slice_has(value, is_upper)))
			return false;
		if (is_line_prefix(without_last_word(directive->before)) && !directive->ends_line &&
		    (!directive->earlier.len || slice_last(directive->earlier) == ','))
			return false;
	}
	if (slice_is(directive->name, "--secret") && slice_has_any(slice_trim(value, "="), "="))
		return false;
	return fits_strength(value, directive->strength);
}

static bool stores_setting(struct slice before)
{
	return slice_contains(before, "config set ") || slice_contains(before, "consul kv put ") ||
	       slice_contains(before, "etcdctl put ") || slice_contains(before, "git config ");
}

/* Whether the words before the name say that a value follows it. */
static bool follows_setter(const struct directive *directive)
{
	struct slice second = last_word(without_last_word(directive->before));
	bool is_variable =
		slice_has_any(directive->name, "_-.") || !slice_has(directive->name, is_lower);

	if (is_among(second, "login configure machine neighbor user role username") &&
	    directive->strength == SECRET && !is_prose_word(directive->earlier))
		return true;
	if (stores_setting(directive->before) && directive->strength >= MAYBE_SECRET)
		return true;
	if (is_among(directive->name, "requirepass masterauth insecure-password auth_pass wpa-psk"))
		return true;
	return is_variable &&
	       is_among(directive->earlier,
	                "env setenv set setx -x -gx fastcgi_param uwsgi_param define "
	                "proxy_set_header add_header set-header");
}

static bool introduces_secret(const struct scan *scan, const struct directive *directive)
{
	struct slice value = directive->value, name = directive->name;
	enum strength strength = directive->strength;
	bool is_one_word = !slice_has_any(name, "_-.") && !slice_has(slice_from(name, 1), is_upper);

	if (is_option(directive))
		return option_takes_secret(scan, directive);
	if (!fits_strength(value, strength) || is_in_code(scan, directive->before))
		return directive->is_quoted && strength >= MAYBE_SECRET && is_mixed(value) &&
		       (strength == SECRET || is_random(value));
	if (follows_setter(directive))
		return directive->is_quoted || is_mixed(value) ||
		       (!is_prose_word(value) && (directive->ends_line || !is_one_word ||
		                                  slice_contains(directive->before, "machine ")));
	/* As in SQL, but not: grep password 'file' */
	if (directive->is_quoted && strength == SECRET && !slice_has_any(value, " "))
		return !scan->command || is_upper(slice_last(name)) || is_mixed(value) ||
		       is_among(directive->earlier, "with encrypted login");
	if (directive->is_quoted && strength == SECRET)
		return is_upper(slice_last(name)) || is_line_prefix(directive->before) ||
		       is_among(directive->earlier, "with encrypted login");
	if (!directive->is_quoted && slice_has_any(value, "(") && slice_has_any(value, ")") &&
	    !is_generated(value))
		return false;
	/* A line of two words, as in netrc, msmtprc or slapd.conf. */
	if (directive->ends_line && is_line_prefix(directive->before)) {
		if (is_mixed(value))
			return strength >= MAYBE_SECRET || is_random(value) ||
			       is_among(name, "community");
		if (slice_ends_with(name, "-pass") && !directive->before.len)
			strength = SECRET;
		return strength == SECRET && !is_prose_word(value) &&
		       !is_among(value, "string text str varchar bytes") &&
		       !is_one_of(slice_last(value), ".:,") &&
		       !(is_one_word && is_upper(name.text[0])) &&
		       !slice_has_any(directive->before, "#*/;-");
	}
	/* In a sentence. */
	if (scan->command &&
	    is_among(slice_before(slice_trim(directive->before, " "), " "), "grep egrep zgrep rg"))
		return false;
	if (strength == SECRET)
		return is_mixed(value) && !is_resource_name(value) && !slice_has_any(value, "=") &&
		       !slice_is(name, "authorization");
	if (strength == MAYBE_SECRET)
		return is_random(value) && !slice_has_any(value, "-");
	return is_random(value) && is_generated(value) && directive->ends_line &&
	       !names_public_value(directive->earlier);
}

/* Steps over what stands between a name and its value, as in "password is x" and "secret 5 x". */
static size_t skip_filler(struct scan *scan, size_t at, struct directive *directive)
{
	struct slice word = name_ahead(scan, at);

	if (peek(scan, at + word.len) != ' ')
		return at;
	if (is_among(word, "0 5 7 8 9") && is_among(directive->name, "password secret key")) {
		directive->strength =
			is_random(name_ahead(scan, at + 2)) || directive->strength >= MAYBE_SECRET
				? SECRET
				: directive->strength;
		return at + 2;
	}
	for (int i = 0; i < MAX_FILLER_WORDS && directive->name.text[0] != '-'; i++) {
		if (peek(scan, at + word.len) != ' ' ||
		    !is_among(word, "is was has been now set reset changed to -"))
			break;
		at += word.len + 1;
		word = name_ahead(scan, at);
	}
	return at;
}

/* After Bearer or Basic, wherever it stands. */
static bool find_after_scheme(struct scan *scan, struct slice scheme, struct found *found)
{
	if (!find_value(scan, 1, "\"'", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	if (value.len < MIN_BEARER_BYTES)
		return false;
	if (slice_is(scheme, "basic"))
		return is_encoded_secret(value);
	return !slice_starts_with(value, "realm=") && !slice_starts_with(value, "error=") &&
	       (is_mixed(value) ||
	        (is_upper(scheme.text[0]) && slice_has_any(value, "-_") && value.len >= 16));
}

/* After the "is" of "The password for bob is x". */
static bool find_after_owner(struct scan *scan, struct found *found)
{
	struct slice before = without_last_word(without_last_word(line_behind(scan, 3)));

	return name_strength(last_word(before)) == SECRET && find_value(scan, 1, "", found) &&
	       is_mixed(slice_ahead(scan, found->from, found->to));
}

/* At the first blank or NUL after a word. */
bool find_after_word(struct scan *scan, struct slice word, struct found *found)
{
	if (word.len == 2 && (slice_is(word, "by") || slice_is(word, "as")))
		return find_identification(scan, found);
	if (word.len == 2 && slice_is(word, "is") &&
	    slice_is(last_word(without_last_word(line_behind(scan, 3))), "for"))
		return find_after_owner(scan, found);
	/* ipsec.secrets */
	if (behind(scan, word.len + 2) == ':' && is_among(word, "eap xauth ntlm") &&
	    peek(scan, 1) == '"')
		return find_value(scan, 1, "", found);
	if (to_lower(word.text[0]) == 'b' && is_among(word, "bearer basic"))
		return find_after_scheme(scan, word, found);

	struct directive directive = {.name = word, .strength = name_strength(word)};

	if (directive.strength == NOT_SECRET || (peek(scan, 0) == '\0' && word.text[0] != '-'))
		return false;
	directive.before = line_behind(scan, word.len + 1);
	directive.earlier = last_word(directive.before);
	if ((is_one_of(slice_last(directive.before), "/=") && !stores_setting(directive.before)) ||
	    (slice_last(directive.before) == '$' &&
	     !slice_is(last_word(without_last_word(directive.before)), "set")))
		return false;
	if (slice_last(directive.before) == '$')
		directive.earlier = slice_of("set");

	size_t at = skip_filler(scan, skip_ahead(scan, 1, " \t"), &directive);

	if ((is_one_of(peek(scan, at), "-=:|") && !is_generated_ahead(scan, at)) ||
	    !find_value(scan, at, "", found))
		return false;
	if (slice_is(word, "authorization") && found->ending.kind == ENDS_WITH_QUOTE)
		return find_credentials(scan, at, found);
	/* Between NULs an argument is whole, blanks and all. */
	if (peek(scan, 0) == '\0' ||
	    (slice_is(word, "wpa-psk") && !scan->command && !is_quote(peek(scan, at))))
		*found = measure(scan, at, (struct ending){ENDS_WITH_LINE, ""});
	directive.value = slice_ahead(scan, found->from, found->to);
	directive.is_quoted = found->ending.kind == ENDS_WITH_QUOTE;
	directive.ends_line = is_line_end(peek(scan, skip_ahead(scan, found->to, "\"'; \t\\")));
	/* This quote closes a text that the name is in. */
	if (directive.is_quoted && !found->goes_on && is_line_end(peek(scan, found->to)))
		return false;
	return introduces_secret(scan, &directive);
}
