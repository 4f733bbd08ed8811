#include "mcp/tool.h"

#include <stdlib.h>

#include "base/text.h"
#include "mcp/schema.h"
#include "mcp/tracked_run.h"

enum {
	/* Of ordinary text, this much fits in a result uncut. */
	FILE_PAGE_BYTES = 16000
};

static const struct tool *const groups[] = {vm_tools, runbook_tools, catalog_tools, workspace_tools,
                                            pull_tools};

const struct tool *tool_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		for (const struct tool *tool = groups[i]; tool->name; tool++)
			if (index-- == 0)
				return tool;
	return NULL;
}

const struct tool *tool_find(const char *name)
{
	const struct tool *tool;

	for (size_t i = 0; (tool = tool_at(i)); i++)
		if (text_equal(tool->name, name))
			break;
	return tool;
}

static json_t *input_schema(const struct tool *tool)
{
	return tool->input ? schema_object(tool->input) : tool->input_schema();
}

static json_t *describe(const struct tool *tool)
{
	json_t *output = tool->output ? schema_object(tool->output) : tool->output_schema();

	return json_pack("{ss ss ss so so s{sb sb}}", "name", tool->name, "title", tool->title,
	                 "description", tool->description, "inputSchema", input_schema(tool),
	                 "outputSchema", output, "annotations", "readOnlyHint",
	                 tool->effect == TOOL_READ_ONLY, "destructiveHint",
	                 tool->effect == TOOL_DESTRUCTIVE);
}

json_t *tools_describe(const json_t *status)
{
	json_t *tools = json_array();
	const struct tool *tool;
	struct error why_not;

	for (size_t i = 0; (tool = tool_at(i)); i++)
		if (status ? tool->is_offered(status, &why_not)
		           : tool->is_offered != tool_needs_workspace)
			json_array_append_new(tools, describe(tool));
	return tools;
}

bool tool_check_arguments(const struct tool *tool, json_t *arguments, struct error *err)
{
	json_t *schema = input_schema(tool);
	bool ok = schema_check(schema, arguments, tool->name, err);

	json_decref(schema);
	return ok;
}

json_t *tool_params(const struct task *task)
{
	json_t *params = json_object();

	for (const struct property *property = task->tool->input; property->name; property++)
		if (field_given(task->arguments, property->name))
			json_object_set(params, property->param ? property->param : property->name,
			                json_object_get(task->arguments, property->name));
	if (field_given(params, "offset") && !field_given(params, "length"))
		set_int(params, "length", FILE_PAGE_BYTES);
	return params;
}

void tool_start_run(struct task *task)
{
	const char *ticket = getenv("SANDBOXVM_TICKET");
	json_t *params = tool_params(task);

	if (ticket && *ticket)
		set_text(params, "ticket", ticket);
	tracked_run_start(task, task->tool->request, params);
}

bool tool_needs_exec(const json_t *status, struct error *why_not)
{
	struct strlist permissions = {0};

	field_list(status, "permissions", &permissions);

	bool permitted = strlist_has(&permissions, "sandbox.exec");

	strlist_free(&permissions);
	if (!permitted)
		return failure(
			why_not, REASON_PERMISSION_DENIED,
			"The account %s does not hold sandbox.exec. An administrator can grant "
			"it the agent role.",
			field_text_or(status, "user", "in use"));
	if (!field_bool(status, "tools_enabled"))
		return failure(
			why_not, REASON_TOOLS_DISABLED,
			"The tools are switched off (sandbox_tools_enabled is false). Only an "
			"administrator can switch them on again.");
	return true;
}

bool tool_needs_workspace(const json_t *status, struct error *why_not)
{
	if (!tool_needs_exec(status, why_not))
		return false;
	if (field_bool(status, "read_only"))
		return failure(why_not, REASON_READ_ONLY,
		               "This context is read-only, so it has no workspace.");
	if (field_is(status, "policy", "catalog"))
		return failure(why_not, REASON_CATALOG_ONLY,
		               "This account may use only the catalog, so it has no workspace.");
	if (!field_bool(status, "workspaces"))
		return failure(
			why_not, REASON_FORBIDDEN,
			"This chat has no workspace. An administrator must set workspace_group and "
			"workspace_image, and the chat must not be confined to a scope.");
	return true;
}
