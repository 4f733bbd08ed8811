#include "cli/prompt.h"
#include "cli/table.h"

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"TENANT", .key = "tenant", .spare = 1},
	{"SUBSCRIPTION", .key = "subscription", .spare = 2},
	{"RESOURCE GROUP", .key = "resource_group"},
	{"AUTH", .key = "auth"},
	{"GRANTED TO", .key = "granted", .elastic = true},
	{0},
};

static const struct field scope_fields[] = {
	{"Name", .key = "name"},
	{"Tenant", .key = "tenant"},
	{"Subscription", .key = "subscription"},
	{"Resource group", .key = "resource_group"},
	{"Client id", .key = "client_id"},
	{"Helper", .key = "helper"},
	{"Granted to", .key = "granted"},
	{"Changed", .key = "updated_at", .format = format_time},
	{0},
};

static void show_saved(const json_t *scope)
{
	const char *name = field_text_or(scope, "name", "");

	say("Saved %s. To try it: sandboxvm catalog run --scope %s %s", name, name,
	    field_given(scope, "subscription") ? "azure.resources" : "entra.groups");
}

static bool attach_secret(struct cli *cli)
{
	struct buf secret = SECRET_BUF;
	bool ok = true;

	if (cli_text(cli, "--secret-stdin"))
		ok = prompt_secret("Client secret", &secret, &cli->error);
	if (secret.len)
		set_bytes(cli->params, "client_secret", secret.data, secret.len);
	buf_free(&secret);
	return ok;
}

static const struct argument binding_options[] = {
	{"--tenant", "ID", ARG_TEXT, "tenant", .help = "The tenant's GUID or domain"},
	{"--subscription", "ID", ARG_TEXT, "subscription", .help = "The subscription's GUID"},
	{"--resource-group", "NAME", ARG_TEXT, "resource_group",
         .help = "The one resource group that it reads"},
	{"--client-id", "ID", ARG_TEXT, "client_id", .help = "The application that signs in"},
	{"--secret-stdin", .type = ARG_FLAG, .help = "Read its client secret from standard input"},
	{"--helper", "PROGRAM", ARG_TEXT, "helper",
         .help = "Get tokens from this entry of command_allowlist instead, such as az"},
	{0},
};

const struct command scope_commands[] = {
	{
		.name = "scope add",
		.summary = "Bind a name to part of an Azure tenant, for the catalog",
		.details =
			"Only admins can use a scope until it is granted. Without a subscription "
			"and a resource group, it reads only the directory.",
		.example =
			"scope add prod --tenant example.onmicrosoft.com --helper az "
			"--subscription 6f1c2b9e-0000-4000-8000-5a7d3e8c1f20 --resource-group web",
		.operands = {{"NAME", .param = "name"}},
		.options = {binding_options},
		.prepare = attach_secret,
		.show = show_saved,
		.request = "scope.add",
	},
	{
		.name = "scope edit",
		.summary = "Change a cloud scope; what is left out is kept",
		.example = "scope edit prod --secret-stdin",
		.operands = {{NAME_OPERAND(COMPLETE_CLOUD_SCOPE)}},
		.options = {binding_options},
		.prepare = attach_secret,
		.show = show_saved,
		.request = "scope.edit",
	},
	{
		.name = "scope list",
		.alias = "ls",
		.summary = "List the cloud scopes that you may see",
		.example = "scope list",
		.columns = list_columns,
		.when_empty = "You have no cloud scopes; an admin makes them with `sandboxvm scope "
			      "add`. Every VM is a scope under its own name.",
		.request = "scope.list",
	},
	{
		.name = "scope show",
		.summary = "Show a cloud scope",
		.example = "scope show prod",
		.operands = {{NAME_OPERAND(COMPLETE_CLOUD_SCOPE)}},
		.fields = scope_fields,
		.request = "scope.get",
	},
	{
		.name = "scope grant",
		.summary = "Let someone with sandbox.exec use a cloud scope",
		.example = "scope grant prod %oncall",
		.operands = {{NAME_OPERAND(COMPLETE_CLOUD_SCOPE)}, {SUBJECT_OPERAND}},
		.fields = scope_fields,
		.request = "scope.grant",
	},
	{
		.name = "scope revoke",
		.summary = "Take a cloud scope away from someone",
		.example = "scope revoke prod alice",
		.operands = {{NAME_OPERAND(COMPLETE_CLOUD_SCOPE)}, {SUBJECT_OPERAND}},
		.fields = scope_fields,
		.request = "scope.revoke",
	},
	{
		.name = "scope rm",
		.alias = "delete",
		.summary = "Remove a cloud scope and its secret; its history stays",
		.example = "scope rm prod",
		.operands = {{NAME_OPERAND(COMPLETE_CLOUD_SCOPE)}},
		.says = "Removed {name}. Its runs stay in the history, and its credential is not "
			"revoked in Azure.",
		.request = "scope.delete",
	},
	{0},
};
