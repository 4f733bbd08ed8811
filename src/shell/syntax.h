/* Parses POSIX shell and bash into a tree. Nothing is expanded or run. */
#pragma once

#include <stdbool.h>

#include "base/span.h"
#include "shell/arena.h"

enum part_kind {
	PART_TEXT,
	PART_PARAMETER,  /* $x and ${...} */
	PART_COMMAND,    /* $(...) and `...` */
	PART_READ_FROM,  /* <(...) */
	PART_WRITE_TO,   /* >(...) */
	PART_ARITHMETIC, /* $((...)) and $[...] */
	PART_ARRAY,      /* the (...) of an assignment */
};

struct part {
	enum part_kind kind;
	bool quoted;
	bool braced;
	char prefix; /* the # or ! of ${#x} and ${!x} */
	char op[3];  /* what follows a parameter's name, such as ":-" */
	struct span span;
	const char *text; /* unquoted text, or a parameter's name; empty if it has no valid one */
	size_t len;
	struct word *subscript;
	struct word *operand; /* what follows op, an arithmetic expression, or an array's items */
	struct node *body;
	struct part *next;
};

struct word {
	struct span span;
	struct part *parts;
	struct word *next;
};

enum redirect_kind {
	REDIRECT_READ,
	REDIRECT_WRITE, /* > >> >| <> &> &>> */
	REDIRECT_COPY,  /* <& >& */
	REDIRECT_TEXT,  /* a here-document or here-string; target is its text */
};

enum {
	FD_NAMED = -1
};

struct redirect {
	enum redirect_kind kind;
	int fd;
	const char *variable; /* of {name}>file, whose fd is FD_NAMED */
	struct span span;
	struct word *target;
	struct redirect *next;
};

enum node_kind {
	NODE_SIMPLE,     /* assignments, words */
	NODE_LIST,       /* children, also of { }, ( ) and && */
	NODE_FALLBACK,   /* children, with an || among them */
	NODE_PIPELINE,   /* children */
	NODE_IF,         /* children: conditions and branches */
	NODE_WHILE,      /* children: condition and body; also until */
	NODE_FOR,        /* words: the name, then the values; children; also select */
	NODE_CASE,       /* words: the subject and every pattern; children */
	NODE_ARITHMETIC, /* words: the expression; children: the body of for ((...)) */
	NODE_TEST,       /* words: the operands and comparisons of [[ ]] */
	NODE_FUNCTION,   /* words: the name; children */
	NODE_COPROCESS,  /* children */
};

struct node {
	enum node_kind kind;
	bool background;
	bool in_parentheses;
	bool is_body;      /* a list that counts as a level of nesting */
	bool may_be_empty; /* select, whose variable need not be one of the values */
	bool chained;      /* by && and || */
	bool pipes_errors; /* |& follows it */
	struct span span;
	/* All its text, and any blanks or comment after that. A list of ; and & has none. */
	struct span extent;
	size_t prefix_len; /* how much of that is ! and time */
	struct word *assignments, *words;
	struct redirect *redirects;
	struct node *children, *next;
};

/* Something to say about a place in the text; what is NULL if there is nothing. */
struct remark {
	const char *what;
	struct span span;
};

struct script {
	struct node *root;       /* NULL after an error */
	struct remark error;     /* why it doesn't parse */
	struct remark bashism;   /* the first construct that sh reads differently */
	struct remark ambiguity; /* the first that versions of bash read differently */
	bool is_unfinished;      /* a shell at a terminal would wait for another line */
};

/* The tree lives in arena. depth is the nesting around text, which counts towards the limit. */
void shell_parse(struct arena *arena, const char *text, size_t len, unsigned depth,
                 struct script *out);

/* The text of a word that has no quoting or expansion, or NULL. */
const char *word_bare(const struct word *word);
/* The length of the variable name that text starts with. */
size_t shell_name_length(const char *text);
/* The length of the "name=", "name+=" or "name[3]=" that text starts with, or 0. */
size_t shell_assignment_length(const char *text);
