/*
 * A parameter's extended regular expression, as an automaton over bytes. Unlike regexec, it bounds
 * the cost of any pattern, and can tell what kinds of value a pattern admits.
 */
#pragma once

#include "base/error.h"

struct pattern;

/* NULL, with the cause as a clause, if it can't be used. */
struct pattern *pattern_compile(const char *text, struct error *err);
void pattern_free(struct pattern *pattern);
/* The whole of it. A newline is a byte like any other. */
bool pattern_matches(const struct pattern *pattern, const char *value);

/* These may err, but only towards admitting more. */
bool pattern_admits_start(const struct pattern *pattern, const char *start);
bool pattern_admits_within(const struct pattern *pattern, const char *text);
bool pattern_admits_only(const struct pattern *pattern, const char *bytes);
