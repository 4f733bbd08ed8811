/*
 * A parameter's extended regular expression, as an automaton over bytes. Unlike regexec, it bounds
 * the cost of any pattern, and can tell what kinds of value a pattern admits.
 */
#pragma once

#include "base/error.h"

struct pattern;

/* What in the pattern may take a text's first byte. */
enum first_byte {
	FIRST_ANYHOW,
	FIRST_SPELLED_OUT, /* no class that also has letters or digits */
};

/* NULL, with the cause as a clause, if it can't be used. */
struct pattern *pattern_compile(const char *text, struct error *err);
void pattern_free(struct pattern *pattern);
/* The whole of it. No class takes a newline. */
bool pattern_matches(const struct pattern *pattern, const char *value, enum first_byte first);
/* Whether its text shows each value that it admits, as in a|b. */
bool pattern_is_list(const struct pattern *pattern);

/* These may err, but only towards admitting more. */
bool pattern_admits_start(const struct pattern *pattern, const char *start, enum first_byte first);
bool pattern_admits_within(const struct pattern *pattern, const char *text);
bool pattern_admits_only(const struct pattern *pattern, const char *bytes);
