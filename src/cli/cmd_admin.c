/* Settings and roles. */
#include "cli/table.h"
#include "client/present/admin.h"

#define ROLE "ROLE", "admin|operator|approver|auditor|agent", ARG_CHOICE, .param = "role"

static const struct field settings_columns[] = {
	{"NAME", .key = "name"},
	{"SOURCE", .key = "source"},
	{"VALUE", .key = "value", .format = format_setting, .elastic = true},
	{"MEANING", .key = "help", .elastic = true, .spare = 1},
	{0},
};

static void show_setting(const json_t *setting)
{
	const char *source = "";
	struct buf value = {0};

	if (field_is(setting, "source", "default"))
		source = " (the default)";
	else if (field_is(setting, "source", "file"))
		source = " (from sandboxvm.conf)";
	format_setting(&value, setting, "value");
	say("%s is now %s%s.", field_text_or(setting, "name", ""), value.len ? value.data : "unset",
	    source);
	buf_free(&value);
}

static enum tone format_reach(struct buf *out, const json_t *grant, const char *key)
{
	struct strlist tags = {0};

	field_list(grant, key, &tags);
	for (size_t i = 0; i < tags.len; i++)
		buf_addf(out, "%s@%s", i ? ", " : "", tags.items[i]);
	if (!tags.len)
		buf_adds(out, "every VM");
	strlist_free(&tags);
	return TONE_PLAIN;
}

static enum tone format_remarks(struct buf *out, const json_t *grant, const char *key UNUSED)
{
	if (field_bool(grant, "built_in"))
		buf_adds(out, "built in");
	else if (field_bool(grant, "read_only"))
		buf_adds(out, "read-only");
	if (field_given(grant, "policy") && !field_is(grant, "policy", "open"))
		buf_addf(out, "%spolicy %s", out->len ? ", " : "",
		         field_text_or(grant, "policy", ""));
	return TONE_PLAIN;
}

static const struct field role_columns[] = {
	{"WHO", .key = "subject"},
	{"ROLE", .key = "role"},
	{"ON", .key = "tags", .format = format_reach},
	{"NOTE", .format = format_remarks},
	{0},
};

static void show_granted(const json_t *grant)
{
	struct buf reach = {0}, remarks = {0};

	format_reach(&reach, grant, "tags");
	format_remarks(&remarks, grant, NULL);
	say("%s now has the %s role on %s%s%s.", field_text_or(grant, "subject", ""),
	    field_text_or(grant, "role", ""), buf_str(&reach), remarks.len ? ": " : "",
	    buf_str(&remarks));
	buf_free(&reach);
	buf_free(&remarks);
}

static bool prepare_grant(struct cli *cli)
{
	if (!cli_at_most_one(cli, (const char *const[]){"--tag", "--all-vms", NULL}))
		return false;
	if (cli_text(cli, "--all-vms"))
		json_object_set_new(cli->params, "tags", json_array());
	if (cli_text(cli, "--read-write"))
		set_bool(cli->params, "read_only", false);
	return cli_at_most_one(cli, (const char *const[]){"--read-only", "--read-write", NULL});
}

static const struct argument grant_options[] = {
	{"--tag", "TAG", ARG_LIST, "tags", .complete = COMPLETE_TAG,
         .help = "Only on VMs with this tag; may be repeated"},
	{"--all-vms", NULL, ARG_FLAG, .help = "Lift an earlier limit to tags"},
	{"--policy", "open|reviewed|catalog", ARG_CHOICE, "policy",
         .help = "For an agent: treat every VM as at least this strict"},
	{"--read-only", NULL, ARG_FLAG, "read_only",
         .help = "For an agent: allow only what is known to be read-only"},
	{"--read-write", NULL, ARG_FLAG, .help = "Lift an earlier --read-only"},
	{0},
};

const struct command admin_commands[] = {
	{
		.name = "settings list",
		.alias = "ls",
		.summary = "List the settings, and where each value comes from",
		.example = "settings list",
		.columns = settings_columns,
		.when_empty = "The service has no settings.",
		.request = "settings.list",
	},
	{
		.name = "settings set",
		.summary = "Change a setting, over sandboxvm.conf",
		.details = "It takes effect at once. sandbox_tools_enabled false is the kill "
			   "switch: it also stops what is queued and running.",
		.example = "settings set sandbox_max_sessions 8\n"
			   "settings set sandbox_tools_enabled false",
		.operands = {{NAME_OPERAND(COMPLETE_SETTING)}, {"VALUE", .param = "value"}},
		.show = show_setting,
		.request = "settings.set",
	},
	{
		.name = "settings unset",
		.summary = "Go back to the file's value, or the default",
		.example = "settings unset sandbox_max_sessions",
		.operands = {{NAME_OPERAND(COMPLETE_SETTING)}},
		.show = show_setting,
		.request = "settings.unset",
	},
	{
		.name = "role list",
		.alias = "ls",
		.summary = "List who holds which role",
		.example = "role list",
		.columns = role_columns,
		.when_empty = "No grants yet. Try `sandboxvm role grant USER operator`.",
		.request = "role.list",
	},
	{
		.name = "role grant",
		.summary = "Give a role to a user or a Unix group",
		.details =
			"An operator runs commands and adds VMs. An approver decides requests. An "
			"auditor reads history. An agent runs commands and sees only its own runs. "
			"An admin does everything. Granting a role again changes only the "
			"limits that you name.",
		.example =
			"role grant %oncall operator --tag prod\nrole grant bot agent --read-only",
		.operands = {{SUBJECT_OPERAND}, {ROLE}},
		.options = {grant_options},
		.prepare = prepare_grant,
		.show = show_granted,
		.request = "role.grant",
	},
	{
		.name = "role revoke",
		.summary = "Take a role away, at once",
		.example = "role revoke alice approver",
		.operands = {{SUBJECT_OPERAND}, {ROLE}},
		.says = "Revoked the {role} role of {subject}.",
		.request = "role.revoke",
	},
	{0},
};
