/* What the checks of the CLIs share. Each check fails with the reason for a refusal. */
#pragma once

#include "judge/workspace/cli_line.h"

struct cli_words {
	const char *cli;
	char *const *next;      /* the words not read yet, up to a NULL */
	struct strlist options; /* "--name" or "--name=value" */
	struct strlist operands;
	struct error *err;
};

#define refuse(words, ...) failure((words)->err, REASON_FORBIDDEN, __VA_ARGS__)

/*
 * known lists options, separated by spaces: "name", or "n,name" with a letter. After the name,
 * "=" takes a value that must pass cli_check_name, "=host" one that may become part of a host's
 * name, and "=text" any. Every other option is refused, and so is every abbreviation.
 */
bool cli_read_leading_options(struct cli_words *words, const char *known);
bool cli_read_rest(struct cli_words *words, const char *known);

/* Takes the next words if they fit pattern, which has "a|b*" for each word. */
bool cli_take_command(struct cli_words *words, const char *pattern);
bool cli_is_command(const struct cli_words *words, const char *pattern);
/* Refuses the command that the next words name: "`aws s3 rm` why". */
bool cli_refuse_command(struct cli_words *words, const char *why);

/* The value of option if it is called name, or NULL. */
const char *cli_value(const char *option, const char *name);
/* Checks the name of a resource, which a CLI may paste into a URL. */
bool cli_check_name(struct cli_words *words, const char *text);
bool cli_check_host_part(struct cli_words *words, const char *text);

#define WHY_NOT_A_READ \
	"is not a reviewed read operation, and only those get the credential; look with a " \
	"command that lists or shows, and leave changes to the user"
#define WHY_CREDENTIAL \
	"could print, store or replace the credential, or make another; read operations get it " \
	"without signing in"
#define WHY_SECRET "would read a secret; list names and metadata instead, or ask the user"

bool check_gh(struct cli_words *words);
bool check_aws(struct cli_words *words);
bool check_gcloud(struct cli_words *words);
bool check_az(struct cli_words *words);
bool check_scw(struct cli_words *words);
bool check_databricks(struct cli_words *words);

/* The index in argv of git's subcommand, or of the NULL that ends argv. */
size_t git_subcommand_index(const char *const *argv);
/* For clone, fetch, pull and ls-remote. One that stays on this machine is ordinary. */
enum cli_verdict check_git(struct cli_words *words, const char *subcommand, struct git_line *out);
