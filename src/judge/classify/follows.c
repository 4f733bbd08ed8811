/* Whether a call goes on until it is stopped, by the rules in rules/follows.rules. */
#include <string.h>

#include "judge/classify/judge.h"
#include "judge/classify/rules.h"
#include "judge/classify/words.h"

struct reading {
	const struct rule *program, *rule; /* the second is that of the last subcommand */
	size_t numbers;                    /* among the operands */
	bool goes_on, ends;
};

static const struct option_rule *find_in(const struct rule *rule, const char *name, size_t len,
                                         bool is_long)
{
	for (const struct option_rule *o = rule->options; o; o = o->next) {
		if (!is_long && o->letter == *name)
			return o;
		if (is_long && o->name && words_match(o->name, name, len, false))
			return o;
	}
	return NULL;
}

static enum arity note_option(struct reading *reading, const char *name, size_t len, bool is_long)
{
	const struct option_rule *option = find_in(reading->rule, name, len, is_long);

	if (!option)
		option = find_in(reading->program, name, len, is_long);
	if (!option)
		return TAKES_NOTHING;
	reading->goes_on |= option->effect == EFFECT_READS;
	reading->ends |= option->effect == EFFECT_WRITES;
	return option->arity;
}

/* This and the next return whether the following word is a value. */
static bool read_long(struct reading *reading, const char *name)
{
	size_t len = strcspn(name, "=");

	if (strcmp(name + len, "=false") == 0)
		return false;
	return note_option(reading, name, len, true) == TAKES_VALUE && !name[len];
}

static bool read_cluster(struct reading *reading, const char *letters)
{
	for (; *letters; letters++) {
		enum arity arity = note_option(reading, letters, 1, false);

		if (arity != TAKES_NOTHING)
			return arity == TAKES_VALUE && !letters[1];
	}
	return false;
}

static void read_operand(struct reading *reading, const char *word)
{
	reading->numbers += *word && !word[strspn(word, "0123456789.")];
	for (const struct subcommand *s = reading->rule->subcommands; s; s = s->next)
		if (words_have(s->names, word))
			reading->rule = s->rule;
}

bool call_goes_on(const struct call *call)
{
	const struct rule *rule = rule_find_follow(call->name);
	struct reading reading = {.program = rule, .rule = rule};
	bool options_ended = false;

	if (!rule)
		return false;
	for (size_t i = 1; i < call->args.len; i++) {
		const char *word = call->args.items[i].text;

		if (options_ended || word[0] != '-')
			read_operand(&reading, word);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else if (words_have("--help|--version", word))
			return false;
		else if (word[1] == '-')
			i += read_long(&reading, word + 2);
		else
			i += read_cluster(&reading, word + 1);
	}
	if (reading.ends)
		return false;
	/* A second number is a count. */
	if (reading.rule->flags & RULE_INTERVAL)
		return reading.numbers == 1;
	return reading.goes_on || reading.rule->flags & RULE_BARE;
}
