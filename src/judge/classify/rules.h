/* The built-in rules, compiled on first use from the text in rules/. doc/dev/extending.md has the
 * syntax. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

struct match;
struct arg;

enum rule_flag {
	RULE_OPEN = 1 << 0,     /* -*: options that aren't listed are harmless */
	RULE_BARE = 1 << 1,     /* reads when given no subcommand, mode or command */
	RULE_LONG = 1 << 2,     /* -name is one option, the same as --name */
	RULE_ABBREV = 1 << 3,   /* long options may be shortened */
	RULE_ANY_CASE = 1 << 4, /* in subcommands and long options */
	RULE_ORDERED = 1 << 5,  /* options end at the first operand */
	RULE_LOCAL = 1 << 6,    /* subcommands don't share these options */
	RULE_SAME = 1 << 7,     /* a group of subcommands: go on with the same rule */
	RULE_LAST = 1 << 8,     /* only options may follow this subcommand */
	RULE_RUN = 1 << 9,      /* the operands are a command */
	RULE_SHELL = 1 << 10,   /* the operands, joined, are shell code */
	RULE_ASSIGNS = 1 << 11, /* NAME=value may come before that command */
	RULE_REMOTE = 1 << 12,  /* which runs somewhere else */
	RULE_OPAQUE = 1 << 13,  /* may run code from its words or its input */
	RULE_SILENT = 1 << 14,  /* passes its input on to a server */
	RULE_INSTALLS = 1 << 15,
	RULE_BUILTIN = 1 << 16,
	RULE_HELP = 1 << 17, /* "SUBCOMMAND --help" only prints help */
	RULE_DEAF = 1 << 18, /* acts even on --help */
	RULE_RAW = 1 << 19,  /* the handler reads the options too */
	RULE_WRITES = 1 << 20,
	RULE_ANYWHERE = 1 << 21, /* an option that makes it read may follow the operands */
	RULE_COUNTED = 1 << 22,  /* the handler goes by which operand comes first */
	RULE_NAMED = 1 << 23,    /* every word that is not an option is the value of one */
	RULE_SCRIPT = 1 << 24,   /* runs its first operand as a script, or else its input */
	RULE_CODE = 1 << 25,     /* what it does is up to code, which is left to the guard */
	RULE_INTERVAL = 1 << 26, /* in a follow rule: it goes on if given one number, and not two */
	RULE_PIPED = 1 << 27,    /* given no subcommand, it reads them from its input */
	/* These follow from the options. */
	RULE_GUARDED = 1 << 28, /* some option or value writes */
	RULE_MODES = 1 << 29,   /* some option makes it read */
};

enum arity {
	TAKES_NOTHING,
	TAKES_VALUE,
	TAKES_ATTACHED
};
enum effect {
	EFFECT_NONE,
	EFFECT_WRITES,
	EFFECT_READS
};

typedef void rule_handler(struct match *match);
typedef void value_handler(struct match *match, const struct arg *value);

struct option_rule {
	char letter;
	const char *name; /* of a long option, without dashes; may end in * */
	enum arity arity;
	enum effect effect;
	const char *values; /* patterns that the value must fit or, after ^, must not */
	value_handler *handler;
	const char *why;
	struct option_rule *next;
};

struct subcommand {
	const char *names;
	struct rule *rule;
	struct subcommand *next;
};

enum {
	UNLIMITED = 1 << 30
};

struct rule {
	unsigned flags;
	size_t min_operands, max_operands, skip;
	const char *only, *never; /* patterns for the operands */
	const char *why;
	const char *otherwise; /* what it can do when it is not known to read */
	rule_handler *handler;
	struct option_rule *options;
	struct subcommand *subcommands;
};

/* NULL for a program that has none. The rule lasts as long as the process. */
const struct rule *rule_find(const char *program);

/* The rule that says when it goes on until it is stopped, or NULL. */
const struct rule *rule_find_follow(const char *program);

/* Whether a rule names this very program, and not just its family. */
bool rule_names(const char *program);

/* Compiles every rule and lists the programs; fails on the first mistake in the rule files. */
bool rules_check(struct strlist *programs, struct error *err);

/* handlers.c; NULL for an unknown name. */
rule_handler *rule_handler_find(const char *name);
value_handler *value_handler_find(const char *name);
