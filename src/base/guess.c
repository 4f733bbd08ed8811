#include "base/guess.h"

#include <string.h>
#include <sys/param.h>

#include "base/ascii.h"

enum {
	UNGUESSABLE_BITS = 64,
	WORD_BITS = 12,
	NUMBER_BITS = 8,
	RANDOM_HEX_DIGITS = 24,
	/* Enough to tell for any key or token, and it bounds the search for repeats. */
	JUDGED_SECRET_BYTES = 1024,
};

/* Hex has too many short words and numbers for the estimate to do it justice. */
static bool has_random_hex(const char *text, size_t len)
{
	static const char digits[] = "0123456789abcdef";
	unsigned seen = 0;
	size_t run = 0;

	for (size_t i = 0; i < len; i++) {
		const char *digit = text[i] ? strchr(digits, to_lower(text[i])) : NULL;

		seen = digit ? seen | 1U << (digit - digits) : 0;
		run = digit ? run + 1 : 0;
		if (run >= RANDOM_HEX_DIGITS && __builtin_popcount(seen) >= 6)
			return true;
	}
	return false;
}

size_t word_length(const char *text, size_t len)
{
	size_t end = 1;

	if (is_digit(text[0])) {
		while (end < len && is_digit(text[end]))
			end++;
	} else if (is_letter(text[0])) {
		while (end < len && is_letter(text[end]) &&
		       (end == 1 ? is_upper(text[0]) || !is_upper(text[1])
		                 : is_upper(text[end]) == is_upper(text[end - 1])))
			end++;
	}
	return end;
}

static size_t piece_bits(const char *piece, size_t len)
{
	if (is_digit(piece[0]))
		return MIN(3 * len, NUMBER_BITS);
	if (!is_letter(piece[0]))
		return is_one_of(piece[0], " -_.") ? 1 : 4;

	size_t bits = MIN(4 * len, WORD_BITS), consonants = 0;

	/* Few words have three consonants in a row. */
	for (size_t i = 1; i < len; i++) {
		if (is_one_of(to_lower(piece[i]), "aeiouy") || piece[i] == piece[i - 1])
			consonants = 0;
		else if (++consonants >= 3)
			bits += 4;
	}
	return bits;
}

bool secret_is_guessable(const char *secret, size_t len)
{
	size_t bits = 0;

	len = MIN(len, JUDGED_SECRET_BYTES);
	for (size_t at = 0, size; at < len; at += size) {
		size = word_length(secret + at, len - at);
		if (size < 3 || !memmem(secret, at, secret + at, size))
			bits += piece_bits(secret + at, size);
	}
	return bits < UNGUESSABLE_BITS && !has_random_hex(secret, len);
}
