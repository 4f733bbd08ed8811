/* Which line in a workspace may be given a credential. */
#pragma once

#include "protocol/workspace_line.h"

enum git_operation {
	GIT_CLONE,
	GIT_FETCH,
	GIT_PULL,
	GIT_LS_REMOTE,
};

/* git [-C directory] operation options... [repository [operands...]] */
struct git_line {
	enum git_operation operation;
	char *directory;         /* or NULL */
	struct strlist options;  /* each one word in its long form: "--quiet", "--depth=1" */
	char *repository;        /* an http(s) URL without a user, a remote's name, or NULL */
	bool repository_is_url;  /* always, for a clone */
	struct strlist operands; /* a clone's directory, refspecs or patterns; none starts with - */
};

struct cli_line {
	enum cli_verdict verdict;
	enum cli cli;         /* unless the line is ordinary and has no hint */
	struct strlist argv;  /* credentialed: the words, with the CLI's name first */
	struct git_line git;  /* credentialed, with CLI_GIT */
	char *hint;           /* ordinary: why a CLI on the line got no credential, or NULL */
	struct error refusal; /* refused */
};

/* Fills out, which the caller frees. Ask programs_admit first. */
void cli_line_judge(const char *line, struct cli_line *out);
void cli_line_free(struct cli_line *line);
