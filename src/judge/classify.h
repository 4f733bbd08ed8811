/* Judges a command line by its text alone. Pure, and safe to call from any thread. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "base/strlist.h"
#include "protocol/dialect.h"

/* In rising order of severity. */
enum verdict {
	VERDICT_READ_ONLY,
	VERDICT_UNRECOGNIZED,
	VERDICT_DESTRUCTIVE,
};

/* What an administrator's rule asks for, in rising order of severity. */
enum site_action {
	SITE_NONE,
	SITE_READ_ONLY,
	SITE_HOLD,
	SITE_FORBID,
};

struct judgement {
	enum verdict verdict;
	char *why;          /* one short sentence that quotes the words responsible */
	struct span *marks; /* every word that makes the line more than read-only, in order */
	size_t mark_count;
	bool escalates;        /* sudo, su, doas, pkexec or run0, at any depth */
	bool runs_input;       /* what the line is fed may be run as code */
	enum site_action site; /* SITE_HOLD or SITE_FORBID if such a rule matched, else SITE_NONE */
	char *site_why;        /* names that rule; NULL without one */
	/*
	 * Programs that the line looks up in the VM's own PATH and can't do without. One that it
	 * tests for, has a fallback for or may install itself is left out.
	 */
	struct strlist programs;
};

struct site_rules;

struct site_rules *site_rules_new(void);
/* note is the administrator's explanation, or NULL. */
bool site_rules_add(struct site_rules *rules, enum site_action action, const char *pattern,
                    const char *note, struct error *err);
void site_rules_free(struct site_rules *rules);

/* rules may be NULL. A line that doesn't parse, or is past a limit, is destructive. */
void classify(const char *line, size_t len, enum dialect dialect, const struct site_rules *rules,
              struct judgement *out);
/* If the judged line runs its input, adds the escalation and the site rules found in it. */
void classify_input(const char *input, size_t len, const struct site_rules *rules,
                    struct judgement *judgement);
void judgement_free(struct judgement *judgement);

/* "read-only", "unrecognized" or "destructive". */
const char *verdict_name(enum verdict verdict);
