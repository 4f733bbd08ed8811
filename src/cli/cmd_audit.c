#include "cli/table.h"
#include "client/present/admin.h"

static const struct field list_columns[] = {
	{"ID", .key = "id", .spare = 1},
	{"WHEN", .key = "created_at", .format = format_when},
	{"USER", .key = "user"},
	{"ACTION", .key = "action"},
	{"TARGET", .key = "target", .elastic = true},
	{"CHANGE", .format = format_change, .elastic = true},
	{0},
};

static bool run_export(struct cli *cli)
{
	return table_export(cli, EXPORT_AUDIT);
}

static bool show_progress(struct cli *cli UNUSED, void *context UNUSED, json_t *item)
{
	progress("Verifying: %lld of %lld records", (long long)field_int(item, "checked", 0),
	         (long long)field_int(item, "total", 0));
	return true;
}

static void show_verified(const json_t *reply)
{
	long long records = field_int(reply, "records", 0);

	say_labelled(TONE_GOOD, "ok", ": the chain of %lld record%s is intact.", records,
	             plural(records));
	say("head: %s", field_text_or(reply, "head", "none"));
	say("Keep the head somewhere else. Later, --head proves that nothing up to it was cut "
	    "off.");
}

static bool run_verify(struct cli *cli)
{
	json_t *reply = cli_request(cli, &(struct listener){.item = show_progress});

	return cli_present_reply(cli, reply, show_verified);
}

static const struct argument filter_options[] = {
	{"--user", "USER", ARG_TEXT, "user", .help = "Done by this user"},
	{"--action", "ACTION", ARG_TEXT, "action", .help = "This action, such as vm.upsert"},
	{"--target", "NAME", ARG_TEXT, "target",
         .help = "Done to this VM, @tag, setting, request or user", .complete = COMPLETE_VM},
	{0},
};

static const struct argument verify_options[] = {
	{"--head", "HASH", ARG_TEXT, "head",
         .help = "A head from an earlier check, which the chain must still contain"},
	{0},
};

const struct command audit_commands[] = {
	{
		.name = "audit list",
		.alias = "ls",
		.summary = "List changes and decisions, newest first",
		.example = "audit list --target web1 --since 7d",
		.options = {filter_options, period_options, limit_options},
		.columns = list_columns,
		.when_empty = "The audit log is empty. It records changes and decisions; runs are "
			      "in `sandboxvm runs list`.",
		.is_history = true,
		.request = "audit.list",
	},
	{
		.name = "audit export",
		.summary = "Write every matching audit entry",
		.example = "audit export --format csv > audit.csv",
		.options = {export_options, filter_options, period_options},
		.run = run_export,
	},
	{
		.name = "audit verify",
		.summary = "Check that no record was altered, removed or inserted",
		.details = "Exits 1, naming the first bad record, if the chain is broken.",
		.example = "audit verify",
		.options = {verify_options},
		.run = run_verify,
		.request = "audit.verify",
	},
	{0},
};
