/* A command line for a workspace. */
#pragma once

#include "kinds/workspace/workspace.h"

#define WORKSPACE_COMMAND_FIELDS(X) \
	X(TEXT, hint)        /* optional: the run's message if the command fails */ \
	X(BOOL, hint_always) /* or even if it doesn't */ \
	/* If it is given credentials: */ \
	X(TEXT, step)        /* a function of steps.sh */ \
	X(TEXT, with_secret) /* the script of the credential's user */ \
	X(TEXT, as_agent)    /* that of the workspace's user; it may be empty */

struct workspace_command {
	WORKSPACE_COMMAND_FIELDS(ORDER_MEMBER)
};

extern const struct run_kind workspace_command_kind;

/*
 * Applies what the filter said of the question's order. A line that is not admitted gives it a
 * refusal, and one that may have a credential is given that.
 */
bool workspace_command_complete(struct inventory *inventory, const struct gate_question *question,
                                const struct workspace_line *line, struct error *err);
