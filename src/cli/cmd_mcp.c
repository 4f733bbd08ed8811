#include "cli/cli.h"
#include "mcp/mcp.h"

enum {
	MAX_CALL_SECONDS = 3600
};

static bool run_mcp(struct cli *cli)
{
	int64_t seconds = field_int(cli->params, "patience", MCP_DEFAULT_CALL_SECONDS);

	if (seconds > MAX_CALL_SECONDS)
		return cli_invalid(cli, "--patience can be at most %d seconds.", MAX_CALL_SECONDS);
	json_object_del(cli->params, "patience");
	return mcp_serve(cli->params, seconds * 1000, &cli->error);
}

static const struct argument mcp_options[] = {
	{"--chat", "ID", ARG_TEXT, "chat",
         .help = "Continue this chat; by default, start a new one", .complete = COMPLETE_CHAT},
	{"--for", "USER", ARG_TEXT, "on_behalf_of",
         .help = "The person it acts for, who counts as the requester too"},
	{"--investigation", .type = ARG_FLAG, .param = "investigation",
         .help = "Record its runs as an investigation's"},
	{"--read-only", .type = ARG_FLAG, .param = "read_only",
         .help = "Reject all but read-only commands, with no request for approval"},
	{"--scope", "NAME", ARG_TEXT, "scope", .help = "Offer only this VM, @tag or cloud scope",
         .complete = COMPLETE_ANY_SCOPE},
	{"--patience", "SECONDS", ARG_SECONDS, "patience",
         .help = "Answer every call within this time (50)", .min = 1},
	{0},
};

const struct command mcp_commands[] = {
	{
		.name = "mcp",
		.summary = "Serve an AI agent over the Model Context Protocol",
		.details =
			"An MCP client starts this, and speaks to it on standard input and output. "
			"The agent passes the same gate as people, and can neither approve nor "
			"change settings. No tool call can change these options.",
		.example = "mcp --for alice\nmcp --investigation --read-only --scope @web",
		.options = {mcp_options},
		.run = run_mcp,
	},
	{0},
};
