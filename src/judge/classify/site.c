/* The administrator's rules. Those that restrict match generously, those that relax exactly. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/judge.h"
#include "judge/classify/rules.h"
#include "judge/classify/verbs.h"
#include "judge/classify/words.h"
#include "protocol/directory.h"

struct site_rule {
	enum site_action action;
	struct strlist words;
	size_t count; /* without any final * */
	char *why;
	bool covers_read;
};

struct site_rules {
	struct site_rule *items;
	size_t len;
};

struct site_rules *site_rules_new(void)
{
	return xcalloc(1, sizeof(struct site_rules));
}

void site_rules_free(struct site_rules *rules)
{
	if (!rules)
		return;
	for (size_t i = 0; i < rules->len; i++) {
		strlist_free(&rules->items[i].words);
		free(rules->items[i].why);
	}
	free(rules->items);
	free(rules);
}

static bool check_pattern(enum site_action action, const char *pattern, struct error *err)
{
	const char *program = pattern + strspn(pattern, " \t");
	size_t len = strcspn(program, " \t");
	const char *syntax = strpbrk(pattern, "|;&<>`$'\"()\n\r");

	if (!len)
		return failure(err, REASON_INVALID,
		               "the pattern is empty; give a program and any words after it, as in "
		               "\"systemctl restart *\"");
	if (syntax)
		return failure(
			err, REASON_INVALID,
			"the pattern \"%s\" holds shell syntax (%c); give the plain words of one "
			"command, with * for what varies and ? for such a character",
			pattern, *syntax);
	if (action != SITE_READ_ONLY)
		return true;
	if (*program != '/' && memchr(program, '/', len))
		return failure(
			err, REASON_INVALID,
			"the read-only pattern \"%s\" has a relative path; give the program's "
			"name or its absolute path",
			pattern);
	if (strchr("*?[", *program))
		return failure(
			err, REASON_INVALID,
			"the read-only pattern \"%s\" would vouch for programs that it doesn't "
			"name; start it with the program's name",
			pattern);
	return true;
}

/* Whether an option or a setting such as of= holds the command, whatever a wildcard stands for. */
static bool is_held_by_option(const char *command, const struct judgement *judgement)
{
	for (size_t i = 0; i < judgement->mark_count; i++) {
		const char *word = command + judgement->marks[i].start;
		char after_name = word[strcspn(word, "*?[= ")];

		if (after_name == '=' || (*word == '-' && (!after_name || after_name == ' ')))
			return true;
	}
	return false;
}

static bool has_changing_verb(const struct site_rule *rule)
{
	for (size_t i = 1; i < rule->count; i++)
		if (!strchr(rule->words.items[i], '/') &&
		    word_sense(rule->words.items[i]) > SENSE_READS)
			return true;
	return false;
}

/* Whether every command that the rule is meant for is known to change something. */
static bool names_a_change(const struct site_rule *rule)
{
	const char *pattern = path_name(rule->words.items[0]);
	size_t fixed = strcspn(pattern, "*?["); /* "mkfs*" is as good as mkfs */
	struct buf command = {0};
	struct judgement judgement;

	if (!fixed)
		return false;
	buf_add(&command, pattern, fixed);

	const struct rule *known = rule_find(command.data);

	for (size_t i = 1; i < rule->count; i++)
		buf_addf(&command, " %s", rule->words.items[i]);
	classify(command.data, command.len, DIALECT_BASH, NULL, &judgement);
	bool changes = judgement.verdict == VERDICT_DESTRUCTIVE && !judgement.guarded;

	/* "docker" and "kubectl secrets" are held too, but only for the words that they lack. */
	if (changes && known && !(known->flags & RULE_WRITES))
		changes = has_changing_verb(rule) || is_held_by_option(command.data, &judgement);
	judgement_free(&judgement);
	buf_free(&command);
	return changes;
}

bool site_rules_add(struct site_rules *rules, enum site_action action, const char *pattern,
                    const char *note, struct error *err)
{
	struct site_rule rule = {.action = action};

	if (!check_pattern(action, pattern, err))
		return false;
	strlist_split(&rule.words, pattern, " \t");
	for (size_t i = 0; i < rule.words.len; i++) {
		if (action != SITE_READ_ONLY)
			path_normalise(rule.words.items[i]);
		if (!i || strcmp(rule.words.items[i], "*") != 0)
			rule.count = i + 1;
	}
	rule.covers_read = action >= SITE_HOLD && !names_a_change(&rule);
	if (note && !*note)
		note = NULL;
	rule.why = xasprintf("a site rule %s `%s`%s%s", action == SITE_FORBID ? "forbids" : "holds",
	                     pattern, note ? ": " : "", note ? note : "");
	rules->items = xreallocarray(rules->items, rules->len + 1, sizeof(rule));
	rules->items[rules->len++] = rule;
	return true;
}

const char *site_restricted_read(const struct site_rules *rules)
{
	for (size_t i = 0; rules && i < rules->len; i++)
		if (rules->items[i].covers_read)
			return rules->items[i].why;
	return NULL;
}

static bool vouches(const struct site_rule *rule, struct args args)
{
	const char *pattern = rule->words.items[0], *program = args.items->text;

	if (rule->count > args.len || strstr(program, "/.") || strstr(program, "//"))
		return false;
	if (*pattern != '/' && path_is_system(program))
		program = path_name(program);
	if (fnmatch(pattern, program, FNM_PATHNAME) != 0)
		return false;
	for (size_t i = 1; i < rule->count; i++) {
		const struct arg *arg = &args.items[i];

		if (arg->computed || fnmatch(rule->words.items[i], arg->text, 0) != 0)
			return false;
	}
	return true;
}

/* Its author meant the file of that name in the home, and not one in any directory. */
static bool may_name_relative_file(const struct site_rule *rule)
{
	for (size_t i = 1; i < rule->count; i++) {
		const char *word = rule->words.items[i], *value = strchr(word, '=');

		if (value)
			word = value + 1;
		if (words_have("/*|*://*|*.service|*.timer|*.socket", word) || *word == '~')
			continue;
		if (strpbrk(word, "./"))
			return true;
	}
	return false;
}

bool site_vouches(const struct call *call)
{
	const struct site_rules *rules = call->judge->site;

	for (size_t i = 0; rules && i < rules->len; i++) {
		const struct site_rule *rule = &rules->items[i];

		if (rule->action != SITE_READ_ONLY || !vouches(rule, call->args))
			continue;
		if (!places_include_other_start(call->judge) || !may_name_relative_file(rule))
			return true;
	}
	return false;
}

/* A computed word could fit unless its fixed beginning rules that out. */
static bool could_fit(const char *pattern, const struct arg *arg)
{
	size_t known = strcspn(arg->text, HOLE), fixed = strcspn(pattern, "*?[\\");

	if (arg->adds_options || (*arg->text == '/' && *pattern == '/'))
		return true;
	return strncmp(pattern, arg->text, known < fixed ? known : fixed) == 0;
}

static bool word_fits(const char *pattern, const struct arg *arg)
{
	const char *text = arg->text, *dot = strrchr(text, '.');

	if (arg->computed)
		return could_fit(pattern, arg);
	if (fnmatch(pattern, text, 0) == 0)
		return true;
	if (*text != '/' && !text_equal(dot, ".service"))
		return false;
	char *plain = xmemdup(text, *text == '/' ? strlen(text) : (size_t)(dot - text));

	path_normalise(plain);
	bool fits = fnmatch(pattern, plain, 0) == 0;

	free(plain);
	return fits;
}

static bool path_fits(const char *pattern, const char *path)
{
	size_t known = strcspn(path, HOLE), fixed = strcspn(pattern, "*?[\\");

	if (path[known])
		return strncmp(pattern, path, known < fixed ? known : fixed) == 0;
	return fnmatch(pattern, path, 0) == 0;
}

static const char *skip_parents(const char *path)
{
	while (text_starts_with(path, "/../") || text_equal(path, "/.."))
		path += strlen("/..");
	return *path ? path : "/";
}

static bool fits_from(const char *pattern, const char *directory, const char *relative)
{
	char *path = directory_resolve(directory, relative);
	bool fits = path_fits(pattern, path);

	/* How deep the home lies is not known, so what leaves it may have reached the root. */
	if (!fits && text_starts_with(path, "~/.."))
		fits = path_fits(pattern, skip_parents(path + 1));
	free(path);
	return fits;
}

/* Whether it fits from any directory that the pattern itself passes through. */
static bool fits_from_somewhere(const char *pattern, const char *relative)
{
	char *path = directory_resolve("/", relative);
	bool fits = text_equal(path, "/");

	for (const char *rest = pattern; !fits && (rest = strchr(rest, '/')); rest++)
		fits = path_fits(rest, path);
	free(path);
	return fits;
}

/* Whether arg, as a relative path, may lead to what the pattern names. */
static bool leads_to(struct judge *j, const char *pattern, const struct arg *arg)
{
	struct strlist directories = {0};

	if (j->elsewhere || !strchr(pattern, '/') || !*arg->text || strchr("/-", *arg->text))
		return false;

	bool fits = places_are_unknown(j) && fits_from_somewhere(pattern, arg->text);

	places_list(j, &directories);
	for (size_t i = 0; i < directories.len && !fits; i++)
		fits = fits_from(pattern, directories.items[i], arg->text);
	strlist_free(&directories);
	return fits;
}

static bool operand_fits(struct judge *j, const char *pattern, const struct arg *arg)
{
	const char *value = *arg->text == '-' ? strchr(arg->text, '=') : NULL;
	struct arg tail = arg_tail(arg, value ? value + 1 : arg->text);

	if (word_fits(pattern, arg) || (value && word_fits(pattern, &tail)))
		return true;
	return leads_to(j, pattern, &tail);
}

/* Without operands, ls and its like work on the directory. */
static bool directory_fits(struct judge *j, const char *pattern, struct args args)
{
	for (size_t i = 0; i < args.len; i++)
		if (*args.items[i].text != '-')
			return false;
	if (!j->places.has_moved && !places_include_other_start(j))
		return false;
	return !places_are_unknown(j) && leads_to(j, pattern, &(struct arg){.text = "."});
}

static bool has_letter(struct args args, char letter)
{
	for (size_t i = 0; i < args.len; i++) {
		const struct arg *arg = &args.items[i];
		bool cluster = arg->text[0] == '-' && arg->text[1] != '-';

		if (arg->is_option || arg->adds_options ||
		    (cluster && (arg->computed || strchr(arg->text, letter))))
			return true;
	}
	return false;
}

/* "--vac=1" may be the "--vacuum-size" of a pattern. */
static bool abbreviates(const char *text, const char *pattern)
{
	size_t len = strcspn(text, "=");
	const char *value = strchr(pattern, '=');

	if (len < 3 || !text_starts_with(text, "--") || strncmp(text, pattern, len) != 0)
		return false;
	return !value || !text[len] || fnmatch(value, text + len, 0) == 0;
}

static bool has_option(struct args args, const char *pattern)
{
	for (size_t i = 0; i < args.len; i++)
		if (word_fits(pattern, &args.items[i]) || abbreviates(args.items[i].text, pattern))
			return true;
	if (pattern[1] == '-')
		return false;
	for (const char *letter = pattern + 1; *letter; letter++)
		if (!has_letter(args, *letter))
			return false;
	return true;
}

/* The operands must come in order, among any others; options may stand anywhere. */
static bool has_words(struct judge *j, const struct site_rule *rule, struct args args)
{
	size_t next = 0;

	for (size_t i = 1; i < rule->count; i++) {
		const char *pattern = rule->words.items[i];

		if (pattern[0] == '-' && pattern[1]) {
			if (!has_option(args, pattern))
				return false;
			continue;
		}
		while (next < args.len && !operand_fits(j, pattern, &args.items[next]))
			next++;
		if (next == args.len)
			return i + 1 == rule->count && directory_fits(j, pattern, args);
		next += !args.items[next].splits;
	}
	return true;
}

static const struct arg *restricted_word(struct judge *j, const struct site_rule *rule,
                                         struct args args, bool anywhere)
{
	const char *pattern = path_name(rule->words.items[0]);

	for (size_t i = 0; i < args.len && (anywhere || !i); i++) {
		struct arg name = arg_tail(&args.items[i], path_name(args.items[i].text));

		if (word_fits(pattern, &name))
			return has_words(j, rule, args_from(args, i + !name.splits))
			               ? &args.items[i]
			               : NULL;
	}
	return NULL;
}

void site_restrict(struct judge *j, struct args args, bool anywhere)
{
	for (size_t i = 0; j->site && i < j->site->len; i++) {
		const struct site_rule *rule = &j->site->items[i];

		if (rule->action < SITE_HOLD || rule->action <= j->out->site ||
		    !restricted_word(j, rule, args, anywhere))
			continue;
		j->out->site = rule->action;
		replace_string(&j->out->site_why, rule->why);
	}
}
