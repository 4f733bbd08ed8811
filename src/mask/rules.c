/* What a site adds to the built-in patterns: its stored secrets and its own expressions. */
#include <stdlib.h>

#include "base/io.h"
#include "mask/scan.h"

enum {
	/* A shorter one would turn up in ordinary text, which would give it away. */
	MIN_SECRET_BYTES = 4,
	SECRET_PIECE_BYTES = 128,
	/* No byte: it ends the digest of a secret that counts only as a whole word. */
	WORD_END = 256,
	/* A longer line is searched in overlapping windows. */
	PATTERN_WINDOW = 4096,
	PATTERN_OVERLAP = 1024,
};

struct mask_rules *mask_rules_new(void)
{
	struct mask_rules *rules = xcalloc(1, sizeof(*rules));

	atomic_init(&rules->references, 1);
	random_bytes(&rules->key, sizeof(rules->key));
	return rules;
}

struct mask_rules *mask_rules_extend(struct mask_rules *site)
{
	struct mask_rules *rules = mask_rules_new();

	rules->site = mask_rules_hold(site);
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
	free_wiped(rules->digests);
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

bool mask_rules_add_pattern(struct mask_rules *rules, const char *pattern, struct error *err)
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

/* It keeps the text out of memory. It need not resist a reader of memory, who has the master key.
 */
static uint64_t digest_step(uint64_t digest, int byte)
{
	digest = (digest ^ (uint64_t)byte) * 0x9e3779b97f4a7c15U;
	return digest ^ digest >> 29;
}

static uint64_t *digest_slot(const struct mask_rules *rules, uint64_t digest)
{
	size_t i = (size_t)digest & (rules->digest_slots - 1);

	while (rules->digests[i] && rules->digests[i] != digest)
		i = (i + 1) & (rules->digest_slots - 1);
	return &rules->digests[i];
}

static void grow_digests(struct mask_rules *rules)
{
	uint64_t *old = rules->digests;
	size_t old_slots = rules->digest_slots;

	rules->digest_slots = old_slots ? old_slots * 2 : 256;
	rules->digests = xcalloc(rules->digest_slots, sizeof(*old));
	for (size_t i = 0; i < old_slots; i++)
		if (old[i])
			*digest_slot(rules, old[i]) = old[i];
	free_wiped(old);
}

static void add_piece(struct mask_rules *rules, const unsigned char *piece, size_t len,
                      bool is_word)
{
	unsigned char *longest = &rules->longest[pair_index(piece[0], piece[1])];
	size_t bound = (len + 15) / 16 * 16;
	uint64_t digest = rules->key;

	for (size_t i = 0; i < len; i++)
		digest = digest_step(digest, piece[i]);
	if (is_word)
		digest = digest_step(digest, WORD_END);
	rules->has_words |= is_word;
	if (++rules->digest_count * 8 > rules->digest_slots)
		grow_digests(rules);
	*digest_slot(rules, digest) = digest;
	rules->first_bytes |= 1U << (piece[0] & 31);
	if (bound > *longest)
		*longest = (unsigned char)bound;
}

/* Line by line, so that a whole line is never held back, and in pieces, which bounds the work. */
static void add_pieces(struct mask_rules *rules, const char *secret, size_t len, bool is_word)
{
	const unsigned char *bytes = (const unsigned char *)secret;

	for (size_t start = 0, end = 0; start < len; start = ++end) {
		while (end < len && !is_line_end(bytes[end]))
			end++;

		bool is_long = end - start > SECRET_PIECE_BYTES;

		for (; end - start > SECRET_PIECE_BYTES; start += SECRET_PIECE_BYTES / 2)
			add_piece(rules, bytes + start, SECRET_PIECE_BYTES, false);
		if (end - start >= MIN_SECRET_BYTES)
			add_piece(rules, bytes + start, end - start, is_word && !is_long);
	}
}

void mask_rules_add_secret(struct mask_rules *rules, const char *secret, size_t len)
{
	add_pieces(rules, secret, len, false);
}

void mask_rules_add_password(struct mask_rules *rules, const char *password, size_t len)
{
	add_pieces(rules, password, len, secret_is_guessable(password, len));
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
	uint64_t digest = rules->key;
	bool starts_word = rules->has_words && !is_inside_word(behind(scan, 1), peek(scan, 0));

	for (size_t len = 0; len < longest && !is_line_end(peek(scan, len));) {
		digest = digest_step(digest, peek(scan, len++));
		if (*digest_slot(rules, digest))
			matched = len;
		if (starts_word && !is_inside_word(peek(scan, len - 1), peek(scan, len)) &&
		    *digest_slot(rules, digest_step(digest, WORD_END)))
			matched = len;
	}
	return matched;
}

void scan_stored(struct scan *scan, const struct mask_rules *rules)
{
	for (; rules->digest_count && scan->at < scan->len; scan->at++) {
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
