#include "cli/cmd_exec.h"

#include <string.h>
#include <unistd.h>

#include "base/bounds.h"
#include "cli/output.h"
#include "cli/unread_input.h"
#include "cli/watch.h"

unsigned fleet_flag(const struct cli *cli)
{
	return strpbrk(field_text_or(cli->params, "targets", ""), "@,") ? WATCH_FLEET : 0;
}

static bool attach_input(struct cli *cli)
{
	struct buf input = SECRET_BUF;

	if (isatty(STDIN_FILENO))
		notice("Type the input, and end it with Ctrl-D.");

	bool ok = cli_read_file(cli, "-", "Standard input", MAX_INPUT_BYTES, &input);

	if (ok)
		set_bytes(cli->params, "input", input.data, input.len);
	buf_free(&input);
	return ok;
}

static unsigned lines_flag(const struct cli *cli)
{
	bool follows_fleet = field_bool(cli->params, "follow") && fleet_flag(cli) && !cli->json;

	return follows_fleet || cli_text(cli, "--lines") ? WATCH_LINES : 0;
}

static bool run_without_input(struct cli *cli)
{
	static const char hint[] =
		"The input that was piped here is not sent to the command. Add --stdin to send it.";
	bool hints_first = input_is_unread();

	if (hints_first)
		notice("%s", hint);

	bool ok = watch_request(cli, WATCH_REMOTE_CODE | fleet_flag(cli) | lines_flag(cli));

	/* What writes to the pipe may be slow to start. */
	if (!hints_first && (input_is_still_to_come() || input_is_unread()))
		notice("%s", hint);
	return ok;
}

bool exec_run(struct cli *cli)
{
	struct buf line = {0};

	cli_command_line(cli, &line);
	set_bytes(cli->params, "command", line.data, line.len);
	buf_free(&line);
	if (!cli_text(cli, "--stdin"))
		return run_without_input(cli);
	if (!attach_input(cli))
		return false;
	return watch_request(cli, WATCH_REMOTE_CODE | fleet_flag(cli) | lines_flag(cli));
}

const struct argument exec_gate_options[] = {
	{"--timeout", "SECONDS", ARG_SECONDS, "timeout",
         .help = "The time limit, such as 90 or 5m. More than the default may need approval"},
	{"--why", "TEXT", ARG_TEXT, "why", .help = "Your reason, for the approver and the record"},
	{TICKET_OPTION},
	{"--wait", NULL, ARG_FLAG, "wait",
         .help = "If it is held, stay until it is decided. Ctrl-C withdraws the request"},
	{"--break-glass", NULL, ARG_FLAG, "break_glass",
         .help = "For an admin, with --why: run now without approval. This is announced, and "
                 "flagged until someone else has reviewed it"},
	{0},
};

const struct argument exec_line_options[] = {
	{CWD_OPTION},
	{"--read-only", NULL, ARG_FLAG, "read_only",
         .help = "Refuse anything that is not known to be read-only"},
	{"--stdin", NULL, ARG_FLAG,
         .help = "Send standard input, up to 256 KiB. This counts as destructive"},
	{0},
};

const struct argument exec_input_options[] = {
	{"--allow-markers", NULL, ARG_FLAG, "allow_markers",
         .help = "Send input that has [masked] or the line of a cut, which is otherwise refused"},
	{0},
};

static const struct argument vm_options[] = {
	{"--ask", NULL, ARG_FLAG, "ask",
         .help = "Ask for approval instead of trying the command under the guard"},
	{"--follow", NULL, ARG_FLAG, "follow",
         .help = "Go on until stopped, as tail -f does by itself. A proven read needs no approval"},
	{"--lines", NULL, ARG_FLAG,
         .help = "Print each line as it comes, with its VM's name; with --json, as an object"},
	{"--parallel", "N", ARG_NUMBER, "parallel",
         .help = "Run on at most N VMs at once. With --pause or --check, the batch size (1)",
         .min = 1},
	{"--pause", "TIME", ARG_SECONDS, "pause", .help = "Wait this long after each batch"},
	{"--check", "COMMAND", ARG_BYTES, "check",
         .help = "Run this on each batch's VMs after the pause, and stop the rest if it or the "
                 "command fails"},
	{"--stop-on-failure", NULL, ARG_FLAG, "stop_on_failure",
         .help = "Start on no further VM once one has failed"},
	{0},
};

const struct command exec_commands[] = {
	{
		.name = "exec",
		.summary = "Run a command on one VM or many",
		.details = "TARGETS is web1, web1,web2, @tag, @all or box:NAME. The words after -- "
			   "are joined with spaces, as ssh does. One VM's output streams live; a "
			   "fleet's is "
			   "labelled, with identical results folded.\n\n"
			   "On a strict VM, a program that can't be judged runs under the guard, "
			   "and is held at its first attempt to change something or to connect.\n\n"
			   "Exits with the command's own code (the highest, for a fleet), or 75 if "
			   "it is held for approval, 77 if refused, 124 if it timed out, 255 if "
			   "SSH failed, and 125 for any other failure. Ctrl-C stops the command on "
			   "the VM.",
		.example = "exec web1 -- uptime\n"
			   "exec web1 --cwd /var/log --ticket INC-204 -- ls -lt\n"
			   "exec @web -- 'df -h / | tail -1'\n"
			   "exec @web -- journalctl -fu nginx\n"
			   "exec @web --pause 30s --check 'pgrep nginx' -- sudo nginx -s reload\n"
			   "exec web1 --wait --why 'disk is full' -- rm /var/tmp/core.1234",
		.operands = {{"TARGETS", .param = "targets", .complete = COMPLETE_TARGETS},
                             {"COMMAND", .type = ARG_COMMAND}},
		.options = {exec_line_options, exec_input_options, vm_options, exec_gate_options},
		.run = exec_run,
		.request = "exec",
		.passes_exit_code = true,
	},
	{0},
};
