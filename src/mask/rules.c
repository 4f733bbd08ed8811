/* What a site adds to the built-in patterns: its stored secrets and its own expressions. */
#include <stdlib.h>

#include "mask/scan.h"

enum {
	/* A longer line is searched in overlapping windows. */
	PATTERN_WINDOW = 4096,
	PATTERN_OVERLAP = 1024,
};

struct mask_rules *mask_rules_new(void)
{
	struct mask_rules *rules = xcalloc(1, sizeof(*rules));

	atomic_init(&rules->references, 1);
	return rules;
}

struct mask_rules *mask_rules_hold(struct mask_rules *rules)
{
	atomic_fetch_add(&rules->references, 1);
	return rules;
}

void mask_rules_release(struct mask_rules *rules)
{
	if (!rules || atomic_fetch_sub(&rules->references, 1) > 1)
		return;
	for (size_t i = 0; i < rules->pattern_count; i++) {
		regfree(rules->patterns[i]);
		free(rules->patterns[i]);
	}
	mask_rules_release(rules->site);
	free(rules->patterns);
	free_wiped(rules->pieces);
	free_wiped(rules);
}

/* Escapes that mean something else here than their writer thinks, or take unbounded time. */
static bool check_escapes(const char *pattern, struct error *err)
{
	if (strstr(pattern, "(?"))
		return failure(err, REASON_INVALID,
		               "\"%s\" uses (?, which POSIX expressions lack. Use plain ( ), and "
		               "[Aa] for either case.",
		               pattern);
	for (const char *at = pattern; (at = strchr(at, '\\')) && at[1]; at += 2) {
		if (is_digit(at[1]))
			return failure(err, REASON_INVALID,
			               "\"%s\" has a back-reference, which can be very slow. Write "
			               "the part out again.",
			               pattern);
		if (at[1] == 'd' || at[1] == 'D')
			return failure(err, REASON_INVALID,
			               "\"%s\" uses \\%c, which POSIX expressions lack. Write %s.",
			               pattern, at[1], at[1] == 'd' ? "[0-9]" : "[^0-9]");
	}
	return true;
}

static bool add_pattern(struct mask_rules *rules, const char *pattern, struct error *err)
{
	if (!check_escapes(pattern, err))
		return false;

	regex_t *regex = xmalloc(sizeof(*regex));
	int code = regcomp(regex, pattern, REG_EXTENDED);

	if (code) {
		char cause[128];

		regerror(code, regex, cause, sizeof(cause));
		free(regex);
		return failure(err, REASON_INVALID,
		               "\"%s\" is not an extended regular expression: %s. See regex(7).",
		               pattern, cause);
	}
	if (regexec(regex, "", 0, NULL, 0) == 0) {
		regfree(regex);
		free(regex);
		return failure(
			err, REASON_INVALID,
			"\"%s\" also matches empty text. Make it need at least one character.",
			pattern);
	}
	rules->patterns =
		xreallocarray(rules->patterns, rules->pattern_count + 1, sizeof(*rules->patterns));
	rules->patterns[rules->pattern_count++] = regex;
	return true;
}

bool mask_pattern_check(const char *pattern, struct error *err)
{
	struct mask_rules *rules = mask_rules_new();
	bool ok = add_pattern(rules, pattern, err);

	mask_rules_release(rules);
	return ok;
}

static int compare_pieces(const void *a, const void *b)
{
	const struct mask_piece *first = a, *second = b;

	return memcmp(first->digest, second->digest, sizeof(first->digest));
}

static void add_piece(struct mask_rules *rules, const struct mask_piece *piece)
{
	unsigned char *longest = &rules->longest[piece->pair];

	rules->pieces[rules->piece_count++] = *piece;
	rules->hints[piece->hint / 8] |= (unsigned char)(1U << piece->hint % 8);
	rules->has_words |= piece->is_word;
	rules->first_bytes |= 1U << (piece->pair >> 5);
	if (piece->bound > *longest)
		*longest = piece->bound;
}

struct mask_rules *mask_rules_from_spec(const struct mask_spec *spec, struct mask_rules *site)
{
	struct mask_rules *rules = mask_rules_new();
	struct error checked_on_load;

	if (site)
		rules->site = mask_rules_hold(site);
	for (size_t i = 0; i < spec->patterns.len; i++)
		add_pattern(rules, spec->patterns.items[i], &checked_on_load);
	rules->salt = spec->salt;
	rules->pieces = xcalloc(spec->piece_count + 1, sizeof(*rules->pieces));
	for (size_t i = 0; i < spec->piece_count; i++)
		add_piece(rules, &spec->pieces[i]);
	qsort(rules->pieces, rules->piece_count, sizeof(*rules->pieces), compare_pieces);
	return rules;
}

static void mark_matches(struct scan *scan, const regex_t *regex, const char *line, size_t len,
                         int flags)
{
	for (regoff_t from = 0; from < (regoff_t)len;) {
		regmatch_t match = {.rm_so = from, .rm_eo = (regoff_t)len};

		if (regexec(regex, line, 1, &match, flags | REG_STARTEND) != 0)
			return;
		mark(scan, (size_t)match.rm_so, (size_t)match.rm_eo);
		from = match.rm_eo > match.rm_so ? match.rm_eo : match.rm_eo + 1;
	}
}

/* regexec can't say that a match has begun, so a line is held until it is whole. */
void scan_patterns(struct scan *scan, const struct mask_rules *rules)
{
	char line[PATTERN_WINDOW + 1];

	while (rules->pattern_count && scan->at < scan->len) {
		size_t len = 0;

		while (len < PATTERN_WINDOW && !is_line_end(peek(scan, len)))
			len++;
		if (scan->starved)
			return;

		bool cut = len == PATTERN_WINDOW;
		int flags =
			(cut ? REG_NOTEOL : 0) | (is_line_end(behind(scan, 1)) ? 0 : REG_NOTBOL);

		memcpy(line, scan->text + scan->at, len);
		line[len] = '\0';
		for (size_t i = 0; i < rules->pattern_count; i++)
			mark_matches(scan, rules->patterns[i], line, len, flags);
		explicit_bzero(line, len);
		scan->at += cut ? len - PATTERN_OVERLAP : len + 1;
	}
	scan->at = scan->len;
}

static bool has_hint(const struct mask_rules *rules, uint64_t rolling)
{
	unsigned hint = mask_hint(rolling);

	return rules->hints[hint / 8] >> hint % 8 & 1;
}

/* Whether the len bytes at the position are a piece of a secret. */
static bool is_piece(const struct scan *scan, const struct mask_rules *rules, size_t len,
                     bool is_word)
{
	struct mask_piece wanted;

	mask_digest(rules->salt, scan->text + scan->at, len, is_word, wanted.digest);
	return bsearch(&wanted, rules->pieces, rules->piece_count, sizeof(wanted), compare_pieces);
}

static bool is_inside_word(int before, int after)
{
	return is_alnum(before) && is_alnum(after);
}

/*
 * Text is held back on a coarse likeness only. Were it held just while it matched, an agent could
 * learn a secret byte by byte from which of its guesses came late.
 */
static size_t stored_length(struct scan *scan, const struct mask_rules *rules)
{
	size_t longest = rules->longest[pair_index(peek(scan, 0), peek(scan, 1))], matched = 0;
	uint64_t rolling = rules->salt;
	bool starts_word = rules->has_words && !is_inside_word(behind(scan, 1), peek(scan, 0));

	for (size_t len = 0; len < longest && !is_line_end(peek(scan, len));) {
		rolling = mask_hint_step(rolling, peek(scan, len++));

		/* Looks ahead whatever the hint says, so that holding back tells nothing. */
		bool is_word = starts_word && !is_inside_word(peek(scan, len - 1), peek(scan, len));

		if (!has_hint(rules, rolling))
			continue;
		if (is_piece(scan, rules, len, false) ||
		    (is_word && is_piece(scan, rules, len, true)))
			matched = len;
	}
	return matched;
}

void scan_stored(struct scan *scan, const struct mask_rules *rules)
{
	for (; rules->piece_count && scan->at < scan->len; scan->at++) {
		int first = scan->text[scan->at];

		if (!(rules->first_bytes >> (first & 31) & 1) || is_line_end(first))
			continue;

		size_t len = stored_length(scan, rules);

		if (scan->starved)
			return;
		if (len)
			mark(scan, 0, len);
	}
	scan->at = scan->len;
}
