#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/cmd_exec.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "client/present/format.h"
#include "client/present/standing.h"

#define PARAM_OPTION "--param"
#define VALUES_OPERAND "PARAM=VALUE"

static const struct field list_columns[] = {
	{"NAME", .key = "name"},
	{"STATE", .key = "state", .format = format_runbook_state, .elastic = true},
	{"TO", .key = "to", .format = format_grantees, .elastic = true},
	{"VMS", .key = "targets", .elastic = true},
	{"PARAMS", .key = "params", .format = format_param_names, .spare = 1},
	{"COMMAND", .key = "command", .elastic = true},
	{0},
};

/* Makes the parameter key of each NAME=TEXT that was given. A pattern may hold commas. */
static bool attach_pairs(struct cli *cli, const char *argument, const char *key, const char *member)
{
	json_t *pairs = json_array();

	json_object_set_new(cli->params, key, pairs);
	for (size_t i = 0; i < cli->given_count; i++) {
		const char *text = cli->given[i].text;

		if (!text_equal(cli->given[i].argument->name, argument))
			continue;

		const char *equals = strchr(text, '=');

		if (!equals)
			return cli_invalid(cli, "\"%s\" has no %s. Write it as NAME=%s.",
			                   clip(text, 80), member,
			                   text_equal(member, "value") ? "VALUE" : "PATTERN");

		char *name = xmemdup(text, (size_t)(equals - text));
		json_t *pair = json_object();

		set_text(pair, "name", name);
		set_bytes(pair, member, equals + 1, strlen(equals + 1));
		json_array_append_new(pairs, pair);
		free(name);
	}
	return true;
}

static bool run_add(struct cli *cli)
{
	struct buf line = {0};

	if (!cli_text(cli, "--targets"))
		return cli_invalid(cli, "Name the VMs on which it may run, with --targets.");
	if (!cli_text(cli, "--to"))
		return cli_invalid(cli, "Say who may run it, with --to USER or --to %%GROUP.");
	if (!attach_pairs(cli, PARAM_OPTION, "params", "pattern"))
		return false;
	cli_command_line(cli, &line);
	set_bytes(cli->params, "command", line.data, line.len);
	buf_free(&line);
	return watch_request(cli, fleet_flag(cli));
}

static bool run_run(struct cli *cli)
{
	if (!attach_pairs(cli, VALUES_OPERAND, "values", "value"))
		return false;
	return watch_request(cli, WATCH_REMOTE_CODE | fleet_flag(cli));
}

static void show_runbook(const json_t *runbook)
{
	runbook_present(runbook, view_sheet(STREAM_OUT));
	if (field_given(runbook, "pending_request"))
		notice_about(runbook,
		             "It can't run until this is decided: sandboxvm approvals show "
		             "{pending_request}");
	else if (!field_is(runbook, "state", "active"))
		notice_about(runbook,
		             "{author} can ask again: sandboxvm approvals retry {approval}");
}

static const struct argument add_options[] = {
	{"--targets", "TARGETS", ARG_TEXT, "targets", .complete = COMPLETE_TARGETS,
         .help = "The VMs on which it may run. A tag stands for those that have it now"},
	{"--to", "USER|%GROUP", ARG_LIST, "to", .help = "Who may run it; may be repeated"},
	{"--agents", NULL, ARG_FLAG, "agents", .help = "Let those people's agents run it too"},
	{PARAM_OPTION, "NAME=PATTERN", ARG_LIST,
         .help = "A parameter, and the extended regular expression that its whole value must "
                 "match; may be repeated"},
	{CWD_OPTION},
	{0},
};

static const struct argument order_options[] = {
	{"--timeout", "SECONDS", ARG_SECONDS, "timeout",
         .help = "The time limit, such as 90 or 5m. A run gets no more than was approved"},
	{"--parallel", "N", ARG_NUMBER, "parallel", .help = "Run on at most N VMs at once",
         .min = 1},
	{"--stop-on-failure", NULL, ARG_FLAG, "stop_on_failure",
         .help = "Start on no further VM once one has failed"},
	{"--why", "TEXT", ARG_TEXT, "why", .help = "Your reason, for the approver and the record"},
	{TICKET_OPTION},
	{"--wait", NULL, ARG_FLAG, "wait",
         .help = "If it is held, stay until it is decided. Ctrl-C withdraws the request"},
	{0},
};

static const struct argument run_options[] = {
	{"--pause", "TIME", ARG_SECONDS, "pause",
         .help = "Roll through the VMs, and wait so long between batches"},
	{"--read-only", NULL, ARG_FLAG, "read_only",
         .help = "Say that this context is read-only, in which no runbook runs"},
	{0},
};

const struct command runbook_commands[] = {
	{
		.name = "runbook add",
		.summary = "Ask for a named command that may then run unasked",
		.details =
			"In COMMAND, write a parameter as {name} or {{name}}, or as you would a "
			"variable of the shell. A value is quoted for its place, and stays one "
			"word. It can start with - only if its pattern spells that out.\n\n"
			"This makes a request and exits with 75. Approving it runs nothing. With "
			"a name that is in use it is an edit, which needs approval again.",
		.example = "runbook add restart --targets @web --to %oncall --param "
			   "'unit=nginx|php-fpm' -- sudo systemctl restart {unit}",
		.operands = {{NAME_OPERAND(COMPLETE_RUNBOOK)}, {"COMMAND", .type = ARG_COMMAND}},
		.options = {add_options, order_options},
		.run = run_add,
		.request = "runbook.add",
	},
	{
		.name = "runbook list",
		.alias = "ls",
		.summary = "List the runbooks that you may run or see",
		.example = "runbook list",
		.columns = list_columns,
		.when_empty = "No runbooks. `sandboxvm runbook add` asks for one.",
		.request = "runbook.list",
	},
	{
		.name = "runbook show",
		.summary = "Show a runbook",
		.example = "runbook show restart",
		.operands = {{NAME_OPERAND(COMPLETE_RUNBOOK)}},
		.show = show_runbook,
		.request = "runbook.get",
	},
	{
		.name = "runbook run",
		.summary = "Run a runbook that is granted to you",
		.details = "Output and exit codes are those of exec.",
		.example = "runbook run restart web1 unit=nginx\n"
			   "runbook run restart @web unit=nginx --parallel 1 --ticket INC-204",
		.operands = {{NAME_OPERAND(COMPLETE_RUNBOOK)},
                             {"TARGETS", .param = "targets", .complete = COMPLETE_TARGETS},
                             {VALUES_OPERAND, .type = ARG_WORDS, .optional = true}},
		.options = {order_options, run_options},
		.run = run_run,
		.request = "runbook.run",
		.passes_exit_code = true,
	},
	{
		.name = "runbook rm",
		.alias = "delete",
		.summary = "Remove a runbook; its history stays",
		.example = "runbook rm restart",
		.operands = {{NAME_OPERAND(COMPLETE_RUNBOOK)}},
		.says = "Removed the runbook {name}.",
		.request = "runbook.delete",
	},
	{0},
};
