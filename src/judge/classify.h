/* Judges a command line by its text alone. Pure, and safe to call from any thread. */
#pragma once

#include "base/error.h"
#include "protocol/judgement.h"

struct site_rules;

struct site_rules *site_rules_new(void);
/* note is the administrator's explanation, or NULL. */
bool site_rules_add(struct site_rules *rules, enum site_action action, const char *pattern,
                    const char *note, struct error *err);
void site_rules_free(struct site_rules *rules);

/* rules may be NULL. A line that doesn't parse, or is past a limit, is destructive. */
void classify(const char *line, size_t len, enum dialect dialect, const struct site_rules *rules,
              struct judgement *out);
/* The same for a line that may start in any of these, each as directory_resolve gives it. */
void classify_in(const struct strlist *directories, const char *line, size_t len,
                 enum dialect dialect, const struct site_rules *rules, struct judgement *out);
/* If the judged line runs its input, adds the escalation and the site rules found in it. */
void classify_input(const struct strlist *directories, const char *input, size_t len,
                    const struct site_rules *rules, struct judgement *judgement);
