#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const struct section command_sections[] = {
	{"Run",
         {exec_commands, shell_commands, files_commands, forward_commands, classify_commands}},
	{"Catalog", {catalog_commands, scope_commands}},
	{"VMs", {vm_commands}},
	{"Approvals", {approvals_commands, runbook_commands}},
	{"History", {runs_commands, rollout_commands, audit_commands}},
	{"Agents",
         {mcp_commands, chats_commands, workspace_commands, pull_commands, credential_commands}},
	{"Sandboxes",
         {box_commands, box_stream_commands, group_commands, image_import_commands,
          asset_commands}},
	{"Egress", {egress_commands}},
	{"Administration", {admin_commands, backup_commands}},
	{"Service", {service_commands}},
	{"Help", {help_commands, completion_commands}},
	{0},
};

const struct argument common_options[] = {
	{"--json", .type = ARG_FLAG, .help = "Print one JSON object a line, failures too"},
	{"--help", .type = ARG_FLAG, .help = "Show this help"},
	{0},
};

const struct command *command_at(size_t index)
{
	for (const struct section *section = command_sections; section->title; section++)
		for (const struct command *const *list = section->lists; *list; list++)
			for (const struct command *command = *list; command->name; command++)
				if (index-- == 0)
					return command;
	return NULL;
}

const struct argument *command_option_at(const struct command *command, size_t index)
{
	for (size_t i = 0; command && command->options[i]; i++)
		for (const struct argument *option = command->options[i]; option->name; option++)
			if (index-- == 0)
				return option;
	return index + 1 < ARRAY_LEN(common_options) ? &common_options[index] : NULL;
}

const char *command_verb(const struct command *command, const char *group)
{
	size_t len = strlen(group);

	if (strncmp(command->name, group, len) != 0 || command->name[len] != ' ')
		return NULL;
	return command->name + len + 1;
}

const struct command *command_find(const char *first, const char *second)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *verb = command_verb(command, first);

		if (!verb && !strchr(first, ' ') && text_equal(command->name, first))
			break;
		if (verb && second &&
		    (text_equal(verb, second) || text_equal(command->alias, second)))
			break;
	}
	return command;
}

void command_words(const char *group, struct strlist *words)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *name = group ? command_verb(command, group) : command->name;

		if (!name)
			continue;

		char *word = xmemdup(name, strcspn(name, " "));

		strlist_add_once(words, word);
		free(word);
	}
}

bool command_is_group(const char *word)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++)
		if (command_verb(command, word))
			return true;
	return false;
}

const struct argument *command_find_option(const struct command *command, const char *name,
                                           size_t len)
{
	const struct argument *option;

	for (size_t i = 0; (option = command_option_at(command, i)); i++)
		if (strlen(option->name) == len && memcmp(option->name, name, len) == 0)
			break;
	return option;
}

const struct argument *command_operand(const struct command *command, size_t position)
{
	for (const struct argument *operand = command->operands; operand->name; operand++)
		if (position-- == 0 || operand->type == ARG_WORDS || operand->type == ARG_COMMAND)
			return operand;
	return NULL;
}

void argument_choices(const struct argument *argument, struct strlist *choices)
{
	if (argument->type == ARG_CHOICE || argument->type == ARG_SWITCH)
		strlist_split(choices, argument->value, "|");
}
