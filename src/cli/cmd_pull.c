#include "cli/table.h"
#include "client/present/pull.h"

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"STATE", .key = "state", .format = format_pull_state},
	{"OPENED", .key = "created_at", .format = format_when, .spare = 1},
	{"BY", .key = "user", .format = format_person, .spare = 2},
	{"FIXES", .key = "fixes", .elastic = true},
	{"TITLE", .key = "title", .elastic = true},
	{0},
};

static void show_pull(const json_t *pull)
{
	pull_present(pull, view_sheet(STREAM_OUT));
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
		.columns = list_columns,
		.when_empty = "No pull requests yet. An agent proposes one with pr_propose.",
		.is_history = true,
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
