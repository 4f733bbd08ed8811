/* Finds every program that a line would run, behind wrappers and in nested shell code too. */
#pragma once

#include "base/error.h"
#include "shell/syntax.h"

#define WORK_DIRECTORY "/workspace"
#define HOME_DIRECTORY "/home/agent"

/* Stands for each piece of a token that only running the line would tell. */
#define UNKNOWN_PIECE "\1"
/* Stands for what find or xargs fills in. */
#define FILLED_PIECE "\2"

/* A word without its quotes. */
struct token {
	const char *text;
	const char *shown; /* as it was typed */
	bool splits;       /* it may become no word, or many */
	bool is_pipe;      /* <(...) */
};

enum lookup {
	LOOKUP_SHELL,   /* by a shell, which knows functions */
	LOOKUP_PATH,    /* by a wrapper */
	LOOKUP_PROJECT, /* by npx or the like, among the project's own programs */
};

struct invocation {
	const struct token *words; /* the program first */
	size_t count;
	enum lookup lookup;
	const struct redirect *input; /* the last redirect of standard input, or NULL */
};

struct walk {
	/* Set by the caller. A visit that fails fills err and ends the walk. */
	bool (*visit)(struct walk *walk, const struct invocation *call);
	void *context;
	struct error *err;

	struct arena arena;
	const char *text;      /* the code being walked */
	const char *directory; /* the best guess at the current one */
	const char **functions;
	size_t function_count;
	size_t fuel; /* bytes that nested code and wrappers may still take */
	unsigned depth;
};

/* Also fails if the line doesn't parse or runs something that can't be known from it. */
bool walk_line(struct walk *walk, const char *line);

/* For visitors. */
bool walk_has_function(const struct walk *walk, const char *name);
/* The absolute form of path. */
const char *walk_resolve(struct walk *walk, const char *path);
bool path_in_workspace(const char *path);
bool token_is_known(const struct token *token);
struct token token_of_word(struct arena *arena, const char *code, const struct word *word);

/* Between walk.c and wrappers.c. */
bool walk_call(struct walk *walk, struct invocation call);
bool walk_code(struct walk *walk, const char *runner, const struct token *code);
bool walk_spend(struct walk *walk, size_t bytes);
/* Walks whatever the program called name would run in turn. */
bool walk_wrapped(struct walk *walk, const char *name, struct invocation call);
