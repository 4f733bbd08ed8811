/*
 * What the finders of secrets share. Each walks the same window of the stream at its own pace and
 * marks bytes. A step looks a bounded way back and ahead; if it needs a byte that has not come, it
 * is starved, changes nothing, and is tried again later. So splitting can't change the result.
 */
#pragma once

#include <regex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "policy/mask.h"

enum {
	LOOK_BEHIND = 256,
	SECRET_BUCKETS = 1024,
	/* What peek gives past the end. */
	END = -1,
};

struct mask_rules {
	atomic_uint references;
	struct mask_rules *site; /* what these extend, or NULL */
	regex_t **patterns;
	size_t pattern_count;

	uint64_t key;
	uint64_t *digests; /* an open hash set; 0 is free */
	size_t digest_count, digest_slots;
	/* By a few bits of the first two bytes: a bound on the length of secrets that start so. */
	unsigned char longest[SECRET_BUCKETS];
	uint32_t first_bytes;
	bool has_words; /* some secrets count only as whole words */
};

struct scan {
	const unsigned char *text;
	unsigned char *marks;
	size_t len;
	bool final;   /* the stream ends at len */
	bool command; /* the text is a command line */
	size_t at;    /* the finder's position */
	bool starved;
};

static inline int peek(struct scan *scan, size_t ahead)
{
	if (scan->at + ahead < scan->len)
		return scan->text[scan->at + ahead];
	scan->starved |= !scan->final;
	return END;
}

/* 1 is the previous byte. What is out of sight reads as a newline. */
static inline int behind(const struct scan *scan, size_t back)
{
	return back <= LOOK_BEHIND && back <= scan->at ? scan->text[scan->at - back] : '\n';
}

static inline void mark(struct scan *scan, size_t from, size_t to)
{
	memset(scan->marks + scan->at + from, 1, to - from);
}

/* Unlike <ctype.h>, these ignore the locale. */
static inline bool is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_upper(int c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool is_letter(int c)
{
	return is_upper(c) || (c >= 'a' && c <= 'z');
}

static inline bool is_alnum(int c)
{
	return is_letter(c) || is_digit(c);
}

static inline bool is_blank(int c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_line_end(int c)
{
	return c == '\n' || c == '\r' || c == '\0' || c == END;
}

static inline bool is_one_of(int c, const char *set)
{
	for (; *set; set++)
		if (c == *set)
			return true;
	return false;
}

static inline int to_lower(int c)
{
	return is_upper(c) ? c - 'A' + 'a' : c;
}

static inline bool looking_at(struct scan *scan, size_t ahead, const char *text)
{
	for (; *text; text++)
		if (peek(scan, ahead++) != *text)
			return false;
	return true;
}

/* How a secret ends. */
struct ending {
	enum {
		ENDS_WITH_TOKEN, /* at anything but letters, digits and also */
		ENDS_WITH_WORD,  /* at white space, punctuation that closes, or any of also */
		ENDS_WITH_LINE,
		ENDS_WITH_QUOTE, /* at also, which is the closing text */
	} kind;
	const char *also;
};

/* A secret's place, relative to the position. A long one is followed to its end later. */
struct found {
	size_t from, to;
	bool goes_on;
	struct ending ending;
};

/* Finds where a secret that starts at from ends. */
struct found measure(struct scan *scan, size_t from, struct ending ending);

/* Each says whether a secret starts at, or is introduced at, the position. */
bool find_token(struct scan *scan, struct found *found);
bool find_url_password(struct scan *scan, struct found *found);
bool find_option(struct scan *scan, struct found *found);
bool find_assignment(struct scan *scan, struct found *found);
bool find_argument(struct scan *scan, struct found *found);
bool find_after_word(struct scan *scan, struct found *found);
/* A quoted or bare value at from, unless it is a placeholder. also ends a bare one. */
bool find_value(struct scan *scan, size_t from, const char *also, struct found *found);
/* Fills a table, indexed by pair_index, of the pairs of bytes that start a token. */
void token_starts(bool *pairs);

static inline size_t pair_index(int first, int second)
{
	return (size_t)(first & 31) << 5 | (size_t)(second & 31);
}

/* A copy with a line end for each operator that a shell will obey. No value reaches across one. */
char *cut_at_operators(const char *text, size_t len);

struct key_state {
	size_t patience; /* how much more other text may pass before the key is taken to be over */
	bool has_body;
	bool joined; /* the previous byte is marked as part of this key */
};

/* The finders. Each goes as far as it can, and leaves the position there. */
void scan_patterns(struct scan *scan, const struct mask_rules *rules);
void scan_stored(struct scan *scan, const struct mask_rules *rules);
void scan_keys(struct scan *scan, struct key_state *state);
/* A secret still being followed is kept in open. Returns how far nothing more will be marked. */
size_t scan_syntax(struct scan *scan, struct found *open);
