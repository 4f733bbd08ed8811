/* What the classifier's tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/buf.h"
#include "judge/classify.h"

#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline struct judgement judged(const char *line)
{
	struct judgement judgement;

	classify(line, strlen(line), DIALECT_BASH, NULL, &judgement);
	return judgement;
}

/* Reports every line that misses before failing. */
static inline void expect_in(enum dialect dialect, enum verdict expected, const char *const *lines)
{
	size_t misses = 0;

	for (; *lines; lines++) {
		struct judgement got;

		classify(*lines, strlen(*lines), dialect, NULL, &got);
		if (got.verdict != expected) {
			print_error("%s\n\tis %s, not %s: %s\n", *lines, verdict_name(got.verdict),
			            verdict_name(expected), got.why);
			misses++;
		}
		judgement_free(&got);
	}
	assert_int_equal(misses, 0);
}

#define READ_ONLY(...) expect_in(DIALECT_BASH, VERDICT_READ_ONLY, LINES(__VA_ARGS__))
#define UNRECOGNIZED(...) expect_in(DIALECT_BASH, VERDICT_UNRECOGNIZED, LINES(__VA_ARGS__))
#define DESTRUCTIVE(...) expect_in(DIALECT_BASH, VERDICT_DESTRUCTIVE, LINES(__VA_ARGS__))

/* xorshift: the same lines on every machine. */
static inline size_t random_below(uint64_t *seed, size_t limit)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (size_t)(*seed >> 11) % limit;
}

#define PICK(seed, array) (array)[random_below(seed, ARRAY_LEN(array))]

/* The seeded tests try this many times more lines when SANDBOXVM_TEST_SCALE says so. */
static inline size_t scaled(size_t count)
{
	const char *scale = getenv("SANDBOXVM_TEST_SCALE");

	return count * (scale ? strtoul(scale, NULL, 10) : 1);
}
