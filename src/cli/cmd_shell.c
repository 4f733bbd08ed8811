/* The commands that open a shell. */
#include "cli/cmd_shell.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/watch.h"

static bool open_shell(struct cli *cli, bool greets)
{
	struct local_terminal terminal;

	/* With JSON, standard output is for the run alone. */
	local_terminal_open(&terminal, cli->json ? STREAM_ERR : STREAM_OUT);
	terminal.greets = greets;

	bool is_watched = terminal.is_terminal || output_is_terminal(terminal.out);

	set_text(cli->params, "term", is_watched ? getenv("TERM") : "dumb");
	set_int(cli->params, "rows", terminal.rows);
	set_int(cli->params, "columns", terminal.columns);
	set_bool(cli->params, "wait", true);

	bool ok = watch_terminal(cli, &terminal);

	local_terminal_close(&terminal);
	return ok;
}

bool shell_run_in_box(struct cli *cli)
{
	if (cli->json)
		return cli_invalid(cli,
		                   "A shell has no JSON form. Use `sandboxvm box exec --json`.");
	if (!isatty(STDIN_FILENO))
		return cli_invalid(
			cli, "A shell needs a terminal. In a script, use `sandboxvm box exec`; "
			     "through ssh, add -t.");
	return open_shell(cli, false);
}

static bool run_shell(struct cli *cli)
{
	struct buf line = {0};

	cli_command_line(cli, &line);
	if (line.len)
		set_bytes(cli->params, "command", line.data, line.len);
	buf_free(&line);
	return open_shell(cli, true);
}

static const struct argument shell_options[] = {
	{"--write", NULL, ARG_FLAG, "write",
         .help = "With --why: a shell that can change things. It waits for approval"},
	{"--why", "TEXT", ARG_TEXT, "why", .help = "Your reason, for the approver and the record"},
	{"--for", "TIME", ARG_SECONDS, "seconds", .help = "How long it may stay open, such as 10m"},
	{CWD_OPTION},
	{TICKET_OPTION},
	{"--break-glass", NULL, ARG_FLAG, "break_glass",
         .help = "For an admin, with --why: go ahead without approval, to be reviewed later"},
	{0},
};

const struct command shell_commands[] = {
	{
		.name = "shell",
		.summary = "Open a shell on a VM",
		.details =
			"VM may also be box:NAME. On a strict VM the shell opens under the guard: "
			"it can read, and a change is refused. With --write it waits for approval "
			"instead. COMMAND runs on the terminal in place of the prompt.\n\n"
			"What the terminal shows is recorded. When the shell ends, so do its "
			"background jobs. Type ~. at the start of a line to hang up.\n\n"
			"Exits with the shell's own code, or 77 if refused, 124 at its time limit, "
			"255 if SSH failed, and 125 for any other failure.",
		.example = "shell web1\n"
			   "shell web1 -- less /var/log/syslog\n"
			   "shell web1 --write --why 'repair nginx.conf' --for 10m",
		.operands = {{"VM", .param = "name", .complete = COMPLETE_VM},
                             {"COMMAND", .type = ARG_COMMAND, .optional = true}},
		.options = {shell_options},
		.run = run_shell,
		.request = SHELL_METHOD,
		.passes_exit_code = true,
	},
	{0},
};
