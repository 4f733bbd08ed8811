#include "cli/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

struct parser {
	struct cli *cli;
	char *const *words;
	size_t count;
	size_t at;
	size_t operands;
};

bool parse_is_option(const char *word)
{
	return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static bool asks_for_help(const char *word)
{
	return text_equal(word, "--help") || text_equal(word, "-h");
}

/* names keeps what nearest points at. */
static void offer_commands(struct nearest *nearest, const char *group, struct strlist *names)
{
	command_words(group, names);
	for (size_t i = 0; i < names->len; i++)
		nearest_offer(nearest, names->items[i]);
}

/* Someone who types `approve` means `approvals approve`. */
static const char *command_with_verb(const char *verb)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *space = strchr(command->name, ' ');

		if (space && (text_equal(space + 1, verb) || text_equal(command->alias, verb)))
			return command->name;
	}
	return NULL;
}

static void reject_verb(const char *group, const char *verb, struct error *err)
{
	struct nearest nearest = {.typed = verb ? verb : ""};
	struct strlist names = {0};

	offer_commands(&nearest, group, &names);

	char *all = strlist_join(&names, ", ");

	if (!verb)
		error_set(err, REASON_INVALID, "`%s` needs one of: %s. See `sandboxvm %s --help`.",
		          group, all, group);
	else if (nearest.best)
		error_set(err, REASON_INVALID,
		          "There is no command \"%s %s\". Did you mean `sandboxvm %s %s`?", group,
		          clip(verb, 80), group, nearest.best);
	else
		error_set(err, REASON_INVALID,
		          "There is no command \"%s %s\". `%s` takes one of: %s.", group,
		          clip(verb, 80), group, all);
	free(all);
	strlist_free(&names);
}

bool parse_reject_command(const char *first, const char *second, struct error *err)
{
	struct nearest nearest = {.typed = first};
	struct strlist names = {0};

	if (command_is_group(first)) {
		reject_verb(first, second, err);
		return false;
	}
	offer_commands(&nearest, NULL, &names);

	const char *meant = command_with_verb(first);

	if (!meant)
		meant = nearest.best;
	if (meant)
		error_set(err, REASON_INVALID,
		          "There is no command \"%s\". Did you mean `sandboxvm %s`?",
		          clip(first, 80), meant);
	else
		error_set(err, REASON_INVALID,
		          "There is no command \"%s\". `sandboxvm --help` lists them.",
		          clip(first, 80));
	strlist_free(&names);
	return false;
}

static const struct argument *command_operand_of(const struct command *command)
{
	for (size_t i = 0; command && command->operands[i].name; i++)
		if (command->operands[i].type == ARG_COMMAND)
			return &command->operands[i];
	return NULL;
}

/* Never repeats what follows the = sign, which may be a secret. */
static bool reject_option(struct cli *cli, const char *word)
{
	const struct command *command = cli->command;
	char *name = xmemdup(word, strcspn(word, "="));
	struct nearest nearest = {.typed = name + strspn(name, "-")};
	const struct argument *option;

	for (size_t i = 0; (option = command_option_at(command, i)); i++)
		nearest_offer(&nearest, option->name + 2);
	if (!command)
		nearest_offer(&nearest, "version");
	if (nearest.best)
		error_set(&cli->error, REASON_INVALID, "There is no option %s. Did you mean --%s?",
		          clip(name, 80), nearest.best);
	else
		error_set(&cli->error, REASON_INVALID,
		          "There is no option %s. See `sandboxvm %s%s--help`.", clip(name, 80),
		          command ? command->name : "", command ? " " : "");
	free(name);
	return false;
}

static bool check_choice(struct cli *cli, const struct argument *argument, const char *text)
{
	struct nearest nearest = {.typed = text};
	struct strlist choices = {0};

	argument_choices(argument, &choices);

	bool valid = strlist_has(&choices, text);

	if (!valid) {
		char *all = strlist_join(&choices, ", ");

		for (size_t i = 0; i < choices.len; i++)
			nearest_offer(&nearest, choices.items[i]);
		error_set(&cli->error, REASON_INVALID, "%s can't be \"%s\". Use one of: %s.",
		          argument->name, clip(text, 80), all);
		if (nearest.best)
			error_set(&cli->error, REASON_INVALID, "%s Did you mean %s?",
			          cli->error.message, nearest.best);
		else if (argument->no_match)
			error_set(&cli->error, REASON_INVALID, "%s %s", cli->error.message,
			          argument->no_match);
		free(all);
	}
	strlist_free(&choices);
	return valid;
}

static bool parse_number(struct cli *cli, const struct argument *argument, const char *text,
                         int64_t *number)
{
	if (argument->type == ARG_NUMBER) {
		if (text_to_int(text, argument->min, INT64_MAX, number))
			return true;
		return cli_invalid(cli, "%s needs a whole number from %lld up, not \"%s\".",
		                   argument->name, (long long)argument->min, clip(text, 80));
	}
	if (!duration_parse(text, number, &cli->error))
		return cli_invalid(cli, "%s: %s", argument->name, cli->error.message);
	*number /= 1000;
	if (*number <= 0)
		return cli_invalid(cli, "%s must be at least one second.", argument->name);
	return true;
}

/* Checks text against the argument's type, and puts its value into values under key. */
static bool convert(struct cli *cli, const struct argument *argument, const char *text,
                    json_t *values, const char *key)
{
	struct strlist list = {0};
	int64_t number;

	switch (argument->type) {
	case ARG_FLAG:
		set_bool(values, key, true);
		return true;
	case ARG_BYTES:
		set_bytes(values, key, text, strlen(text));
		return true;
	case ARG_NUMBER:
	case ARG_SECONDS:
		if (!parse_number(cli, argument, text, &number))
			return false;
		set_int(values, key, number);
		return true;
	case ARG_TIME:
		set_text(values, key, text);
		if (!time_parse(text, clock_wall_ms(), &number, &cli->error))
			return cli_invalid(cli, "%s: %s", argument->name, cli->error.message);
		return true;
	case ARG_SWITCH:
		set_bool(values, key, text_equal(text, "on"));
		return check_choice(cli, argument, text);
	case ARG_LIST:
		/* An empty variable must not turn a limit such as --tag into no limit. */
		if (!text[strspn(text, ",")])
			return cli_invalid(cli, "%s is empty. Give it a value.", argument->name);
		cli_texts(cli, argument->name, &list);
		set_list(values, key, &list);
		strlist_free(&list);
		return true;
	default:
		set_text(values, key, text);
		if (argument->type != ARG_CHOICE)
			return true;
		return check_choice(cli, argument, text);
	}
}

static bool give(struct cli *cli, const struct argument *argument, const char *text)
{
	const char *earlier = cli_text(cli, argument->name);
	bool words = argument->type == ARG_WORDS || argument->type == ARG_COMMAND;

	if (earlier && !words && argument->type != ARG_LIST && !text_equal(earlier, text))
		return cli_invalid(cli, "%s was given twice, with different values. Keep one.",
		                   argument->name);
	cli->given[cli->given_count++] = (struct given){argument, text};
	if (words)
		return true;
	if (argument->param)
		return convert(cli, argument, text, cli->params, argument->param);

	json_t *unsent = json_object();
	bool valid = convert(cli, argument, text, unsent, argument->name);

	json_decref(unsent);
	return valid;
}

static bool take_option(struct parser *parser, const char *word)
{
	struct cli *cli = parser->cli;
	size_t len = strcspn(word, "=");
	const struct argument *option = command_find_option(cli->command, word, len);

	if (!option)
		return reject_option(cli, word);
	if (option->type == ARG_FLAG && word[len])
		return cli_invalid(cli, "%s takes no value.", option->name);
	if (option->type == ARG_FLAG)
		return give(cli, option, option->name);
	if (word[len])
		return give(cli, option, word + len + 1);

	const char *next = parser->at < parser->count ? parser->words[parser->at++] : NULL;

	if (!next || text_equal(next, "--"))
		return cli_invalid(cli, "%s needs a value: %s %s.", option->name, option->name,
		                   option->value);
	if (command_find_option(cli->command, next, strlen(next)))
		return cli_invalid(cli, "%s needs a value. If that value is %s, write %s=%s.",
		                   option->name, next, option->name, next);
	return give(cli, option, next);
}

static bool take_operand(struct parser *parser, const char *word)
{
	struct cli *cli = parser->cli;
	const struct argument *operand = command_operand(cli->command, parser->operands++);

	if (operand)
		return give(cli, operand, word);
	/* The word is not repeated, since it may be a password after --password-stdin. */
	return cli_invalid(cli,
	                   "`%s` got more operands than it takes. Quote text that has spaces, or "
	                   "see `sandboxvm %s --help`.",
	                   cli->command->name, cli->command->name);
}

static bool reject_missing(struct cli *cli, const struct argument *operand)
{
	const char *example = cli->command->example;

	return cli_invalid(cli, "`%s` needs %s. For example: sandboxvm %.*s", cli->command->name,
	                   operand->name, (int)strcspn(example, "\n"), example);
}

/* `exec web1 web2 -- ls` must not run "web2 ls" on web1. */
static bool check_before_dashes(struct parser *parser)
{
	struct cli *cli = parser->cli;
	const struct argument *line = command_operand_of(cli->command);
	const char *stray = line ? cli_text(cli, line->name) : NULL;

	if (stray)
		return cli_invalid(cli,
		                   "\"%s\" stands before --. The whole command goes after it, and "
		                   "several VMs are joined with commas: web1,web2.",
		                   clip(stray, 80));
	if (line && command_operand(cli->command, parser->operands) != line)
		return reject_missing(cli, command_operand(cli->command, parser->operands));
	return true;
}

/* In `exec web1 df -h`, the -h is not ours to act on. */
static bool reject_inside_command(struct cli *cli, const char *word)
{
	return cli_invalid(cli,
	                   "%.*s could be an option of sandboxvm or a part of the command. Give "
	                   "the options first, and put -- before the command.",
	                   (int)strcspn(word, "="), word);
}

static void take_environment(struct cli *cli)
{
	const struct argument *option;

	for (size_t i = 0; (option = command_option_at(cli->command, i)); i++) {
		const char *value = option->variable ? getenv(option->variable) : NULL;

		if (value && *value && !cli_text(cli, option->name))
			set_text(cli->params, option->param, value);
	}
}

static bool take_arguments(struct parser *parser)
{
	struct cli *cli = parser->cli;
	const struct argument *line = command_operand_of(cli->command);
	bool options_over = false;

	while (parser->at < parser->count) {
		const char *word = parser->words[parser->at++];
		bool ok;

		if (options_over || !parse_is_option(word))
			ok = take_operand(parser, word);
		else if (text_equal(word, "--"))
			ok = options_over = check_before_dashes(parser);
		else if (line && cli_text(cli, line->name) && !text_equal(word, "--json"))
			ok = reject_inside_command(cli, word);
		else if (asks_for_help(word))
			return true;
		else
			ok = take_option(parser, word);
		if (!ok)
			return false;
	}
	for (const struct argument *operand = cli->command->operands; operand->name; operand++)
		if (!cli->help && !operand->optional && !cli_text(cli, operand->name))
			return reject_missing(cli, operand);
	take_environment(cli);
	return true;
}

/* The next word of the command's name, past any option that every command takes. */
static const char *take_name_word(struct parser *parser)
{
	while (parser->at < parser->count) {
		const char *word = parser->words[parser->at++];

		if (!text_equal(word, "--json") && !asks_for_help(word))
			return word;
	}
	return NULL;
}

static bool take_command(struct parser *parser)
{
	struct cli *cli = parser->cli;
	const char *first = take_name_word(parser), *second = NULL;

	if (!first && cli->help)
		return true;
	if (!first)
		return cli_invalid(cli, "A command is needed. See `sandboxvm --help`.");
	cli->version = text_equal(first, "--version") || text_equal(first, "-V") ||
	               text_equal(first, "version");
	if (cli->version)
		return true;
	if (parse_is_option(first))
		return reject_option(cli, first);
	if (command_is_group(first)) {
		cli->group = first;
		second = take_name_word(parser);
		if (!second && cli->help)
			return true;
		if (second && parse_is_option(second))
			second = NULL;
	}
	cli->command = command_find(first, second);
	if (!cli->command)
		return parse_reject_command(first, second, &cli->error);
	return true;
}

bool parse_arguments(struct cli *cli, char *const *words, size_t count)
{
	struct parser parser = {.cli = cli, .words = words, .count = count};

	cli->given = xcalloc(count + 1, sizeof(*cli->given));
	cli->params = json_object();
	for (size_t i = 0; i < count && !text_equal(words[i], "--"); i++) {
		cli->json |= text_equal(words[i], "--json");
		cli->help |= asks_for_help(words[i]);
	}
	if (!take_command(&parser))
		return false;
	if (cli->version || (cli->help && !command_operand_of(cli->command)))
		return true;
	return take_arguments(&parser);
}
