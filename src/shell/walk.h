/*
 * The one place that knows what each kind of node holds. It hands a visitor every piece of a node,
 * and says what the piece is for. Visitors go by these roles and not by the kind, so they can't
 * overlook a piece of a new kind.
 */
#pragma once

#include "shell/syntax.h"

enum word_role {
	AS_ASSIGNMENT,
	AS_ARGUMENT, /* the program too */
	AS_LOOP_VARIABLE,
	AS_LOOP_VALUE,
	AS_PATTERN, /* or the subject of a case */
	AS_ARITHMETIC,
	AS_TEST_OPERAND,
	AS_FUNCTION_NAME,
};

enum child_role {
	RUNS_IN_TURN,
	RUNS_IN_PARENTHESES,
	RUNS_IN_PIPELINE,
	RUNS_PERHAPS,
	RUNS_REPEATEDLY,
	RUNS_FOR_EACH_VALUE,
	RUNS_WHEN_CALLED,
	RUNS_AS_COPROCESS,
};

/* Each function is required, and ends the visit by returning false. */
struct shell_visitor {
	bool (*word)(void *context, const struct word *word, enum word_role role);
	bool (*redirect)(void *context, const struct redirect *redirect);
	/* A simple command runs, after its words and redirects. */
	bool (*command)(void *context, const struct node *node);
	/* To go deeper, it calls shell_visit. */
	bool (*child)(void *context, const struct node *child, enum child_role role);
	/* Visit a compound command's redirects before its words, as the shell applies them. */
	bool redirects_first;
};

bool shell_visit(const struct node *node, const struct shell_visitor *visitor, void *context);
/* Visits the code of each substitution in the word, also inside ${...}, $((...)) and arrays. */
bool shell_visit_substitutions(const struct word *word,
                               bool (*visit)(void *context, const struct node *code),
                               void *context);

/* The plain name of the function that node defines, or NULL. */
const char *node_function_name(const struct node *node);
