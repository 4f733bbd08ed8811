/* What the workspace filter says of a line: whether it may run, and with which credential. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Each holds names separated by commas or spaces, or is NULL. */
struct program_settings {
	const char *added;  /* workspace_programs */
	const char *denied; /* workspace_programs_denied, which wins */
};

#define PROGRAM_SEPARATORS ", \t\n"

/* Checks the value of either setting. */
bool programs_check_setting(const char *text, struct error *err);

enum cli {
	CLI_GIT,
	CLI_GH,
	CLI_AWS,
	CLI_GCLOUD,
	CLI_AZ,
	CLI_SCW,
	CLI_DATABRICKS,
	CLI_COUNT
};

enum cli_verdict {
	CLI_ORDINARY,     /* runs like any other line, without a credential */
	CLI_CREDENTIALED, /* run argv, with no shell, and with the credential of cli */
	CLI_REFUSED,
};

struct workspace_line {
	enum cli_verdict verdict;
	enum cli cli;        /* unless the line is ordinary and has no hint */
	struct strlist argv; /* credentialed: the words, with the CLI's name first */
	char *url;  /* credentialed git: the repository, unless a remote's name stands for it */
	char *hint; /* ordinary: why a CLI on the line got no credential, or NULL */
	struct error refusal; /* refused */
};

void workspace_line_free(struct workspace_line *line);
/* The program's name. */
const char *cli_name(enum cli cli);
