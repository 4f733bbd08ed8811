#include "judge/classify/compile.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const struct {
	char name[9];
	unsigned flags;
} keywords[] = {
	{"bare", RULE_BARE},        {"long", RULE_LONG},         {"abbrev", RULE_ABBREV},
	{"anycase", RULE_ANY_CASE}, {"ordered", RULE_ORDERED},   {"local", RULE_LOCAL},
	{"same", RULE_SAME},        {"last", RULE_LAST},         {"run", RULE_RUN},
	{"shell", RULE_SHELL},      {"assigns", RULE_ASSIGNS},   {"remote", RULE_REMOTE},
	{"opaque", RULE_OPAQUE},    {"silent", RULE_SILENT},     {"installs", RULE_INSTALLS},
	{"builtin", RULE_BUILTIN},  {"help", RULE_HELP},         {"deaf", RULE_DEAF},
	{"raw", RULE_RAW},          {"reads", RULE_OPEN},        {"anywhere", RULE_ANYWHERE},
	{"counted", RULE_COUNTED},  {"named", RULE_NAMED},       {"script", RULE_SCRIPT},
	{"code", RULE_CODE},        {"interval", RULE_INTERVAL}, {"piped", RULE_PIPED},
};

struct compiler {
	struct arena *arena;
	const char *text;
	piece_finder *find_piece;
	struct error *err;
};

static bool compile_items(struct compiler *c, struct rule *rule);

static struct rule *rule_new(struct compiler *c, unsigned flags)
{
	struct rule *rule = arena_alloc(c->arena, sizeof(*rule));

	rule->flags = flags;
	rule->max_operands = UNLIMITED;
	return rule;
}

static char *take_until(struct compiler *c, const char *stops)
{
	size_t len = strcspn(c->text, stops);

	c->text += len;
	return arena_copy(c->arena, c->text - len, len);
}

static struct option_rule *add_option(struct compiler *c, struct rule *rule, enum effect effect)
{
	struct option_rule *option = arena_alloc(c->arena, sizeof(*option));

	option->effect = effect;
	option->next = rule->options;
	rule->options = option;
	if (effect != EFFECT_NONE)
		rule->flags |= effect == EFFECT_WRITES ? RULE_GUARDED : RULE_MODES;
	return option;
}

/* values is what follows the = of an option. */
static bool compile_values(struct compiler *c, struct rule *rule, const char *values)
{
	struct option_rule *option = rule->options;

	option->arity = TAKES_VALUE;
	if (!*values)
		return true;
	rule->flags |= RULE_GUARDED;
	if (*values != '@') {
		option->values = values;
		return true;
	}
	option->handler = value_handler_find(values + 1);
	if (option->handler)
		return true;
	return failure(c->err, REASON_INVALID, "no handler %s", values);
}

static bool compile_options(struct compiler *c, struct rule *rule, char *token, enum effect effect)
{
	if (strcmp(token, "-*") == 0) {
		rule->flags |= RULE_OPEN;
		return true;
	}
	if (token[1] == '-') {
		char *rest = token + 2;

		for (char *value; (value = strsep(&rest, ","));) {
			add_option(c, rule, effect)->name = strsep(&value, "=");
			if (value && !compile_values(c, rule, value))
				return false;
		}
		return true;
	}
	for (const char *letter = token + 1; *letter; letter++) {
		struct option_rule *option = add_option(c, rule, effect);

		option->letter = *letter;
		if (letter[1] == '=')
			return compile_values(c, rule, letter + 2);
		for (; letter[1] == ':'; letter++)
			option->arity = option->arity == TAKES_VALUE ? TAKES_ATTACHED : TAKES_VALUE;
	}
	return true;
}

static bool compile_keyword(struct compiler *c, struct rule *rule, char *value)
{
	const char *name = strsep(&value, "=");

	for (size_t i = 0; !value && i < ARRAY_LEN(keywords); i++) {
		if (strcmp(name, keywords[i].name) == 0) {
			rule->flags |= keywords[i].flags;
			return true;
		}
	}
	if (!value)
		return failure(c->err, REASON_INVALID, "no keyword @%s", name);
	if (strcmp(name, "max") == 0)
		rule->max_operands = strtoul(value, NULL, 10);
	else if (strcmp(name, "min") == 0)
		rule->min_operands = strtoul(value, NULL, 10);
	else if (strcmp(name, "skip") == 0)
		rule->skip = strtoul(value, NULL, 10);
	else if (strcmp(name, "only") == 0)
		rule->only = value;
	else if (strcmp(name, "never") == 0)
		rule->never = value;
	else if (strcmp(name, "use") != 0 || !(rule->handler = rule_handler_find(value)))
		return failure(c->err, REASON_INVALID, "no keyword @%s=%s", name, value);
	return true;
}

static bool compile_subcommand(struct compiler *c, struct rule *rule, const char *names,
                               bool writes)
{
	struct subcommand *subcommand = arena_alloc(c->arena, sizeof(*subcommand));
	struct subcommand **tail = &rule->subcommands;
	bool nested = *c->text == '(';

	while (*tail)
		tail = &(*tail)->next;
	*tail = subcommand;
	subcommand->names = names;
	if (writes)
		subcommand->rule = rule_new(c, RULE_WRITES);
	else
		subcommand->rule = rule_new(c, nested ? 0 : RULE_OPEN);
	if (!nested)
		return true;
	c->text++;
	if (!compile_items(c, subcommand->rule))
		return false;
	if (*c->text++ == ')')
		return true;
	return failure(c->err, REASON_INVALID, "%s( is never closed", names);
}

/* A reason belongs to the writing options or subcommands before it that have none. */
static bool compile_reason(struct compiler *c, struct rule *rule)
{
	bool otherwise = *c->text == '?';

	c->text += 1 + otherwise;
	const char *why = take_until(c, "\"\n");
	bool used = false;

	if (*c->text++ != '"')
		return failure(c->err, REASON_INVALID, "\"%s is never closed", why);
	if (otherwise) {
		rule->otherwise = why;
		return true;
	}
	for (struct option_rule *o = rule->options; o && o->effect == EFFECT_WRITES && !o->why;
	     o = o->next) {
		o->why = why;
		used = true;
	}
	for (struct subcommand *s = rule->subcommands; s && !used; s = s->next) {
		if (!s->next && s->rule->flags & RULE_WRITES && !s->rule->why) {
			s->rule->why = why;
			used = true;
		}
	}
	if (used)
		return true;
	if (rule->options || rule->subcommands)
		return failure(c->err, REASON_INVALID, "\"%s\" follows nothing that writes", why);
	rule->why = why;
	rule->flags |= RULE_WRITES;
	return true;
}

static bool compile_piece(struct compiler *c, struct rule *rule, const char *name)
{
	struct compiler piece = *c;

	piece.text = c->find_piece(name);
	if (!piece.text)
		return failure(c->err, REASON_INVALID, "no piece %s", name);
	return compile_items(&piece, rule);
}

static bool compile_item(struct compiler *c, struct rule *rule)
{
	if (*c->text == '"' || (c->text[0] == '?' && c->text[1] == '"'))
		return compile_reason(c, rule);
	char *token = take_until(c, " ()\n");

	if (*token == '@')
		return compile_keyword(c, rule, token + 1);
	if (*token == '$')
		return compile_piece(c, rule, token);
	if (*token == '-')
		return compile_options(c, rule, token, EFFECT_NONE);
	if (strchr("!+", *token) && *token && token[1] == '-')
		return compile_options(c, rule, token + 1,
		                       *token == '!' ? EFFECT_WRITES : EFFECT_READS);
	if (!*token)
		return failure(c->err, REASON_INVALID, "( follows no subcommand");
	return compile_subcommand(c, rule, token + (*token == '!'), *token == '!');
}

/* A second mention would hide the first, and with it perhaps the fact that the option writes. */
static bool check_options(struct compiler *c, const struct rule *rule)
{
	for (const struct option_rule *a = rule->options; a; a = a->next) {
		for (const struct option_rule *b = a->next; b; b = b->next) {
			const char letter[] = {a->letter, '\0'};
			bool alike = a->effect == b->effect && a->arity == b->arity && !b->values &&
			             !b->handler;

			if (a->letter == b->letter && text_equal(a->name, b->name) && !alike)
				return failure(c->err, REASON_INVALID,
				               "the option %s is listed twice",
				               a->name ? a->name : letter);
		}
	}
	return true;
}

static bool compile_items(struct compiler *c, struct rule *rule)
{
	for (;;) {
		c->text += strspn(c->text, " ");
		if (*c->text == '\n' || *c->text == ')')
			return check_options(c, rule);
		if (!compile_item(c, rule))
			return false;
	}
}

struct rule *rule_compile(struct arena *arena, const char *text, piece_finder *find_piece,
                          struct error *err)
{
	struct compiler c = {arena, text, find_piece, err};
	struct rule *rule = rule_new(&c, 0);

	if (!compile_items(&c, rule))
		return NULL;
	if (*c.text == '\n')
		return rule;
	error_set(err, REASON_INVALID, ") closes nothing");
	return NULL;
}
