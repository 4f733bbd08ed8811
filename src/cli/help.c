#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/output.h"
#include "cli/parse.h"

enum {
	HELP_COLUMNS = 80,
	COMMAND_INDENT = 22,
	OPTION_INDENT = 26,
};

static size_t width(void)
{
	size_t columns = output_columns(STREAM_OUT);

	return columns < HELP_COLUMNS ? columns : HELP_COLUMNS;
}

static void heading(const char *title)
{
	print(STREAM_OUT, TONE_STRONG, "\n%s:\n", title);
}

static void entry(const char *term, const char *meaning, int indent)
{
	if (strlen(term) + 4 > (size_t)indent)
		print(STREAM_OUT, TONE_PLAIN, "  %s\n%*s", term, indent, "");
	else
		print(STREAM_OUT, TONE_PLAIN, "  %-*s", indent - 2, term);
	print_wrapped(STREAM_OUT, TONE_PLAIN, meaning, (size_t)indent, width());
}

static char *usage_of(const struct command *command)
{
	struct buf usage = {0};

	buf_addf(&usage, "sandboxvm %s [OPTIONS]", command->name);
	for (const struct argument *operand = command->operands; operand->name; operand++) {
		bool line = operand->type == ARG_COMMAND, many = line || operand->type == ARG_WORDS;

		buf_addf(&usage, " %s%s%s%s%s", operand->optional ? "[" : "", line ? "-- " : "",
		         operand->name, many ? "..." : "", operand->optional ? "]" : "");
	}
	return buf_take(&usage);
}

static void show_examples(const char *examples, size_t most)
{
	struct strlist lines = {0};

	strlist_split(&lines, examples, "\n");
	for (size_t i = 0; i < lines.len && i < most; i++)
		print(STREAM_OUT, TONE_PLAIN, "  sandboxvm %s\n", lines.items[i]);
	strlist_free(&lines);
}

static void show_command(const struct command *command)
{
	const struct argument *option;
	char *usage = usage_of(command);

	print(STREAM_OUT, TONE_STRONG, "Usage: ");
	print(STREAM_OUT, TONE_PLAIN, "%s\n\n%s.\n", usage, command->summary);
	free(usage);
	if (command->details) {
		print(STREAM_OUT, TONE_PLAIN, "\n");
		print_wrapped(STREAM_OUT, TONE_PLAIN, command->details, 0, width());
	}
	heading("Options");
	for (size_t i = 0; (option = command_option_at(command, i)); i++) {
		char *term = option->value ? xasprintf("%s %s", option->name, option->value)
		                           : xstrdup(option->name);

		entry(term, option->help, OPTION_INDENT);
		free(term);
	}
	heading(strchr(command->example, '\n') ? "Examples" : "Example");
	show_examples(command->example, SIZE_MAX);
}

static void show_group(const char *group)
{
	const struct command *command;

	print(STREAM_OUT, TONE_STRONG, "Usage: ");
	print(STREAM_OUT, TONE_PLAIN, "sandboxvm %s COMMAND [OPTIONS]\n", group);
	heading("Commands");
	for (size_t i = 0; (command = command_at(i)); i++)
		if (command_verb(command, group))
			entry(command->name, command->summary, COMMAND_INDENT);
	heading("Examples");
	for (size_t i = 0; (command = command_at(i)); i++)
		if (command_verb(command, group))
			show_examples(command->example, 1);
	print(STREAM_OUT, TONE_PLAIN, "\n`sandboxvm %s COMMAND --help` says more.\n", group);
}

static void show_overview(void)
{
	print(STREAM_OUT, TONE_STRONG, "Usage: ");
	print(STREAM_OUT, TONE_PLAIN,
	      "sandboxvm [COMMAND [OPTIONS]]\n\n"
	      "Run gated, recorded commands on VMs. With no command, open the console.\n");
	for (const struct section *section = command_sections; section->title; section++) {
		heading(section->title);
		for (const struct command *const *list = section->lists; *list; list++)
			for (const struct command *command = *list; command->name; command++)
				entry(command->name, command->summary, COMMAND_INDENT);
	}
	heading("Example");
	show_examples("vm add web1 diag@10.0.0.4 --key-file ~/.ssh/id_ed25519\n"
	              "vm test web1\n"
	              "exec web1 -- uptime",
	              SIZE_MAX);
	print(STREAM_OUT, TONE_PLAIN,
	      "\nEvery command takes --json and --help. `sandboxvm --version` prints the version,\n"
	      "and `man sandboxvm` is the full reference.\n");
}

static json_t *describe(const struct command *command)
{
	json_t *options = json_array();
	const struct argument *option;
	struct strlist examples = {0};
	char *usage = usage_of(command);

	for (size_t i = 0; (option = command_option_at(command, i)); i++)
		json_array_append_new(options,
		                      json_pack("{ss ss? ss}", "name", option->name, "value",
		                                option->value, "help", option->help));

	json_t *object =
		json_pack("{ss ss ss ss? so}", "command", command->name, "usage", usage, "summary",
	                  command->summary, "details", command->details, "options", options);

	strlist_split(&examples, command->example, "\n");
	set_list(object, "examples", &examples);
	strlist_free(&examples);
	free(usage);
	return object;
}

static void show_as_json(const struct cli *cli)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		if (cli->command && command != cli->command)
			continue;
		if (cli->group && !command_verb(command, cli->group))
			continue;

		json_t *object = describe(command);

		print_json(object);
		json_decref(object);
	}
}

void help_show(const struct cli *cli)
{
	if (cli->json)
		show_as_json(cli);
	else if (cli->command)
		show_command(cli->command);
	else if (cli->group)
		show_group(cli->group);
	else
		show_overview();
}

void help_version(const struct cli *cli)
{
	json_t *object = json_pack("{ss}", "version", SANDBOXVM_VERSION);

	if (cli->json)
		print_json(object);
	else
		say("sandboxvm %s", SANDBOXVM_VERSION);
	json_decref(object);
}

static bool run_help(struct cli *cli)
{
	const char *first = cli_text(cli, "COMMAND"), *second = cli_text(cli, "SUBCOMMAND");
	struct cli topic = {.json = cli->json};

	if (first && !second && command_is_group(first))
		topic.group = first;
	else if (first)
		topic.command = command_find(first, second);
	if (first && !topic.group && !topic.command)
		return parse_reject_command(first, second, &cli->error);
	help_show(&topic);
	return true;
}

const struct command help_commands[] = {
	{
		.name = "help",
		.summary = "Explain a command, or list them all",
		.example = "help vm add",
		.operands = {{"COMMAND", .complete = COMPLETE_COMMAND, .optional = true},
                             {"SUBCOMMAND", .complete = COMPLETE_COMMAND, .optional = true}},
		.run = run_help,
	},
	{0},
};
