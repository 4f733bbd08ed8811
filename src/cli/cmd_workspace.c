/* A person's side of agents' workspaces: what there is, and the files that were handed over. */
#include <sys/stat.h>

#include "base/text.h"
#include "cli/cmd_stream.h"
#include "cli/table.h"
#include "client/present/box.h"

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"STATE", .key = "state", .format = format_box_state},
	{"WHOSE", .key = "user", .format = format_person},
	{"CHAT", .key = "chat", .elastic = true},
	{"EXPORTS", .key = "exports", .spare = 2},
	{"USED", .key = "used_at", .format = format_when, .spare = 1},
	{0},
};

static const struct field exports_columns[] = {
	{"ID", .key = "id"},
	{"NAME", .key = "name", .elastic = true},
	{"BYTES", .key = "bytes"},
	{"CHAT", .key = "chat", .spare = 1},
	{"WORKSPACE", .key = "workspace", .spare = 2},
	{"WHEN", .key = "created_at", .format = format_when},
	{0},
};

/* The agent chose the name, and must not get to replace a file of the person's with it. */
static bool may_write(struct cli *cli, const struct local_stream *local)
{
	struct stat status;

	if (!local->draft.path || cli_text(cli, "--force"))
		return true;
	if (lstat(local->path, &status) < 0)
		return true;
	return failure(&cli->error, REASON_FAILED,
	               "%s exists. Name another file, or replace it with --force.",
	               clip(local->path, 600));
}

static bool run_download(struct cli *cli)
{
	const char *path = cli_text(cli, "FILE");

	if (text_equal(path, "-"))
		return download_to_output(cli);

	json_t *found = cli_collect(cli, "workspace.exports", json_deep_copy(cli->params));
	struct local_stream local;

	if (!found)
		return false;

	const char *name = field_text_or(json_array_get(found, 0), "name", "export");
	bool ok = local_stream_open_sink(&local, path ? path : ".", name, &cli->error);

	if (ok)
		ok = may_write(cli, &local);
	if (ok)
		ok = download_to_file(cli, &local);
	local_stream_close(&local);
	json_decref(found);
	return ok;
}

static const struct field programs_columns[] = {{"PROGRAM", .key = "name"}, {0}};

static const struct argument download_options[] = {
	{"--force", .type = ARG_FLAG, .help = "Replace a file that exists"},
	{0},
};

const struct command workspace_commands[] = {
	{
		.name = "workspace list",
		.summary = "List your agents' workspaces; for an auditor, everyone's",
		.example = "workspace list",
		.columns = list_columns,
		.when_empty = "You have no workspaces. An agent's first workspace call makes one.",
		.request = "workspace.list",
	},
	{
		.name = "workspace exports",
		.summary = "List the files that agents have handed to you",
		.example = "workspace exports",
		.columns = exports_columns,
		.when_empty = "No agent has handed you a file.",
		.request = "workspace.exports",
	},
	{
		.name = "workspace download",
		.summary = "Save a file that an agent has handed to you",
		.details = "FILE may be a directory, and is the current one if left out; - is "
			   "standard output. The file appears only once all of it has arrived.",
		.example = "workspace download x-2bdec9d3\n"
			   "workspace download x-2bdec9d3 report.pdf",
		.operands = {{"ID", .param = "export", .complete = COMPLETE_EXPORT},
                             {"FILE", .complete = COMPLETE_FILE, .optional = true}},
		.options = {download_options},
		.run = run_download,
		.request = "workspace.download",
	},
	{
		.name = "workspace rm",
		.summary = "Delete a workspace with its files and exports",
		.details = "If its chat goes on, that gets a new and empty one.",
		.example = "workspace rm ws-f82c008f",
		.operands = {{"NAME", .param = "name", .complete = COMPLETE_WORKSPACE}},
		.says = "Deleted {name} with its files and exports. Its history is kept.",
		.request = "workspace.delete",
	},
	{
		.name = "workspace programs",
		.summary = "List the programs that an agent may name in a workspace",
		.example = "workspace programs",
		.columns = programs_columns,
		.when_empty = "No program is admitted.",
		.request = "workspace.programs",
	},
	{0},
};
