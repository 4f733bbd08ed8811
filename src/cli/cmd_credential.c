#include <unistd.h>

#include "base/bounds.h"
#include "base/io.h"
#include "cli/prompt.h"
#include "cli/table.h"

#define SUBJECT "USER|%GROUP|*", .param = "subject"

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"KIND", .key = "kind"},
	{"FORGE", .key = "forge"},
	{"CHANGED", .key = "updated_at", .format = format_time, .spare = 1},
	{"GRANTED TO", .key = "granted", .elastic = true},
	{0},
};

static const struct field credential_fields[] = {
	{"Name", .key = "name"},
	{"Kind", .key = "kind"},
	{"Forge", .key = "forge"},
	{"App id", .key = "app_id"},
	{"Key id", .key = "key_id"},
	{"Client id", .key = "client_id"},
	{"Tenant", .key = "tenant"},
	{"Subscription", .key = "subscription"},
	{"Organization", .key = "organization"},
	{"Project", .key = "project"},
	{"Region", .key = "region"},
	{"Host", .key = "host"},
	{"Granted to", .key = "granted"},
	{0},
};

static void show_saved(const json_t *credential)
{
	say("The secret is sealed, and won't be shown again.");
	notice_about(
		credential,
		"To let other accounts' agents use it: sandboxvm credential grant {name} USER");
}

static bool read_secret(struct cli *cli, struct buf *secret)
{
	const char *path = cli_text(cli, "--secret-file");

	/* A token that was given in place of the path can't be told from one. */
	if (path)
		return read_file_as(path, "the file that --secret-file names", MAX_SECRET_BYTES,
		                    secret, &cli->error);
	if (!isatty(STDIN_FILENO))
		return read_all(STDIN_FILENO, "standard input", MAX_SECRET_BYTES, secret,
		                &cli->error);
	if (field_given(cli->params, "app_id") || field_is(cli->params, "kind", "gcloud"))
		return cli_invalid(cli, "This secret is a file. Name it with --secret-file.");
	return prompt_secret("Secret", secret, &cli->error);
}

static bool attach_secret(struct cli *cli)
{
	struct buf secret = SECRET_BUF;
	bool ok = read_secret(cli, &secret);

	set_bytes(cli->params, "secret", buf_str(&secret), secret.len);
	buf_free(&secret);
	return ok;
}

static const struct argument add_options[] = {
	{"--secret-file", "FILE", ARG_TEXT, .complete = COMPLETE_FILE,
         .help = "Read the secret from a file"},
	{"--to", "USER|%GROUP", ARG_LIST, "granted",
         .help = "Grant it to these, in place of yourself"},
	{"--replace", .type = ARG_FLAG, .param = "replace",
         .help = "Replace the one of that name, keeping its grants"},
	{"--forge", "NAME", ARG_TEXT, "forge", .help = "forge-read, forge-write: which forge"},
	{"--app-id", "ID", ARG_TEXT, "app_id", .help = "forge-write on GitHub: the App"},
	{"--key-id", "ID", ARG_TEXT, "key_id", .help = "aws, scw: the access key"},
	{"--client-id", "ID", ARG_TEXT, "client_id",
         .help = "az, databricks: the service principal"},
	{"--tenant", "ID", ARG_TEXT, "tenant", .help = "az: the tenant's GUID or domain"},
	{"--subscription", "ID", ARG_TEXT, "subscription", .help = "az: the default subscription"},
	{"--organization", "ID", ARG_TEXT, "organization", .help = "scw: the organization"},
	{"--project", "ID", ARG_TEXT, "project", .help = "gcloud, scw: the default project"},
	{"--region", "NAME", ARG_TEXT, "region", .help = "aws, scw: the default region"},
	{"--host", "HOST", ARG_TEXT, "host", .help = "databricks: the workspace's host"},
	{0},
};

const struct command credential_commands[] = {
	{
		.name = "credential add",
		.summary = "Seal a credential for a forge or a cloud, for workspaces",
		.details =
			"KIND is forge-read, forge-write, aws, gcloud, az, scw or databricks. The "
			"secret comes from --secret-file, standard input or a prompt.",
		.example = "credential add code forge-read --forge github\n"
			   "credential add prod aws --key-id AKIAEXAMPLE --to %oncall",
		.operands = {{"NAME", .param = "name"},
                             {"KIND", "forge-read|forge-write|aws|gcloud|az|scw|databricks",
                              ARG_CHOICE, .param = "kind"}},
		.options = {add_options},
		.prepare = attach_secret,
		.fields = credential_fields,
		.show = show_saved,
		.request = "credential.add",
	},
	{
		.name = "credential list",
		.alias = "ls",
		.summary = "List the credentials, without their secrets",
		.example = "credential list",
		.columns = list_columns,
		.when_empty = "There are no credentials; add one with `sandboxvm credential add`.",
		.request = "credential.list",
	},
	{
		.name = "credential grant",
		.summary = "Let someone's workspaces use a credential",
		.example = "credential grant prod %oncall",
		.operands = {{NAME_OPERAND(COMPLETE_CREDENTIAL)}, {SUBJECT}},
		.fields = credential_fields,
		.request = "credential.grant",
	},
	{
		.name = "credential revoke",
		.summary = "Take a credential away from someone",
		.example = "credential revoke prod alice",
		.operands = {{NAME_OPERAND(COMPLETE_CREDENTIAL)}, {SUBJECT}},
		.fields = credential_fields,
		.request = "credential.revoke",
	},
	{
		.name = "credential rm",
		.alias = "delete",
		.summary = "Remove a credential and its secret",
		.example = "credential rm prod",
		.operands = {{NAME_OPERAND(COMPLETE_CREDENTIAL)}},
		.says = "Removed {name}. Its secret works until you revoke it where it was issued.",
		.request = "credential.delete",
	},
	{0},
};
