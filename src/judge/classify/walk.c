/* Walks a line's syntax tree. */
#include <string.h>

#include "base/text.h"
#include "judge/classify/judge.h"
#include "judge/classify/words.h"

static bool is_named(const struct node *node, const char *names)
{
	const char *name = node->words ? word_bare(node->words) : NULL;

	return name && words_have(names, name);
}

static bool is_assignment_word(const struct word *word)
{
	const struct part *part = word->parts;

	return part->kind == PART_TEXT && !part->quoted && shell_assignment_length(part->text);
}

/* Whether standard output carries what the program prints there, and only that. */
static bool keeps_output(const struct node *node)
{
	for (const struct redirect *r = node->redirects; r; r = r->next)
		if (r->fd != 0 && !(r->fd == 2 && text_equal(word_bare(r->target), "/dev/null")))
			return false;
	return !node->assignments;
}

static struct flow judge_simple(struct judge *j, const struct node *node, struct flow input)
{
	bool declares = is_named(node, "export|declare|typeset|local|readonly");
	struct args args = {0};
	size_t calls = j->calls;

	for (const struct word *word = node->assignments; word; word = word->next) {
		struct arg assignment = expand_whole(j, word, input);

		/* An IFS for read lasts only that long, and what is read isn't trusted anyway. */
		if (!text_starts_with(assignment.text, "IFS=") || !is_named(node, "read"))
			judge_assignment(j, &assignment, node->words != NULL);
	}
	for (const struct word *word = node->words; word; word = word->next) {
		if (declares && is_assignment_word(word))
			args_add(j, &args, expand_whole(j, word, input));
		else
			expand_word(j, word, input, &args);
	}
	input = judge_redirects(j, node, input);
	if (!args.len)
		return UNKNOWN_FLOW;
	/* A substitution may have taken the first part of the input. */
	if (j->calls != calls && input.present)
		input = UNKNOWN_FLOW;
	judge_call(j, args, input);
	return keeps_output(node) ? command_output(j, args, input) : UNKNOWN_FLOW;
}

struct pin {
	const char *name;
	size_t len;
	unsigned before;
};

/* What one command of a list assigns is sure to be set for the rest of that list. */
static struct flow judge_list(struct judge *j, const struct node *list, struct flow input)
{
	struct flow output = UNKNOWN_FLOW;
	struct pin *pins = NULL;
	size_t count = 0;

	for (const struct node *node = list->children; node; node = node->next) {
		output = judge_node(j, node, input);
		if (node->kind != NODE_SIMPLE || node->words || node->redirects || node->background)
			continue;
		for (const struct word *word = node->assignments; word; word = word->next) {
			const char *name = word->parts->text;
			size_t len = shell_name_length(name);

			pins = arena_grow(&j->arena, pins, count, sizeof(*pins));
			pins[count++] = (struct pin){name, len,
			                             variable_pin(j, name, len, j->source.serial)};
		}
	}
	while (count--)
		variable_pin(j, pins[count].name, pins[count].len, pins[count].before);
	return list->children && !list->children->next ? output : UNKNOWN_FLOW;
}

static void judge_children(struct judge *j, const struct node *node, struct flow input)
{
	for (const struct node *child = node->children; child; child = child->next)
		judge_node(j, child, input);
}

static void judge_for(struct judge *j, const struct node *node, struct flow input)
{
	const char *name = word_bare(node->words);
	struct span span = judge_span(j, node->words->span);
	struct args values = {0};
	unsigned value = 0;

	for (const struct word *word = node->words->next; word; word = word->next)
		expand_word(j, word, input, &values);
	for (size_t i = 0; i < values.len; i++) {
		struct arg item = values.items[i];

		/* Each round gets one of the words. */
		if (item.splits && !(item.value & VALUE_TEXT))
			item.value &= ~(unsigned)VALUE_SEVERAL;
		value |= arg_value(&item);
	}
	if (!name)
		name = "";
	size_t len = strlen(name);

	variable_assign(j, name, len, value, span);
	unsigned before = variable_pin(j, name, len, node->may_be_empty ? 0 : j->source.serial);

	judge_children(j, node, input);
	variable_pin(j, name, len, before);
}

static void judge_test(struct judge *j, const struct node *node, struct flow input)
{
	static const char numeric[] = "-eq|-ne|-lt|-le|-gt|-ge";
	const char *previous = NULL;

	for (const struct word *word = node->words; word; word = word->next) {
		struct arg arg = expand_whole(j, word, input);
		const char *next = word->next ? word_bare(word->next) : NULL;

		if ((previous && words_have(numeric, previous)) ||
		    (next && words_have(numeric, next)))
			judge_arithmetic(j, &arg);
		if (text_equal(previous, "-v") && arg.text[shell_name_length(arg.text)]) {
			judge_blame(j, arg.span,
			            "may have a subscript, which bash can run as code");
			search_line(j);
		}
		previous = word_bare(word);
	}
}

static void judge_words(struct judge *j, const struct node *node, struct flow input)
{
	for (const struct word *word = node->words; word; word = word->next) {
		struct arg arg = expand_whole(j, word, input);

		if (node->kind == NODE_ARITHMETIC) {
			judge_arithmetic(j, &arg);
		} else if (node->kind == NODE_FUNCTION) {
			j->installs = true; /* it may stand in for a missing program */
			judge_blame(j, arg.span,
			            "is defined as a function, which changes what it means");
		}
	}
}

static struct flow judge_compound(struct judge *j, const struct node *node, struct flow input)
{
	switch (node->kind) {
	case NODE_LIST:
		return judge_list(j, node, input);
	case NODE_PIPELINE:
		for (const struct node *child = node->children; child; child = child->next)
			input = judge_node(j, child, input);
		return input;
	case NODE_FOR:
		judge_for(j, node, input);
		break;
	case NODE_TEST:
		judge_test(j, node, input);
		break;
	case NODE_WHILE:
		judge_children(j, node, input);
		break;
	case NODE_COPROCESS:
		judge_blame(j, judge_span(j, node->span),
		            "feeds a command input that can't be checked");
		judge_children(j, node, UNKNOWN_FLOW);
		break;
	case NODE_ARITHMETIC:
		judge_words(j, node, input);
		judge_children(j, node, input);
		break;
	default:
		judge_words(j, node, input);
		j->optional++;
		judge_children(j, node, input);
		j->optional--;
	}
	return UNKNOWN_FLOW;
}

struct flow judge_node(struct judge *j, const struct node *node, struct flow input)
{
	if (node->kind == NODE_SIMPLE)
		return judge_simple(j, node, input);
	/* Commands that share an input can each be left any part of it. */
	input = judge_redirects(j, node, input);
	if (input.present && node->kind != NODE_PIPELINE)
		input = UNKNOWN_FLOW;
	/* The parser has checked this level; it is counted for the code nested in words. */
	unsigned level = node->kind == NODE_LIST && node->is_body;

	j->depth += level;
	struct flow output = judge_compound(j, node, input);

	j->depth -= level;
	return node->redirects ? UNKNOWN_FLOW : output;
}

static void judge_remark(struct judge *j, const struct remark *remark, const char *prefix)
{
	const struct span *span = &remark->span;

	if (!remark->what)
		return;
	judge_flag(j, VERDICT_DESTRUCTIVE, judge_span(j, *span), "%s`%s` %s", prefix,
	           judge_excerpt(j, j->source.text + span->start, span->end - span->start),
	           remark->what);
	search_line(j);
}

struct flow judge_script(struct judge *j, const char *text, size_t len, struct flow input)
{
	struct script script;

	shell_parse(&j->arena, text, len, j->depth, &script);
	judge_remark(j, &script.error, "the line doesn't parse: ");
	struct flow output = script.root ? judge_node(j, script.root, input) : UNKNOWN_FLOW;

	if (j->source.dialect == DIALECT_SH)
		judge_remark(j, &script.bashism, "");
	judge_remark(j, &script.ambiguity, "");
	return output;
}

void judge_shell_code(struct call *call, const struct arg *code, enum dialect dialect)
{
	struct judge *j = call->judge;
	struct source outer = j->source;
	struct call unvouched = *call;

	unvouched.vouched = false;
	const char *text = call_code(&unvouched, code, code->value ? "${1}" : "1");
	size_t len = strlen(text), room = code->span.end - code->span.start;

	if (code->computed)
		search_line(j);
	j->out->runs_input |= (code->value & VALUE_CHOSEN) != 0;
	if (!judge_spend(j, len))
		return;
	const char *found = memmem(j->line + code->span.start, room, text, len);

	j->source = (struct source){text, dialect, code->span, found != NULL, ++j->sources};
	if (found)
		j->source.span.start = (size_t)(found - j->line);
	judge_script(j, text, len, call->input);
	j->source = outer;
}
