/* Handling text that may hold anything. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

enum {
	UTF8_MAX_BYTES = 4
};

bool utf8_is_continuation(char byte);
/* Decodes one character and returns its size, or 0 if it is invalid or incomplete. */
size_t utf8_decode(const char *text, size_t len, uint32_t *codepoint);
void utf8_encode(struct buf *out, uint32_t codepoint);
bool utf8_valid(const char *text, size_t len);
/* The longest prefix of at most max bytes that doesn't split a character. */
size_t utf8_prefix(const char *text, size_t len, size_t max);
/* The length of the longest such suffix. text itself may start within a character. */
size_t utf8_suffix(const char *text, size_t len, size_t max);
/* The length of text without a character at its end that is not complete. */
size_t utf8_whole_length(const char *text, size_t len);
/*
 * For a message that quotes text: at most max bytes of it, until the end of the caller's block.
 * A precision in the format could stop within a character. max is a constant; NULL gives NULL.
 */
#define clip(text, max) utf8_clip((char[(max) + 1]){0}, text, max)
const char *utf8_clip(char *room, const char *text, size_t max);
/* Appends text with U+FFFD for each invalid byte. Returns whether there was one. */
bool utf8_repair(struct buf *out, const char *text, size_t len);

/* Controls, and characters that are invisible, pass for a space or reorder their neighbours. */
bool codepoint_is_hidden(uint32_t codepoint);

enum escape_flags {
	ESCAPE_KEEP_LINES = 1, /* let newline and tab through */
	ESCAPE_ASCII = 2,      /* escape everything outside ASCII too */
};

/* Appends text made safe for a terminal: what is hidden or invalid reads \r, \x1b or \u200b. */
void text_escape(struct buf *out, const char *text, size_t len, unsigned flags);

/* Whether it has 1 to max bytes, none of which text_escape would change. */
bool text_is_plain(const char *text, size_t max);

/* Equal strings, either of which may be NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
/* A pattern as ssh reads it: only * and ? are special. */
bool text_matches(const char *pattern, const char *text, bool any_case);
/* The index of text among names, or -1. */
int text_index(const char *text, const char *const *names, size_t count);
/* A whole decimal number within min..max, and nothing else. */
bool text_to_int(const char *text, int64_t min, int64_t max, int64_t *value);

/* Checks a VM, tag or other name; what is the noun for the message. */
bool name_check(const char *what, const char *name, struct error *err);

/* Finds the name that was meant: set typed, offer every valid name, then read best (or NULL). */
struct nearest {
	const char *typed;
	const char *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
