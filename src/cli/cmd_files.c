/* The commands that read, list, fetch and write a VM's files. */
#include "cli/cmd_files.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/cmd_exec.h"
#include "cli/cmd_stream.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "client/present/file.h"

bool files_check_one_target(struct cli *cli)
{
	if (strpbrk(cli_text(cli, "VM"), "@,*?[!& "))
		return cli_invalid(cli, "`%s` is for one VM. Name one.", cli->command->name);
	return true;
}

static bool run_read(struct cli *cli)
{
	if (!cli_at_most_one(cli, (const char *[]){"--offset", "--tail", "--tail-bytes", NULL}))
		return false;
	if (!cli_at_most_one(cli, (const char *[]){"--length", "--tail", "--tail-bytes", NULL}))
		return false;
	return watch_request(cli, fleet_flag(cli));
}

/* A small file goes in the request itself, and a large one follows it. */
static bool attach(struct cli *cli, const struct local_stream *local)
{
	struct buf input = SECRET_BUF;

	if (local->size > MAX_INPUT_BYTES) {
		set_int(cli->params, "size", local->size);
		return true;
	}

	bool ok = read_all(local->in, local->name, MAX_INPUT_BYTES, &input, &cli->error);

	set_bytes(cli->params, "input", buf_str(&input), input.len);
	buf_free(&input);
	return ok;
}

bool files_send(struct cli *cli, const char *path, unsigned flags, json_t **answer)
{
	struct local_stream local;
	bool ok = local_stream_open_source(&local, path, &cli->error);

	if (ok)
		ok = attach(cli, &local);
	if (ok)
		ok = watch_local_stream(cli, flags | WATCH_DIFF, &local, answer);
	local_stream_close(&local);
	return ok;
}

static bool run_put(struct cli *cli)
{
	if (!files_send(cli, cli_text(cli, "FILE"), fleet_flag(cli), NULL))
		return false;
	if (!cli->json && !fleet_flag(cli) && cli->exit_code == EXIT_DONE)
		say("Wrote %s on %s.", cli_text(cli, "PATH"), cli_text(cli, "VM"));
	return true;
}

static bool run_get(struct cli *cli)
{
	const char *path = cli_text(cli, "FILE") ? cli_text(cli, "FILE") : ".";
	struct local_stream local;

	if (!files_check_one_target(cli))
		return false;
	set_bool(cli->params, "download", true);
	if (text_equal(path, "-") && cli->json)
		return cli_invalid(cli, "With --json, name a file to write.");
	if (text_equal(path, "-"))
		return watch_request(cli, 0);

	bool ok = local_stream_open_sink(&local, path, cli_text(cli, "PATH"), &cli->error);

	if (ok)
		ok = download_unless_held(cli, &local);
	if (ok && cli->exit_code == EXIT_WAITING && !cli->json)
		notice("To get the file, run this again with --wait before it is approved.");
	local_stream_close(&local);
	return ok;
}

static const struct field entry_columns[] = {
	{"MODE", .key = "mode"},
	{"OWNER", .key = "owner", .spare = 1},
	{"SIZE", .key = "size", .format = format_entry_size},
	{"MODIFIED", .key = "modified_at", .format = format_when, .spare = 2},
	{"NAME", .key = "name", .format = format_entry_name},
	{0},
};

static void print_listing(const struct cli *cli, const struct listing *listing)
{
	json_t *entries = listing_to_json(listing);

	for (size_t i = 0; cli->json && i < listing->count; i++)
		print_json(json_array_get(entries, i));
	if (!cli->json && listing->count)
		table_print(entry_columns, entries);
	else if (!cli->json)
		notice("%s has no %sentries.", listing->directory,
		       cli_text(cli, "--prefix") ? "such " : "");
	if (listing->total > MAX_LISTED_ENTRIES)
		warning("These are %zu of %lld entries. Narrow them with --prefix.", listing->count,
		        (long long)listing->total);
	json_decref(entries);
}

static bool print_received(struct cli *cli, int fd)
{
	struct listing listing = {0};
	struct buf text = {0};
	bool ok = false;

	lseek(fd, 0, SEEK_SET);
	if (!read_all(fd, "The listing", MAX_LISTING_BYTES, &text, &cli->error))
		goto out;
	ok = listing_read(&text, &listing);
	if (ok)
		print_listing(cli, &listing);
	else
		error_set(&cli->error, REASON_FAILED,
		          "What the VM answered is no listing. Try `sandboxvm exec %s -- ls -l`.",
		          cli_text(cli, "VM"));
out:
	listing_clear(&listing);
	buf_free(&text);
	return ok;
}

static bool run_ls(struct cli *cli)
{
	struct local_stream local = {.name = "the listing", .in = -1, .size = -1};
	json_t *run = NULL;

	if (!files_check_one_target(cli))
		return false;
	local.out = memfd_create("listing", MFD_CLOEXEC);
	if (local.out < 0)
		return failure(&cli->error, REASON_FAILED, "Can't keep the listing: %s.",
		               strerror(errno));
	set_bool(cli->params, "ask", true);

	bool ok = watch_local_stream(cli, WATCH_NO_JSON, &local, &run);

	if (ok && cli->exit_code == EXIT_DONE)
		ok = print_received(cli, local.out);
	else if (ok && cli->json && run)
		print_json(run);
	json_decref(run);
	local_stream_close(&local);
	return ok;
}

static const struct argument place_options[] = {
	{"--sudo", NULL, ARG_FLAG, "sudo", .help = "As root, on a VM that allows sudo"},
	{CWD_OPTION},
	{0},
};

static const struct argument read_options[] = {
	{"--offset", "BYTES", ARG_NUMBER, "offset", .help = "Skip this many bytes"},
	{"--length", "BYTES", ARG_NUMBER, "length", .help = "Read at most this many bytes"},
	{"--tail", "LINES", ARG_NUMBER, "tail_lines", .help = "Read only the last lines", .min = 1},
	{"--tail-bytes", "BYTES", ARG_NUMBER, "tail_bytes", .help = "Read only the last bytes",
         .min = 1},
	{0},
};

static const struct argument put_options[] = {
	{"--replaces", "SHA256", ARG_TEXT, "replaces",
         .help = "Fail with a conflict unless PATH has this hash, or with `nothing` is missing"},
	{0},
};

static const struct argument ls_options[] = {
	{"--prefix", "TEXT", ARG_BYTES, "prefix", .help = "Only the names that start like this"},
	{0},
};

#define VM_OPERAND "VM", .param = "targets", .complete = COMPLETE_TARGETS
#define PATH_OPERAND "PATH", .type = ARG_BYTES, .param = "path"

const struct command files_commands[] = {
	{
		.name = "ls",
		.summary = "List a directory on a VM",
		.details = "Without PATH, it lists the account's home. It shows at most 5000 "
			   "entries, hidden ones included.",
		.example = "ls web1 /etc/nginx\nls web1 /var/log --prefix syslog --sudo",
		.operands = {{VM_OPERAND}, {PATH_OPERAND, .optional = true}},
		.options = {ls_options, place_options, exec_gate_options},
		.run = run_ls,
		.request = "list",
	},
	{
		.name = "read",
		.summary = "Print a file from a VM",
		.details = "Into a pipe or a file, the bytes are exact. The read is recorded as a "
			   "run.",
		.example = "read web1 /etc/resolv.conf\nread web1 /var/log/syslog --tail 100",
		.operands = {{VM_OPERAND}, {PATH_OPERAND}},
		.options = {read_options, place_options, exec_gate_options},
		.run = run_read,
		.request = "read",
	},
	{
		.name = "get",
		.summary = "Download a file of any size from a VM",
		.details = "Replaces FILE in one step, once all of PATH has arrived. FILE may be a "
			   "directory, and is this one if left out; - is standard output.",
		.example =
			"get web1 /var/crash/core.1234\nget web1 /var/log/auth.log web1.log --sudo",
		.operands = {{VM_OPERAND},
                             {PATH_OPERAND},
                             {"FILE", .complete = COMPLETE_FILE, .optional = true}},
		.options = {place_options, exec_gate_options},
		.run = run_get,
		.request = "read",
	},
	{
		.name = "put",
		.summary = "Write a file on a VM",
		.details = "Replaces PATH in one step with FILE, of up to max_upload_mib; - is "
			   "standard input. This counts as destructive. The approver sees a diff, "
			   "or sizes and hashes. If PATH changes meanwhile, nothing is written.",
		.example = "put web1 check.sh /tmp/check.sh --wait --why 'INC-204'",
		.operands = {{VM_OPERAND}, {"FILE", .complete = COMPLETE_FILE}, {PATH_OPERAND}},
		.options = {put_options, place_options, exec_input_options, exec_gate_options},
		.run = run_put,
		.request = "put",
	},
	{
		.name = "edit",
		.summary = "Edit a file of a VM in your editor",
		.details = "Opens a private copy in $VISUAL or $EDITOR, and then writes it as put "
			   "does. If the file has changed since it was opened, that is a conflict. "
			   "If your version could be lost, it is kept, and you are told where.",
		.example = "edit web1 /etc/nginx/nginx.conf --sudo --why 'wrong port' --wait",
		.operands = {{VM_OPERAND}, {PATH_OPERAND}},
		.options = {place_options, exec_input_options, exec_gate_options},
		.run = edit_run,
		.request = "put",
	},
	{0},
};
