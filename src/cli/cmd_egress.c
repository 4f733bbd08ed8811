#include "cli/table.h"
#include "client/present/box.h"

#define GROUP \
	{ \
		"GROUP", .param = "group", .complete = COMPLETE_GROUP \
	}
#define HOSTS \
	{ \
		"HOST", .type = ARG_WORDS \
	}
#define HOST_AND_HEADER \
	{"HOST", .param = "host"}, \
	{ \
		"HEADER", .param = "header" \
	}

static void show_policy(const json_t *policy)
{

	view_details(STREAM_OUT, egress_fields, policy);
}

static bool run_rules(struct cli *cli)
{
	struct strlist words = {0}, hosts = {0};

	cli_texts(cli, "HOST", &words);
	for (size_t i = 0; i < words.len; i++)
		strlist_split(&hosts, words.items[i], ",");
	set_list(cli->params, "hosts", &hosts);
	strlist_free(&words);
	strlist_free(&hosts);
	return cli_request_and_present(cli, show_policy);
}

static bool run_inject(struct cli *cli)
{
	if (!cli_ask_secret(cli, "value", "The header's value"))
		return false;
	return cli_request_and_present(cli, show_policy);
}

static bool run_denials(struct cli *cli)
{
	static const struct field columns[] = {
		{"LAST", .key = "last_at", .format = format_when},
		{"HOST", .key = "host", .elastic = true},
		{"PORT", .key = "port"},
		{"PROTOCOL", .key = "protocol", .spare = 2},
		{"TIMES", .key = "count", .spare = 1},
		{"REASON", .key = "reason"},
		{0},
	};

	return table_list(cli, columns, "Nothing has been denied to this sandbox.");
}

static const struct argument set_options[] = {
	{"--mode", "open|allowlist|none", ARG_CHOICE, "mode",
         .help = "Any host, only the allowed ones, or no network"},
	{"--https-only", "on|off", ARG_SWITCH, "https_only", .help = "Nothing but HTTPS and DNS"},
	{"--private-network", "on|off", ARG_SWITCH, "private_network",
         .help = "Open the VM and private addresses too"},
	{"--open-workspaces", "on|off", ARG_SWITCH, "open_workspaces",
         .help = "Any public host for workspaces; on with --mode open"},
	{0},
};

const struct command egress_commands[] = {
	{
		.name = "egress show",
		.summary = "Show what a group's sandboxes may reach",
		.example = "egress show builds",
		.operands = {GROUP},
		.show = show_policy,
		.request = "egress.get",
	},
	{
		.name = "egress set",
		.summary = "Change how a group's sandboxes are connected",
		.details = "Every change applies at once, and cuts the connections that are open. "
			   "Without options, this connects the running sandboxes anew.",
		.example = "egress set builds --https-only on\negress set builds --mode none",
		.operands = {GROUP},
		.options = {set_options},
		.show = show_policy,
		.request = "egress.set",
	},
	{
		.name = "egress allow",
		.summary = "Allow these hosts, and deny all that are not allowed",
		.details = "*.DOMAIN covers the names below a domain. Without :PORT, a rule allows "
			   "ports 80 and 443.",
		.example = "egress allow builds example.com '*.example.org'",
		.operands = {GROUP, HOSTS},
		.run = run_rules,
		.request = "egress.allow",
	},
	{
		.name = "egress block",
		.summary = "Deny these hosts, whatever else is allowed",
		.example = "egress block builds upload.example.org",
		.operands = {GROUP, HOSTS},
		.run = run_rules,
		.request = "egress.block",
	},
	{
		.name = "egress forget",
		.summary = "Remove the rules that allow or block these hosts",
		.example = "egress forget builds example.com",
		.operands = {GROUP, HOSTS},
		.run = run_rules,
		.request = "egress.forget",
	},
	{
		.name = "egress inject",
		.summary = "Add a secret header to HTTPS requests for a host",
		.details =
			"The value comes from a prompt or from standard input. The proxy adds it "
			"outside the sandbox. Commands there then take the VM's own gate.",
		.example = "egress inject builds api.github.com Authorization",
		.operands = {GROUP, HOST_AND_HEADER},
		.run = run_inject,
		.request = "egress.inject",
	},
	{
		.name = "egress revoke",
		.summary = "Stop adding a secret header, and erase it",
		.example = "egress revoke builds api.github.com Authorization",
		.operands = {GROUP, HOST_AND_HEADER},
		.show = show_policy,
		.request = "egress.revoke",
	},
	{
		.name = "egress denials",
		.summary = "List the connections that a sandbox was denied, latest first",
		.example = "egress denials scratch",
		.operands = {{"SANDBOX", .param = "name", .complete = COMPLETE_BOX}},
		.run = run_denials,
		.request = "egress.denials",
	},
	{0},
};
