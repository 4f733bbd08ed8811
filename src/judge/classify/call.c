/* Decides which rule judges a command. */
#include <ctype.h>
#include <string.h>

#include "judge/classify/match.h"
#include "judge/classify/steps.h"
#include "judge/classify/words.h"

enum {
	MAX_PROGRAMS = 32
};

static bool is_plain_name(const char *name)
{
	const char *c = name;

	while (isascii(*c) && (isalnum((unsigned char)*c) || (*c && strchr("_-+.:@", *c))))
		c++;
	return !*c && (isalnum((unsigned char)*name) || *name == '_');
}

static void judge_computed_name(struct call *call)
{
	static const char *const escalators[] = {"sudo", "su", "doas", "pkexec", "run0"};
	struct judge *j = call->judge;
	char *pattern = arena_copy(&j->arena, call->name, strlen(call->name));

	judge_suspect(j, call->args.items->span, "is a command name known only when the line runs");
	note_executed(j, call->args.items);
	for (char *hole = pattern; (hole = strchr(hole, *HOLE));)
		*hole = '*';
	for (size_t i = 0; pattern[strspn(pattern, "*")] && i < ARRAY_LEN(escalators); i++)
		j->out->escalates |= words_have(pattern, escalators[i]);
	j->out->runs_input = true;
	search_line(j);
}

static void note_program(struct call *call, const struct rule *rule)
{
	struct judge *j = call->judge;
	struct strlist *programs = &j->out->programs;

	if (j->optional || (rule && rule->flags & RULE_BUILTIN) || programs->len == MAX_PROGRAMS)
		return;
	if (call->name == call->args.items->text && is_plain_name(call->name))
		strlist_add_once(programs, call->name);
}

static void judge_name(struct call *call, const struct rule *rule)
{
	struct judge *j = call->judge;
	const struct arg *program = call->args.items;
	bool is_function = strlist_has(&j->functions, program->text);
	bool is_outside =
		!path_is_system(program->text) && !(rule && path_is_packaged(program->text));

	call->unreadable = is_outside || (is_function && !rule);
	if (is_outside)
		call_flag(call, VERDICT_DESTRUCTIVE, program->span,
		          "`%s` is a program outside the system's directories",
		          arg_shown(j, program));
	else if (!rule && !is_plain_name(call->name))
		call_flag(call, VERDICT_DESTRUCTIVE, program->span, "`%s` is not a program's name",
		          arg_shown(j, program));
	if (!is_function && !call->vouched && (is_outside || !rule))
		note_executed(j, program);
}

static void judge_program(struct call *call)
{
	struct judge *j = call->judge;
	const struct arg *program = call->args.items;
	bool calls_function = j->steps->current->callee;
	const struct rule *rule = calls_function ? NULL : rule_find(call->name);

	if (calls_function)
		variable_set_arguments(j, args_from(call->args, 1));
	call->vouched = site_vouches(call);
	j->vouched |= call->vouched;
	note_program(call, rule);
	if (!j->calls++)
		j->only_program = arg_shown(j, program);
	judge_name(call, rule);

	unsigned escalates = name_escalates(call->name);
	struct vm_path directory = j->directory;

	j->out->escalates |= escalates != 0;
	j->out->goes_on |= call_goes_on(call);
	j->escalated += escalates;
	if (words_have("su|pkexec", call->name))
		j->directory = NOWHERE;
	if (rule)
		rule_apply(rule, call);
	else
		judge_unknown(call);
	j->escalated -= escalates;
	if (!rule || !(rule->flags & RULE_BUILTIN))
		j->directory = directory;
}

void judge_one_call(struct judge *j, struct args args, struct flow input)
{
	const struct arg *program = args.items;
	struct call call = {j, args, path_name(program->text), .input = input};

	if (!judge_spend(j, args.len))
		return;
	if (!judge_descend(j, program->span))
		return;
	if (j->observer)
		j->observer->call(j->observer->context, j, args);
	step_note_call(j, args);
	site_restrict(j, args, false);
	if (program->computed)
		judge_computed_name(&call);
	else
		judge_program(&call);
	j->depth--;
}
