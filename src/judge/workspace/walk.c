#include "judge/workspace/walk.h"

#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "judge/classify/words.h"
#include "shell/walk.h"

enum {
	FUEL = 16 * MAX_COMMAND_BYTES,
	MAX_SHOWN = 80,
	MAX_DIRECTORY = 1024,
};

/* Somewhere in the workspace, deep enough for a path that starts with "..". */
#define SOME_DIRECTORY WORK_DIRECTORY "/_/_/_/_"

static bool walk_node(struct walk *walk, const struct node *node);

static const char *excerpt(struct arena *arena, const char *code, struct span span)
{
	const char *text = code + span.start;

	return arena_copy(arena, text, utf8_prefix(text, span.end - span.start, MAX_SHOWN));
}

/* $((...)), $?, $$, $#, ${#x} and $(nproc) give one number. */
static bool is_number(const struct part *part)
{
	const struct node *node = part->body;

	if (part->kind == PART_PARAMETER)
		return part->prefix == '#' || (!part->operand && part->len == 1 && !part->prefix &&
		                               strchr("?$#", *part->text));
	while (node && node->kind == NODE_LIST && node->children && !node->children->next)
		node = node->children;
	return part->kind == PART_ARITHMETIC || (node && node->kind == NODE_SIMPLE && node->words &&
	                                         text_equal(word_bare(node->words), "nproc"));
}

static bool part_splits(const struct part *part)
{
	if (is_number(part))
		return false;
	return !part->quoted ||
	       (part->kind == PART_PARAMETER &&
	        (*part->text == '@' || part->subscript || part->prefix == '!' || part->operand));
}

/* Whether the unquoted bytes of a word make it a glob or a brace expansion. */
static bool is_pattern(const char *unquoted)
{
	const char *bracket = strchr(unquoted, '['), *brace = strchr(unquoted, '{');
	const char *comma = brace ? strchr(brace, ',') : NULL;
	const char *dots = brace ? strstr(brace, "..") : NULL;

	return strpbrk(unquoted, "*?") || (bracket && strchr(bracket, ']')) ||
	       (comma && strchr(comma, '}')) || (dots && strchr(dots, '}'));
}

struct token token_of_word(struct arena *arena, const char *code, const struct word *word)
{
	struct token token = {.shown = excerpt(arena, code, word->span)};
	struct buf text = {0}, unquoted = {0};

	for (const struct part *part = word->parts; part; part = part->next) {
		if (part->kind != PART_TEXT) {
			buf_adds(&text, UNKNOWN_PIECE);
			token.splits |= part_splits(part);
			token.is_pipe |= part->kind == PART_READ_FROM;
			continue;
		}
		buf_add(&text, part->text, part->len);
		if (!part->quoted)
			buf_add(&unquoted, part->text, part->len);
	}
	if (is_pattern(buf_str(&unquoted))) {
		buf_adds(&text, UNKNOWN_PIECE);
		token.splits = true;
	}
	token.text = arena_copy(arena, buf_str(&text), text.len);
	buf_free(&text);
	buf_free(&unquoted);
	return token;
}

bool token_is_known(const struct token *token)
{
	return !strpbrk(token->text, UNKNOWN_PIECE FILLED_PIECE);
}

bool path_in_workspace(const char *path)
{
	return words_have(WORK_DIRECTORY "/*|" HOME_DIRECTORY "/*", path);
}

const char *walk_resolve(struct walk *walk, const char *path)
{
	struct buf whole = {0};

	if (text_equal(path, "~") || text_starts_with(path, "~/"))
		buf_addf(&whole, HOME_DIRECTORY "%s", path + 1);
	else
		buf_addf(&whole, "%s/%s", *path == '/' ? "" : walk->directory, path);
	char *resolved = arena_copy(&walk->arena, whole.data, whole.len);

	buf_free(&whole);
	path_normalise(resolved);
	return resolved;
}

bool walk_has_function(const struct walk *walk, const char *name)
{
	for (size_t i = 0; i < walk->function_count; i++)
		if (text_equal(walk->functions[i], name))
			return true;
	return false;
}

static bool too_complex(struct walk *walk)
{
	return failure(walk->err, REASON_FORBIDDEN,
	               "the line is nested too deeply to be checked; split it into several");
}

bool walk_spend(struct walk *walk, size_t bytes)
{
	if (bytes > walk->fuel)
		return too_complex(walk);
	walk->fuel -= bytes;
	return true;
}

static void change_directory(struct walk *walk, const struct invocation *call)
{
	const struct token *target = &call->words[call->count - 1];

	if (call->count == 1 && text_equal(target->text, "cd"))
		walk->directory = HOME_DIRECTORY;
	else if (call->count == 1 || *target->text == '-' || !token_is_known(target))
		walk->directory = SOME_DIRECTORY;
	else
		walk->directory = walk_resolve(walk, target->text);
	if (strlen(walk->directory) > MAX_DIRECTORY)
		walk->directory = SOME_DIRECTORY;
}

bool walk_call(struct walk *walk, struct invocation call)
{
	if (!call.count)
		return true;
	const struct token *program = call.words;
	const char *name = path_name(program->text);

	if (program->splits || strpbrk(name, UNKNOWN_PIECE FILLED_PIECE))
		return failure(walk->err, REASON_FORBIDDEN,
		               "the program that `%s` stands for can't be known from the line; "
		               "write its name out",
		               program->shown);
	if (walk->depth >= MAX_NESTING)
		return too_complex(walk);
	if (!walk->visit(walk, &call))
		return false;
	if (words_have("cd|pushd|popd", program->text))
		change_directory(walk, &call);
	/* A project's own ./watch or ./env has nothing to do with the system's. */
	if (name != program->text && token_is_known(program) &&
	    path_in_workspace(walk_resolve(walk, program->text)))
		return true;
	walk->depth++;
	bool ok = walk_wrapped(walk, name, call);

	walk->depth--;
	return ok;
}

static bool walk_subshell(void *context, const struct node *node)
{
	struct walk *walk = context;
	const char *directory = walk->directory;
	bool ok = walk_node(walk, node);

	walk->directory = directory;
	return ok;
}

static bool on_word(void *walk, const struct word *word, UNUSED enum word_role role)
{
	return shell_visit_substitutions(word, walk_subshell, walk);
}

static bool on_redirect(void *walk, const struct redirect *redirect)
{
	return shell_visit_substitutions(redirect->target, walk_subshell, walk);
}

static bool on_command(void *context, const struct node *node)
{
	struct walk *walk = context;
	struct invocation call = {.lookup = LOOKUP_SHELL};
	struct token *words = NULL;

	for (const struct word *word = node->words; word; word = word->next) {
		words = arena_grow(&walk->arena, words, call.count, sizeof(*words));
		words[call.count++] = token_of_word(&walk->arena, walk->text, word);
	}
	for (const struct redirect *r = node->redirects; r; r = r->next)
		if (r->fd == 0)
			call.input = r;
	call.words = words;
	return walk_call(walk, call);
}

static bool on_child(void *walk, const struct node *child, enum child_role role)
{
	if (role == RUNS_IN_PARENTHESES || role == RUNS_IN_PIPELINE || role == RUNS_WHEN_CALLED)
		return walk_subshell(walk, child);
	return walk_node(walk, child);
}

static void note_function(struct walk *walk, const char *name)
{
	if (!name)
		return;
	walk->functions = arena_grow(&walk->arena, walk->functions, walk->function_count,
	                             sizeof(*walk->functions));
	walk->functions[walk->function_count++] = name;
}

static bool walk_node(struct walk *walk, const struct node *node)
{
	static const struct shell_visitor visitor = {on_word, on_redirect, on_command, on_child,
	                                             .redirects_first = false};

	/* A function may call one that is defined after it. */
	for (const struct node *child = node->children; child; child = child->next)
		note_function(walk, node_function_name(child));
	return shell_visit(node, &visitor, walk);
}

static bool walk_script(struct walk *walk, const char *text)
{
	const char *outer = walk->text;
	struct script script;

	if (!walk_spend(walk, strlen(text)))
		return false;
	shell_parse(&walk->arena, text, strlen(text), walk->depth, &script);
	if (script.error.what)
		return failure(walk->err, REASON_INVALID, "the line doesn't parse: `%s` %s",
		               excerpt(&walk->arena, text, script.error.span), script.error.what);
	if (script.ambiguity.what)
		return failure(walk->err, REASON_FORBIDDEN,
		               "`%s` %s; write it more plainly, or put it in a script",
		               excerpt(&walk->arena, text, script.ambiguity.span),
		               script.ambiguity.what);
	walk->text = text;
	bool ok = walk_subshell(walk, script.root);

	walk->text = outer;
	return ok;
}

bool walk_code(struct walk *walk, const char *runner, const struct token *code)
{
	struct buf text = {0};

	if (strstr(code->text, UNKNOWN_PIECE))
		return failure(walk->err, REASON_FORBIDDEN,
		               "the programs that %s would run for `%s` can't be known from the "
		               "line; write the code in single quotes, and pass values as "
		               "arguments or exported variables",
		               runner, code->shown);
	for (const char *c = code->text; *c; c++)
		if (*c == *FILLED_PIECE)
			buf_adds(&text, "${1}");
		else
			buf_addc(&text, *c);
	bool ok = walk_script(walk, buf_str(&text));

	buf_free(&text);
	return ok;
}

bool walk_line(struct walk *walk, const char *line)
{
	walk->directory = WORK_DIRECTORY;
	walk->fuel = FUEL;
	bool ok = walk_script(walk, line);

	arena_free(&walk->arena);
	return ok;
}
