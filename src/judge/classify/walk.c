/* Judges each piece of a line's syntax tree, and follows what flows between its commands. */
#include <string.h>

#include "base/text.h"
#include "judge/classify/steps.h"
#include "judge/classify/words.h"
#include "shell/walk.h"

struct pin {
	const char *name;
	size_t len;
	unsigned before;
};

/* One node, while its pieces are judged. */
struct frame {
	struct judge *j;
	const struct node *node;
	struct flow input, output;
	size_t calls;                /* how many came before this node */
	struct args args;            /* a command's words, or a loop's values */
	const struct word *previous; /* the last word that was judged */
	struct pin *pins;
	size_t pin_count;
};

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

/* Commands that share an input can each be left any part of it. */
static struct flow shared_input(const struct frame *f)
{
	return f->input.present ? UNKNOWN_FLOW : f->input;
}

/* Says whether the variable is sure to be set, until the node ends. */
static void pin(struct frame *f, const char *name, size_t len, unsigned serial)
{
	f->pins = arena_grow(&f->j->arena, f->pins, f->pin_count, sizeof(*f->pins));
	f->pins[f->pin_count++] = (struct pin){name, len, variable_pin(f->j, name, len, serial)};
}

static void judge_assignment_word(struct frame *f, const struct word *word)
{
	struct arg assignment = expand_whole(f->j, word, f->input);

	step_set_phase(f->j, PHASE_ASSIGNING);
	/* An IFS for read lasts only that long, and what is read isn't trusted anyway. */
	if (!text_starts_with(assignment.text, "IFS=") || !is_named(f->node, "read"))
		judge_assignment(f->j, &assignment, f->node->words != NULL);
	step_set_phase(f->j, PHASE_EXPANDING);
}

static void add_argument(struct frame *f, const struct word *word)
{
	if (is_assignment_word(word) && is_named(f->node, "export|declare|typeset|local|readonly"))
		args_add(f->j, &f->args, expand_whole(f->j, word, f->input));
	else
		expand_word(f->j, word, f->input, &f->args);
}

static void judge_test_operand(struct frame *f, const struct word *word)
{
	static const char numeric[] = "-eq|-ne|-lt|-le|-gt|-ge";
	struct arg arg = expand_whole(f->j, word, shared_input(f));
	const char *previous = f->previous ? word_bare(f->previous) : NULL;
	const char *next = word->next ? word_bare(word->next) : NULL;

	if ((previous && words_have(numeric, previous)) || (next && words_have(numeric, next)))
		judge_arithmetic(f->j, &arg);
	if (text_equal(previous, "-v") && arg.text[shell_name_length(arg.text)]) {
		judge_suspect(f->j, arg.span, "may have a subscript, which bash can run as code");
		search_line(f->j);
	}
}

static void define_function(struct judge *j, const struct arg *name)
{
	j->installs = true; /* it may stand in for a missing program */
	judge_suspect(j, name->span, "is defined as a function, which changes what it means");
	step_note_definition(j, name->text);
	if (strlist_has(&j->functions, name->text))
		return;
	if (j->functions.len == MAX_FUNCTIONS) {
		judge_blame(j, name->span, "is one function more than can be followed");
		return;
	}
	strlist_add(&j->functions, name->text);
	j->stale |= j->calls > 0; /* an earlier function may call it */
}

static bool on_word(void *context, const struct word *word, enum word_role role)
{
	struct frame *f = context;
	struct judge *j = f->j;
	struct arg arg;

	step_note_word(j, word, role);
	switch (role) {
	case AS_ASSIGNMENT:
		judge_assignment_word(f, word);
		break;
	case AS_ARGUMENT:
		add_argument(f, word);
		break;
	case AS_LOOP_VARIABLE: /* the shell doesn't expand it */
		break;
	case AS_LOOP_VALUE:
		expand_word(j, word, shared_input(f), &f->args);
		break;
	case AS_PATTERN:
		expand_whole(j, word, shared_input(f));
		break;
	case AS_ARITHMETIC:
		arg = expand_whole(j, word, shared_input(f));
		judge_arithmetic(j, &arg);
		break;
	case AS_TEST_OPERAND:
		judge_test_operand(f, word);
		break;
	case AS_FUNCTION_NAME:
		arg = expand_whole(j, word, shared_input(f));
		define_function(j, &arg);
		break;
	}
	f->previous = word;
	return true;
}

static bool on_redirect(void *context, const struct redirect *redirect)
{
	struct frame *f = context;

	f->input = judge_redirect(f->j, f->node, redirect, f->input);
	return true;
}

static bool on_command(void *context, const struct node *node)
{
	struct frame *f = context;

	if (!f->args.len)
		return true;
	/* A substitution may have taken the first part of the input. */
	if (f->j->calls != f->calls)
		f->input = shared_input(f);
	step_set_phase(f->j, PHASE_CALLING);
	judge_one_call(f->j, f->args, f->input);
	if (keeps_output(node) && !f->j->steps->current->callee)
		f->output = command_output(f->j, f->args, f->input);
	return true;
}

/* What one command of a list assigns is sure to be set for the rest of that list. */
static void judge_in_turn(struct frame *f, const struct node *child)
{
	struct flow output = judge_node(f->j, child, shared_input(f));

	if (!f->node->children->next && !f->node->redirects)
		f->output = output;
	if (child->words || child->redirects || child->background)
		return;
	for (const struct word *word = child->assignments; word; word = word->next)
		pin(f, word->parts->text, shell_name_length(word->parts->text),
		    f->j->source.serial);
}

static void assign_loop_variable(struct frame *f)
{
	const struct word *variable = f->node->words;
	const char *name = word_bare(variable);
	unsigned value = 0;

	for (size_t i = 0; i < f->args.len; i++) {
		struct arg item = f->args.items[i];

		/* Each round gets one of the words. */
		if (item.splits && !(item.value & VALUE_TEXT))
			item.value &= ~(unsigned)VALUE_SEVERAL;
		value |= arg_value(&item);
	}
	if (!name)
		name = "";
	variable_assign(f->j, name, strlen(name), value, judge_span(f->j, variable->span));
	pin(f, name, strlen(name), f->node->may_be_empty ? 0 : f->j->source.serial);
}

static void judge_function_body(struct frame *f, const struct node *body)
{
	struct judge *j = f->j;
	struct vm_path before = j->directory, unknown = NOWHERE;

	j->directory = unknown;
	j->optional++;
	judge_node(j, body, UNKNOWN_FLOW);
	j->optional--;
	if (j->directory.path == unknown.path)
		j->directory = before;
}

/* Decides where the next command runs, after a child that began in before. */
static void settle_directory(struct frame *f, const struct node *child, enum child_role role,
                             struct vm_path before)
{
	struct judge *j = f->j;
	bool is_first = child == f->node->children;

	if (child->background || role == RUNS_IN_PARENTHESES || role == RUNS_IN_PIPELINE) {
		j->directory = before;
		return;
	}
	if (j->directory.path == before.path)
		return;
	j->places.may_have_stayed |= !f->node->chained || f->node->kind == NODE_FALLBACK;
	j->places.wanders |= role == RUNS_REPEATEDLY || role == RUNS_FOR_EACH_VALUE;
	if (role == RUNS_IN_TURN)
		return;
	/* As in "cd DIR || exit". */
	if (is_first && f->node->kind == NODE_FALLBACK)
		return;
	j->directory = NOWHERE;
}

static bool on_child(void *context, const struct node *child, enum child_role role)
{
	struct frame *f = context;
	struct judge *j = f->j;
	struct vm_path directory = j->directory;
	size_t scripts = j->out->script_count;

	switch (role) {
	case RUNS_IN_TURN:
	case RUNS_IN_PARENTHESES:
		judge_in_turn(f, child);
		break;
	case RUNS_IN_PIPELINE:
		f->output = judge_node(j, child, f->input);
		/* An error message can quote any word of the line. */
		if (child->pipes_errors)
			f->output = UNKNOWN_FLOW;
		f->input = f->output;
		break;
	case RUNS_WHEN_CALLED:
		judge_function_body(f, child);
		break;
	case RUNS_PERHAPS:
		j->optional++;
		judge_node(j, child, shared_input(f));
		j->optional--;
		break;
	case RUNS_REPEATEDLY:
		judge_node(j, child, shared_input(f));
		break;
	case RUNS_FOR_EACH_VALUE:
		assign_loop_variable(f);
		judge_node(j, child, shared_input(f));
		break;
	case RUNS_AS_COPROCESS:
		judge_blame(j, judge_span(j, f->node->span),
		            "feeds a command input that can't be checked");
		judge_node(j, child, UNKNOWN_FLOW);
		break;
	}
	/* The loop's next round starts somewhere else. */
	if (j->directory.path != directory.path &&
	    (role == RUNS_REPEATEDLY || role == RUNS_FOR_EACH_VALUE))
		doubt_scripts(j, scripts);
	settle_directory(f, child, role, directory);
	return true;
}

struct flow judge_node(struct judge *j, const struct node *node, struct flow input)
{
	static const struct shell_visitor visitor = {on_word, on_redirect, on_command, on_child,
	                                             .redirects_first = true};
	struct frame f = {j, node, input, UNKNOWN_FLOW, .calls = j->calls};

	/* The parser has checked this level; it is counted for the code nested in words. */
	j->depth += node->is_body;
	step_begin(j, node);
	shell_visit(node, &visitor, &f);
	step_end(j);
	j->depth -= node->is_body;
	while (f.pin_count) {
		const struct pin *last = &f.pins[--f.pin_count];

		variable_pin(j, last->name, last->len, last->before);
	}
	return f.output;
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
	if (j->observer)
		j->observer->code(j->observer->context, text, code->computed);

	const char *found = memmem(j->line + code->span.start, room, text, len);

	j->source = (struct source){text, dialect, code->span, found != NULL, ++j->sources};
	if (found)
		j->source.span.start = (size_t)(found - j->line);
	judge_script(j, text, len, call->input);
	j->source = outer;
}
