/* The commands that move files, a terminal or a port between this host and a sandbox. */
#include "cli/cmd_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/cmd_exec.h"
#include "cli/cmd_shell.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "protocol/marker.h"

enum {
	SCANNED_BYTES = 128 * 1024,
	SCAN_OVERLAP_BYTES = 64, /* more than the longest marker */
};

static bool run_import(struct cli *cli)
{
	const char *path = cli_text(cli, "FILE"), *slash = strrchr(path, '/');
	struct local_stream local;
	json_t *image = NULL;
	bool ok = local_stream_open_source(&local, path, &cli->error);

	if (ok) {
		set_int(cli->params, "size", local.size);
		set_text(cli->params, "source", slash ? slash + 1 : local.name);
		ok = watch_local_stream(cli, WATCH_REPLY, &local, &image);
	}
	if (image && cli->json)
		print_json(image);
	else if (image)
		say("Imported %s. Next: sandboxvm box create NAME --group %s --image %s",
		    cli_text(cli, "NAME"), cli_text(cli, "GROUP"), cli_text(cli, "NAME"));
	json_decref(image);
	local_stream_close(&local);
	return ok;
}

/* The gate decides before it has seen any of a stream, so the file is checked here. */
static bool check_for_markers(const struct local_stream *local, struct error *err)
{
	char piece[SCANNED_BYTES];
	off_t at = lseek(local->in, 0, SEEK_CUR);

	for (;; at += SCANNED_BYTES - SCAN_OVERLAP_BYTES) {
		ssize_t got = pread(local->in, piece, sizeof(piece), at);

		if (got < 0)
			return failure(err, REASON_FAILED, "Can't read %s: %s.", local->name,
			               strerror(errno));
		if (!got)
			return true;
		if (!marker_check_input(piece, (size_t)got, err))
			return false;
	}
}

/* A small file goes in the request itself, where an approver can see it. */
static bool attach(struct cli *cli, const struct local_stream *local)
{
	struct buf input = SECRET_BUF;

	if (local->size > MAX_INPUT_BYTES) {
		set_int(cli->params, "size", local->size);
		if (cli_text(cli, "--allow-markers"))
			return true;
		return check_for_markers(local, &cli->error);
	}

	bool ok = read_all(local->in, local->name, MAX_INPUT_BYTES, &input, &cli->error);

	set_bytes(cli->params, "input", buf_str(&input), input.len);
	buf_free(&input);
	return ok;
}

static bool run_put(struct cli *cli)
{
	struct local_stream local;

	set_bool(cli->params, "wait", true);

	bool ok = local_stream_open_source(&local, cli_text(cli, "FILE"), &cli->error);

	if (ok)
		ok = attach(cli, &local);
	if (ok)
		ok = watch_local_stream(cli, 0, &local, NULL);
	if (ok && !cli->json && cli->exit_code == EXIT_DONE)
		say("Wrote %s in %s (%lld byte%s).", cli_text(cli, "PATH"), cli_text(cli, "NAME"),
		    (long long)local.size, plural(local.size));
	local_stream_close(&local);
	return ok;
}

bool download_keep(struct cli *cli, struct local_stream *local, const json_t *run)
{
	if (local->moved != field_int(run, "stdout_bytes", -1))
		return failure(
			&cli->error, REASON_FAILED,
			"What arrived is not the file's size, so %s was not written. An agent "
			"gets secrets masked; otherwise try again.",
			local->name);
	return local_stream_commit(local, &cli->error);
}

bool download_to_output(struct cli *cli)
{
	set_bool(cli->params, "wait", true);
	if (cli->json)
		return cli_invalid(cli, "With --json, name a file to write.");
	return watch_request(cli, 0);
}

bool download_unless_held(struct cli *cli, struct local_stream *local)
{
	json_t *run = NULL;
	bool ok = watch_local_stream(cli, 0, local, &run);

	if (ok && cli->exit_code == EXIT_DONE)
		ok = download_keep(cli, local, run);
	if (ok && cli->exit_code == EXIT_DONE && !cli->json)
		say("Wrote %s (%lld byte%s).", local->name, (long long)local->moved,
		    plural(local->moved));
	json_decref(run);
	return ok;
}

bool download_to_file(struct cli *cli, struct local_stream *local)
{
	set_bool(cli->params, "wait", true);
	return download_unless_held(cli, local);
}

static bool run_get(struct cli *cli)
{
	const char *path = cli_text(cli, "FILE");
	struct local_stream local;

	if (text_equal(path, "-"))
		return download_to_output(cli);

	bool ok = local_stream_open_sink(&local, path, cli_text(cli, "PATH"), &cli->error);

	if (ok)
		ok = download_to_file(cli, &local);
	local_stream_close(&local);
	return ok;
}

static void show_exposed(const json_t *exposure)
{
	const char *url = field_text_or(exposure, "url", ""),
		   *token = field_text(exposure, "token");
	const char *tunnel_url = field_text(exposure, "tunnel_url");
	int host_port = (int)field_int(exposure, "host_port", 0);

	say_about(exposure, "Port {port} of {box} is at {url}");
	if (tunnel_url)
		say("Through `ssh -L %d:127.0.0.1:%d`, it is at %s", host_port, host_port,
		    tunnel_url);
	if (!token) {
		say("It is anonymous: anyone who can reach that address can use it.");
		return;
	}
	say("Its token is shown only now:");
	print(STREAM_OUT, TONE_PLAIN, "  In a browser  %s?sandboxvm_token=%s\n", url, token);
	print(STREAM_OUT, TONE_PLAIN, "  As a header   Authorization: Bearer %s\n", token);
}

static const struct field exposed_columns[] = {
	{"SANDBOX", .key = "box"},
	{"PORT", .key = "port"},
	{"URL", .key = "url"},
	{"ANONYMOUS", "anonymous", .format = format_if_true},
	{"BY", "created_by", .spare = 1},
	{"SINCE", "created_at", format_when, .spare = 2},
	{"PROBLEM", "problem", .elastic = true},
	{0},
};

static const struct argument approval_options[] = {
	{"--why", "TEXT", ARG_TEXT, "why", .help = "Your reason, for the approver and the record"},
	{TICKET_OPTION},
	{"--break-glass", NULL, ARG_FLAG, "break_glass",
         .help = "For an admin, with --why: go ahead without approval, to be reviewed later"},
	{0},
};

static const struct argument expose_options[] = {
	{"--anonymous", NULL, ARG_FLAG, "anonymous", .help = "Ask visitors for no token"},
	{0},
};

#define PORT_OPERAND "PORT", .type = ARG_NUMBER, .param = "port", .min = 1

const struct command image_import_commands[] = {
	{
		.name = "image import",
		.summary = "Add an image from a file on this host",
		.details =
			"FILE is a tar archive, perhaps compressed, of a root file system, or an "
			"OCI or Docker archive; - is standard input. The image needs /bin/sh and "
			"sleep.",
		.example = "image import lab debian debian.tar.gz",
		.operands = {{GROUP_OPERAND},
                             {"NAME", .param = "name"},
                             {"FILE", .complete = COMPLETE_FILE}},
		.run = run_import,
		.request = "image.import",
	},
	{0},
};

const struct command box_stream_commands[] = {
	{
		.name = "box shell",
		.summary = "Open an interactive shell in a sandbox",
		.details =
			"What the terminal shows is recorded as a run. Where the sandbox takes its "
			"VM's gate, the shell waits for approval first. Type ~. at the start of a "
			"line to hang up. Exits with the shell's own code.",
		.example = "box shell build1",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}},
		.options = {approval_options},
		.run = shell_run_in_box,
		.request = "box.shell",
		.passes_exit_code = true,
	},
	{
		.name = "box put",
		.summary = "Copy a file of any size into a sandbox",
		.details = "Replaces PATH in one step, once all of FILE has arrived; - is standard "
			   "input. If it needs approval, it waits for that.",
		.example = "box put build1 source.tar.gz /tmp/source.tar.gz",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)},
                             {"FILE", .complete = COMPLETE_FILE},
                             {"PATH", .type = ARG_BYTES, .param = "path"}},
		.options = {exec_input_options, approval_options},
		.run = run_put,
		.request = "box.upload",
	},
	{
		.name = "box get",
		.summary = "Copy a file of any size out of a sandbox",
		.details = "Replaces FILE in one step, once all of PATH has arrived. FILE may be a "
			   "directory; - is standard output.",
		.example = "box get build1 /tmp/report.html .",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)},
                             {"PATH", .type = ARG_BYTES, .param = "path"},
                             {"FILE", .complete = COMPLETE_FILE}},
		.options = {approval_options},
		.run = run_get,
		.request = "box.download",
	},
	{
		.name = "box expose",
		.summary = "Give a sandbox's HTTP port a URL on this host",
		.details = "Visitors need the token, which is shown once. Exposing the port again "
			   "keeps its URL and replaces the token. A visit resumes a suspended "
			   "sandbox.",
		.example = "box expose build1 8080",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}, {PORT_OPERAND}},
		.options = {expose_options},
		.show = show_exposed,
		.request = "box.expose",
	},
	{
		.name = "box unexpose",
		.summary = "Take a port's URL away, and hang up on its visitors",
		.example = "box unexpose build1 8080",
		.operands = {{NAME_OPERAND(COMPLETE_BOX)}, {PORT_OPERAND}},
		.says = "Port {port} of {box} is no longer exposed.",
		.request = "box.unexpose",
	},
	{
		.name = "box exposed",
		.summary = "List the exposed ports and their URLs",
		.example = "box exposed\nbox exposed build1",
		.operands = {{NAME_OPERAND(COMPLETE_BOX), .optional = true}},
		.columns = exposed_columns,
		.when_empty = "No port is exposed. Expose one with: sandboxvm box expose NAME PORT",
		.request = "box.exposed",
	},
	{0},
};
