/* The table of tools, from which the list, validation and dispatch all derive. */
#pragma once

#include "mcp/schema.h"
#include "mcp/task.h"

enum tool_effect {
	TOOL_DESTRUCTIVE, /* may be, as far as a client can tell */
	TOOL_READ_ONLY,
};

/* A group of them ends with one that has no name. */
struct tool {
	const char *name;
	const char *title;
	const char *description;
	const struct property *input, *output;
	/* In place of those, for a schema that is computed. */
	json_t *(*input_schema)(void);
	json_t *(*output_schema)(void);
	enum tool_effect effect;
	/* Judged from the service's status. */
	bool (*is_offered)(const json_t *status, struct error *why_not);
	/* Its calls go to the gate even when it is not offered, so that the refusal is recorded. */
	bool gated;
	const char *request; /* of a tool that starts a run */
			     /* Gets valid arguments, and ends the task now or later. */
	void (*start)(struct task *task);
	/* A failure in the shape of the output schema. NULL: failures have no structure. */
	json_t *(*describe_failure)(const struct task *task, const struct error *err);
};

extern const struct tool vm_tools[], runbook_tools[], catalog_tools[], workspace_tools[],
	pull_tools[];

/* NULL past the last. */
const struct tool *tool_at(size_t index);
const struct tool *tool_find(const char *name);
/* As tools/list gives them. Without a status it has the usual ones, so a call can say why. */
json_t *tools_describe(const json_t *status);
bool tool_check_arguments(const struct tool *tool, json_t *arguments, struct error *err);
/* The call's arguments as the params of a request. */
json_t *tool_params(const struct task *task);
/* Makes the tool's request with those, and answers with its run. */
void tool_start_run(struct task *task);

/* The arguments of a tool that reads a file, besides path. */
#define FILE_RANGE_PROPERTIES \
	{"offset", "integer", .description = "The first byte to read"}, \
		{"length", "integer", "How many bytes to read; with an offset, 16000 by default", \
	         .minimum = 1}, \
	{ \
		"tail_lines", "integer", "Read only the last lines; not with offset", .minimum = 1 \
	}

/* The usual is_offered: the account holds sandbox.exec, and the kill switch allows it. */
bool tool_needs_exec(const json_t *status, struct error *why_not);
/* That, and workspaces are set up, and the chat may change things. */
bool tool_needs_workspace(const json_t *status, struct error *why_not);
