#include "cli/table.h"

static enum style format_standing(struct buf *out, const json_t *pull, const char *key)
{
	enum style style = format_state(out, pull, key);

	if (!field_bool(pull, "stale"))
		return style;
	buf_adds(out, " (stale)");
	return STYLE_WARNING;
}

static bool run_list(struct cli *cli)
{
	static const struct field columns[] = {
		{"NAME", .key = "name"},
		{"STATE", .key = "state", .format = format_standing},
		{"OPENED", .key = "created_at", .format = format_when, .spare = 1},
		{"BY", .key = "user", .format = format_person, .spare = 2},
		{"FIXES", .key = "fixes", .elastic = true},
		{"TITLE", .key = "title", .elastic = true},
		{0},
	};

	return table_history(cli, columns,
	                     "No pull requests yet. An agent proposes one with pr_propose.");
}

static void show_change(const json_t *change)
{
	static const struct field fields[] = {
		{"Request", .key = "approval"},
		{"Approved by", .key = "approved_by"},
		{"When", .key = "time", .format = format_time},
		{"Commit", .key = "commit"},
		{"Run", .key = "run"},
		{"Outcome", .key = "status", .format = format_state},
		{0},
	};

	print(STREAM_OUT, STYLE_PLAIN, "\n");
	view_details(STREAM_OUT, fields, change);
}

static void show_pull(const json_t *pull)
{
	static const struct field fields[] = {
		{"Pull request", .key = "name"},
		{"Link", .key = "url"},
		{"Title", .key = "title"},
		{"State", .key = "state", .format = format_standing},
		{"Stale because", .key = "stale_why"},
		{"Draft", .key = "draft", .format = format_if_true},
		{"Changed", .key = "updated_at", .format = format_time},
		{"Forge", .key = "forge"},
		{"Branch", .key = "branch"},
		{"Base", .key = "base"},
		{"Branch at", .key = "head"},
		{"Fixes", .key = "fixes"},
		{"Proposed by", .key = "user", .format = format_person},
		{"Chat", .key = "chat"},
		{"Opened", .key = "created_at", .format = format_time},
		{0},
	};
	const json_t *change;
	size_t i;

	view_details(STREAM_OUT, fields, pull);
	json_array_foreach (json_object_get(pull, "changes"), i, change)
		show_change(change);
	if (field_is(pull, "state", "unfinished"))
		notice("Its run did not get to the end. Proposing the branch again finishes it.");
}

static const struct argument filter_options[] = {
	{"--fixes", "WHAT", ARG_TEXT, "fixes",
         .help = "Only those that fix this run (run:41), report or ticket"},
	{"--repository", "OWNER/NAME", ARG_TEXT, "repository", .help = "Only this repository's"},
	{0},
};

const struct command pull_commands[] = {
	{
		.name = "pr list",
		.alias = "ls",
		.summary = "List the pull requests that agents opened, latest first",
		.details = "Each state is asked of the forge, and is marked stale if that fails. "
			   "Those that still wait are in `sandboxvm approvals list`.",
		.example = "pr list --fixes run:41",
		.options = {filter_options, limit_options},
		.run = run_list,
		.request = "pulls.list",
	},
	{
		.name = "pr show",
		.summary = "Show a pull request, and who approved which commit",
		.example = "pr show acme/app#12",
		.operands = {{"NAME", .param = "name"}},
		.show = show_pull,
		.request = "pulls.get",
	},
	{0},
};
