/* The table of commands, from which parsing, dispatch, help and completion all derive. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/strlist.h"

struct cli;
struct field;

enum argument_type {
	ARG_TEXT,
	ARG_FLAG,
	ARG_BYTES,   /* text that is sent exactly, even if it is not UTF-8 */
	ARG_NUMBER,  /* a whole number from min up */
	ARG_SECONDS, /* 90, 90s or 5m */
	ARG_TIME,
	ARG_CHOICE, /* one of the words in value, which reads a|b|c */
	ARG_SWITCH, /* on|off */
	ARG_LIST,   /* may be repeated, and split at commas */
	ARG_WORDS,  /* the last operand: any number of words */
	ARG_COMMAND /* the last operand: the words after -- */
};

enum completion {
	COMPLETE_NOTHING,
	COMPLETE_FILE,
	COMPLETE_VM,
	COMPLETE_TAG,
	COMPLETE_TARGETS,
	COMPLETE_RUN,
	COMPLETE_REQUEST,
	COMPLETE_CHAT,
	COMPLETE_SETTING,
	COMPLETE_COMMAND,
	COMPLETE_OPERATION,
	COMPLETE_FILTER,
	COMPLETE_CLOUD_SCOPE,
	COMPLETE_ANY_SCOPE,
	COMPLETE_CREDENTIAL,
	COMPLETE_GROUP,
	COMPLETE_BOX,
	COMPLETE_IMAGE,
	COMPLETE_SNAPSHOT,
	COMPLETE_VOLUME,
	COMPLETE_WORKSPACE,
	COMPLETE_EXPORT,
	COMPLETE_RUNBOOK,
	COMPLETION_COUNT,
};

/* An option or an operand. A list of them ends with one that has no name. */
struct argument {
	const char *name;  /* "--timeout", or "NAME" for an operand */
	const char *value; /* what follows an option, as help shows it; or the choices */
	enum argument_type type;
	const char *param; /* the request's parameter that it fills; NULL if the command reads it */
	const char *help;
	const char *no_match; /* advice for a word that is like none of the choices */
	const char *variable; /* of an option: the environment variable that is its default */
	enum completion complete;
	bool optional; /* of an operand */
	int64_t min;
};

/* Operands that several groups of commands take. Each goes between braces. */
#define GROUP_OPERAND "GROUP", .param = "group", .complete = COMPLETE_GROUP
#define SUBJECT_OPERAND "USER|%GROUP", .param = "subject"
#define NAME_OPERAND(completion) "NAME", .param = "name", .complete = (completion)
/* Options of the commands that start a run. These go between braces too. */
#define TICKET_OPTION \
	"--ticket", "ID", ARG_TEXT, "ticket", \
		.variable = "SANDBOXVM_TICKET", \
		.help = "The incident or change that this belongs to. Default: $SANDBOXVM_TICKET"
#define CWD_OPTION \
	"--cwd", "DIR", ARG_BYTES, "cwd", \
		.help = "The directory to begin in. ~ and a relative one start at the account's " \
			"home"

enum {
	MAX_OPERANDS = 3,
	MAX_OPTION_LISTS = 6,
};

/* A list of commands ends with one that has no name. */
struct command {
	const char *name; /* one word, or a group's and its own: "vm add" */
	const char *alias;
	const char *summary;
	const char *details;
	const char *example; /* one a line, without the program's name */
	struct argument operands[MAX_OPERANDS + 1];
	const struct argument *options[MAX_OPTION_LISTS + 1];
	const char *request;
	/* Does all of the command. Fills cli->error if it fails. */
	bool (*run)(struct cli *cli);
	/* Without run, the request is sent, after prepare if there is one, and presented. */
	bool (*prepare)(struct cli *cli);
	/* Its items as a table. */
	const struct field *columns;
	const char *when_empty;
	bool is_history; /* it has a default limit */
	/* Or its reply, through each of these that is set. */
	const struct field *fields;
	const char *says; /* as for say_about */
	void (*show)(const json_t *reply);
	bool passes_exit_code; /* its own 1 and 2 become 125 */
};

struct section {
	const char *title;
	const struct command *lists[8];
};

/* In the order of the help, ending with one that has no title. */
extern const struct section command_sections[];
/* Those that every command takes. */
extern const struct argument common_options[];

extern const struct command exec_commands[], classify_commands[], vm_commands[], runs_commands[],
	chats_commands[], mcp_commands[], approvals_commands[], audit_commands[], admin_commands[],
	backup_commands[], service_commands[], help_commands[], completion_commands[],
	catalog_commands[], scope_commands[], forward_commands[];
extern const struct command box_commands[], box_stream_commands[], image_import_commands[],
	group_commands[], asset_commands[];
extern const struct command files_commands[];
extern const struct command shell_commands[];
extern const struct command rollout_commands[];
extern const struct command workspace_commands[], pull_commands[];
extern const struct command egress_commands[], credential_commands[], runbook_commands[];

/* Each gives NULL past the last. */
const struct command *command_at(size_t index);
const struct argument *command_option_at(const struct command *command, size_t index);

/* The command that is named by these words; second may be NULL. */
const struct command *command_find(const char *first, const char *second);
/* The word after group in the command's name, or NULL if it is not in that group. */
const char *command_verb(const struct command *command, const char *group);
/* Appends each first word once, or with a group the verbs in it. */
void command_words(const char *group, struct strlist *words);
bool command_is_group(const char *word);
/* command may be NULL, for the common options alone. */
const struct argument *command_find_option(const struct command *command, const char *name,
                                           size_t len);
/* The operand that the word at this position belongs to, or NULL. */
const struct argument *command_operand(const struct command *command, size_t position);
void argument_choices(const struct argument *argument, struct strlist *choices);
