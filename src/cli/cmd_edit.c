/* Editing a VM's file: a read, the person's editor, and a put that is bound to what was read. */
#include <stdlib.h>

#include "cli/cmd_files.h"
#include "cli/cmd_stream.h"
#include "cli/output.h"
#include "cli/watch.h"
#include "client/edit_copy.h"
#include "protocol/listing.h"

static bool is_missing(const json_t *run)
{
	return field_int(run, "exit_code", 0) == FILE_EXIT_MISSING;
}

/* The same as watch_local_stream, for a read with the parameters that were typed. */
static bool read_into(struct cli *cli, struct local_stream *local, json_t **run)
{
	const struct command *edit = cli->command;
	json_t *params = cli->params;
	struct command read = *edit;

	read.request = "read";
	cli->command = &read;
	cli->params = json_copy(params);
	set_bool(cli->params, "download", true);

	bool ok = watch_local_stream(cli, WATCH_NO_JSON | WATCH_MAY_BE_MISSING, local, run);

	json_decref(cli->params);
	cli->params = params;
	cli->command = edit;
	return ok;
}

/* If the run fails, this is still true, and cli->exit_code tells. */
static bool fetch(struct cli *cli, struct edit_copy *copy)
{
	struct local_stream local;
	json_t *run = NULL;
	bool ok = false;

	if (!local_stream_open_sink(&local, copy->path, "", &cli->error))
		goto out;
	if (!read_into(cli, &local, &run))
		goto out;
	if (is_missing(run)) {
		cli->exit_code = EXIT_DONE;
		set_text(cli->params, "replaces", "nothing");
	} else if (cli->exit_code == EXIT_DONE) {
		if (!download_keep(cli, &local, run))
			goto out;
		set_text(cli->params, "replaces", field_text_or(run, "stdout_sha256", ""));
	} else if (cli->json && run) {
		print_json(run);
	}
	ok = edit_copy_note_original(copy, &cli->error);
out:
	json_decref(run);
	local_stream_close(&local);
	return ok;
}

static void say_unchanged(const struct cli *cli)
{
	if (!cli->json) {
		say("No change, so nothing was sent.");
		return;
	}

	json_t *answer = json_pack("{ss sb}", "vm", cli_text(cli, "VM"), "changed", false);

	print_json(answer);
	json_decref(answer);
}

static void say_where_it_is(struct cli *cli, const struct edit_copy *copy, json_t *run)
{
	int64_t code = field_int(run, "exit_code", 0);
	struct edit_destination to = {
		.vm = cli_text(cli, "VM"),
		.path = cli_text(cli, "PATH"),
		.cwd = cli_text(cli, "--cwd"),
		.sudo = cli_text(cli, "--sudo") || code == FILE_EXIT_DENIED ||
	                code == FILE_EXIT_DIRECTORY_DENIED,
	};
	char *advice = edit_copy_advice(copy, &to, field_is(run, "reason", "conflict"));

	/* Not wrapped, so that the commands can be copied. */
	print(STREAM_ERR, TONE_PLAIN, "%s\n", advice);
	if (cli->exit_code == EXIT_WAITING)
		notice("You need that only if the request fails. Otherwise delete the copy.");
	free(advice);
}

static void note_failure(struct cli *cli, const struct edit_copy *copy)
{
	if (cli->json) {
		if (!cli->failure)
			cli->failure = error_to_json(&cli->error);
		set_text(cli->failure, "kept", copy->is_changed ? copy->path : NULL);
	}
	cli->exit_code = cli_report_failure(cli);
}

/* Returns whether it was written. cli->exit_code has the rest. */
static bool edit_and_send(struct cli *cli, struct edit_copy *copy)
{
	json_t *run = NULL;

	/* The service may be restarted while someone edits. */
	client_close(cli->client);
	cli->client = NULL;
	output_flush();

	bool ok = edit_copy_edit(copy, &cli->error);

	if (ok && !copy->is_changed) {
		say_unchanged(cli);
		return false;
	}
	if (edit_copy_had_markers(copy))
		set_bool(cli->params, "allow_markers", true);
	if (ok)
		ok = files_send(cli, copy->path, WATCH_NO_JSON, &run);

	bool is_written = field_is(run, "status", "succeeded");

	if (run && cli->json) {
		set_text(run, "kept", is_written ? NULL : copy->path);
		print_json(run);
	}
	if (!ok)
		note_failure(cli, copy);
	if (is_written && !cli->json)
		say("Wrote %s on %s.", cli_text(cli, "PATH"), cli_text(cli, "VM"));
	if (!is_written && copy->is_changed)
		say_where_it_is(cli, copy, run);
	json_decref(run);
	return is_written;
}

bool edit_run(struct cli *cli)
{
	struct edit_copy copy;
	bool is_written = false;

	if (!files_check_one_target(cli))
		return false;

	bool ok = edit_copy_open(&copy, cli_text(cli, "PATH"), &cli->error);

	if (ok)
		ok = fetch(cli, &copy);
	if (ok && cli->exit_code == EXIT_DONE)
		is_written = edit_and_send(cli, &copy);
	edit_copy_close(&copy, is_written);
	return ok;
}
