#include "shell/walk.h"

#include <stdlib.h>

struct roles {
	enum word_role first_word, other_words;
	enum child_role children;
};

/* Without a default, so that the compiler asks about a new kind. */
static struct roles roles_of(const struct node *node)
{
	switch (node->kind) {
	case NODE_SIMPLE:
		return (struct roles){.first_word = AS_ARGUMENT, .other_words = AS_ARGUMENT};
	case NODE_LIST:
		return (struct roles){.children = node->in_parentheses ? RUNS_IN_PARENTHESES
		                                                       : RUNS_IN_TURN};
	case NODE_FALLBACK:
	case NODE_IF:
		return (struct roles){.children = RUNS_PERHAPS};
	case NODE_PIPELINE:
		return (struct roles){.children = RUNS_IN_PIPELINE};
	case NODE_WHILE:
		return (struct roles){.children = RUNS_REPEATEDLY};
	case NODE_FOR:
		return (struct roles){AS_LOOP_VARIABLE, AS_LOOP_VALUE, RUNS_FOR_EACH_VALUE};
	case NODE_CASE:
		return (struct roles){AS_PATTERN, AS_PATTERN, RUNS_PERHAPS};
	case NODE_ARITHMETIC:
		return (struct roles){AS_ARITHMETIC, AS_ARITHMETIC, RUNS_REPEATEDLY};
	case NODE_TEST:
		return (struct roles){.first_word = AS_TEST_OPERAND,
		                      .other_words = AS_TEST_OPERAND};
	case NODE_FUNCTION:
		return (struct roles){.first_word = AS_FUNCTION_NAME, .children = RUNS_WHEN_CALLED};
	case NODE_COPROCESS:
		return (struct roles){.children = RUNS_AS_COPROCESS};
	}
	abort();
}

static bool visit_words(const struct node *node, const struct shell_visitor *visitor, void *context)
{
	struct roles roles = roles_of(node);

	for (const struct word *word = node->assignments; word; word = word->next)
		if (!visitor->word(context, word, AS_ASSIGNMENT))
			return false;
	for (const struct word *word = node->words; word; word = word->next)
		if (!visitor->word(context, word,
		                   word == node->words ? roles.first_word : roles.other_words))
			return false;
	return true;
}

static bool visit_redirects(const struct node *node, const struct shell_visitor *visitor,
                            void *context)
{
	for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next)
		if (!visitor->redirect(context, redirect))
			return false;
	return true;
}

bool shell_visit(const struct node *node, const struct shell_visitor *visitor, void *context)
{
	bool is_simple = node->kind == NODE_SIMPLE;
	bool redirects_first = visitor->redirects_first && !is_simple;

	if (redirects_first && !visit_redirects(node, visitor, context))
		return false;
	if (!visit_words(node, visitor, context))
		return false;
	if (!redirects_first && !visit_redirects(node, visitor, context))
		return false;
	if (is_simple)
		return visitor->command(context, node);
	for (const struct node *child = node->children; child; child = child->next)
		if (!visitor->child(context, child, roles_of(node).children))
			return false;
	return true;
}

bool shell_visit_substitutions(const struct word *word,
                               bool (*visit)(void *context, const struct node *code), void *context)
{
	for (const struct part *part = word->parts; part; part = part->next) {
		if (part->subscript && !shell_visit_substitutions(part->subscript, visit, context))
			return false;
		for (const struct word *inner = part->operand; inner; inner = inner->next)
			if (!shell_visit_substitutions(inner, visit, context))
				return false;
		if (part->body && !visit(context, part->body))
			return false;
	}
	return true;
}

const char *node_function_name(const struct node *node)
{
	return node->kind == NODE_FUNCTION ? word_bare(node->words) : NULL;
}
