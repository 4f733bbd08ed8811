/* What the judge says of a command line, and the administrator's rules that bear on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/span.h"
#include "base/strlist.h"
#include "protocol/dialect.h"
#include "protocol/guard_plan.h"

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

/* What a script's path starts from. */
enum script_place {
	SCRIPT_FROM_START, /* the directory in which the line starts, unless the path is absolute */
	SCRIPT_FROM_HOME,  /* $HOME, which is not part of the path */
	SCRIPT_IN_PATH,    /* a bare name, to look up in PATH */
	SCRIPT_UNKNOWN,    /* computed, or on another host or in a container; path is for showing */
};

/* A file that a line runs as code. It need not exist. */
struct script_file {
	enum script_place place;
	char *path;
	bool executed; /* run as a program, so it may be a binary and no script at all */
};

enum {
	MAX_SCRIPTS = 16 /* in a line with more, the last is unknown and stands for the rest */
};

struct judgement {
	enum verdict verdict;
	char *why;          /* one short sentence that quotes the words responsible */
	struct span *marks; /* in order: the words that hold the line, or else those not proven */
	size_t mark_count;
	bool escalates;        /* sudo, su, doas, pkexec or run0, at any depth */
	bool goes_on;          /* it has a program that runs until it is stopped, as tail -f does */
	bool runs_input;       /* what the line is fed may be run as code */
	enum site_action site; /* SITE_HOLD or SITE_FORBID if such a rule matched, else SITE_NONE */
	char *site_why;        /* names that rule; NULL without one */
	bool site_limits_reads; /* some rule holds or forbids a read, whether it matched or not */
	/*
	 * Programs that the line looks up in the VM's own PATH and can't do without. One that it
	 * tests for, has a fallback for or may install itself is left out.
	 */
	struct strlist programs;
	/* Something in the line is not proven, and all such things can be left to the guard. */
	bool guarded;
	struct guard_plan plan;
	/*
	 * The line has code that is not proven and can't be tried under the guard, as in `ssh host
	 * frob`. A strict VM holds it, even if it is only unrecognized.
	 */
	bool beyond_guard;
	struct script_file *scripts; /* in order, each once */
	size_t script_count;
};

void judgement_free(struct judgement *judgement);
/* "read-only", "unrecognized" or "destructive". */
const char *verdict_name(enum verdict verdict);

struct site_entry {
	enum site_action action;
	char *pattern;
	char *note; /* the administrator's explanation, or NULL */
};

/* The rules as they were written. Zero-initialise it. */
struct site_spec {
	int64_t revision; /* no other has the same, so that a judge can keep it */
	struct site_entry *items;
	size_t len;
};

void site_spec_add(struct site_spec *spec, enum site_action action, const char *pattern,
                   const char *note);
void site_spec_clear(struct site_spec *spec);
