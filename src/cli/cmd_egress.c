#include "cli/table.h"
#include "client/present/box.h"

#define HOSTS "HOST", .type = ARG_WORDS

static bool attach_hosts(struct cli *cli)
{
	struct strlist words = {0}, hosts = {0};

	cli_texts(cli, "HOST", &words);
	for (size_t i = 0; i < words.len; i++)
		strlist_split(&hosts, words.items[i], ",");
	set_list(cli->params, "hosts", &hosts);
	strlist_free(&words);
	strlist_free(&hosts);
	return true;
}

static bool ask_for_value(struct cli *cli)
{
	return cli_ask_secret(cli, "value", "The header's value");
}

static const struct field denials_columns[] = {
	{"LAST", .key = "last_at", .format = format_when},
	{"HOST", .key = "host", .elastic = true},
	{"PORT", .key = "port"},
	{"PROTOCOL", .key = "protocol", .spare = 2},
	{"TIMES", .key = "count", .spare = 1},
	{"REASON", .key = "reason"},
	{0},
};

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
		.operands = {{GROUP_OPERAND}},
		.fields = egress_fields,
		.request = "egress.get",
	},
	{
		.name = "egress set",
		.summary = "Change how a group's sandboxes are connected",
		.details = "Every change applies at once, and cuts the connections that are open. "
			   "Without options, this connects the running sandboxes anew.",
		.example = "egress set builds --https-only on\negress set builds --mode none",
		.operands = {{GROUP_OPERAND}},
		.options = {set_options},
		.fields = egress_fields,
		.request = "egress.set",
	},
	{
		.name = "egress allow",
		.summary = "Allow these hosts, and deny all that are not allowed",
		.details = "*.DOMAIN covers the names below a domain. Without :PORT, a rule allows "
			   "ports 80 and 443.",
		.example = "egress allow builds example.com '*.example.org'",
		.operands = {{GROUP_OPERAND}, {HOSTS}},
		.prepare = attach_hosts,
		.fields = egress_fields,
		.request = "egress.allow",
	},
	{
		.name = "egress block",
		.summary = "Deny these hosts, whatever else is allowed",
		.example = "egress block builds upload.example.org",
		.operands = {{GROUP_OPERAND}, {HOSTS}},
		.prepare = attach_hosts,
		.fields = egress_fields,
		.request = "egress.block",
	},
	{
		.name = "egress forget",
		.summary = "Remove the rules that allow or block these hosts",
		.example = "egress forget builds example.com",
		.operands = {{GROUP_OPERAND}, {HOSTS}},
		.prepare = attach_hosts,
		.fields = egress_fields,
		.request = "egress.forget",
	},
	{
		.name = "egress inject",
		.summary = "Add a secret header to HTTPS requests for a host",
		.details =
			"The value comes from a prompt or from standard input. The proxy adds it "
			"outside the sandbox. Commands there then take the VM's own gate.",
		.example = "egress inject builds api.github.com Authorization",
		.operands = {{GROUP_OPERAND},
                             {"HOST", .param = "host"},
                             {"HEADER", .param = "header"}},
		.prepare = ask_for_value,
		.fields = egress_fields,
		.request = "egress.inject",
	},
	{
		.name = "egress revoke",
		.summary = "Stop adding a secret header, and erase it",
		.example = "egress revoke builds api.github.com Authorization",
		.operands = {{GROUP_OPERAND},
                             {"HOST", .param = "host"},
                             {"HEADER", .param = "header"}},
		.fields = egress_fields,
		.request = "egress.revoke",
	},
	{
		.name = "egress denials",
		.summary = "List the connections that a sandbox was denied, latest first",
		.example = "egress denials scratch",
		.operands = {{"SANDBOX", .param = "name", .complete = COMPLETE_BOX}},
		.columns = denials_columns,
		.when_empty = "Nothing has been denied to this sandbox.",
		.request = "egress.denials",
	},
	{0},
};
