/* Editing a VM's file: a read, the person's editor, and a put that is bound to what was read. */
#include <stdlib.h>

#include "cli/cmd_files.h"
#include "cli/cmd_stream.h"
#include "cli/output.h"
#include "cli/watch.h"
#include "client/edit_copy.h"
#include "client/ending.h"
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
		.replaces = field_text(cli->params, "replaces"),
	};
	char *advice = edit_copy_advice(copy, &to, field_is(run, "reason", "conflict"));

	/* Not wrapped, so that the commands can be copied. */
	print(STREAM_ERR, TONE_PLAIN, "%s\n", advice);
	if (cli->exit_code == EXIT_WAITING)
		notice("You need that only if the request fails. Otherwise your next edit deletes "
		       "it.");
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

/* However the request ends, its diff stays on record. */
static bool is_safe_in_request(const json_t *run)
{
	return field_bool(run, "diff_is_whole") && !field_given(run, "obstacle");
}

static void note_found(void *found, json_t *run UNUSED)
{
	*(bool *)found = true;
}

static bool was_written(const char *request, void *client)
{
	struct error unknown; /* then the copy stays */
	json_t *params =
		json_pack("{ss ss ss}", "approval", request, "kind", "put", "status", "succeeded");
	bool found = false;

	json_decref(client_call(client, "runs.list", params, note_found, &found, &unknown));
	return found;
}

/* Returns whether the copy can go. cli->exit_code has the rest. */
static bool edit_and_send(struct cli *cli, struct edit_copy *copy)
{
	json_t *run = NULL;

	edit_copies_remove_written(was_written, cli->client);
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
	bool is_spent = is_written || is_safe_in_request(run);

	if (!is_spent && run_is_held(run))
		edit_copy_note_request(copy, field_text_or(run, "approval", ""));
	if (run && cli->json) {
		set_text(run, "kept", is_spent ? NULL : copy->path);
		print_json(run);
	}
	if (!ok)
		note_failure(cli, copy);
	if (is_written && !cli->json)
		say("Wrote %s on %s.", cli_text(cli, "PATH"), cli_text(cli, "VM"));
	if (!is_spent && copy->is_changed)
		say_where_it_is(cli, copy, run);
	else if (is_spent && !is_written && !cli->json)
		notice_about(run,
		             "The request has your change: sandboxvm approvals show {approval}");
	json_decref(run);
	return is_spent;
}

bool edit_run(struct cli *cli)
{
	struct edit_copy copy;
	bool is_spent = false;

	if (!files_check_one_target(cli))
		return false;

	bool ok = edit_copy_open(&copy, cli_text(cli, "PATH"), &cli->error);

	if (ok)
		ok = fetch(cli, &copy);
	if (ok && cli->exit_code == EXIT_DONE)
		is_spent = edit_and_send(cli, &copy);
	edit_copy_close(&copy, is_spent);
	return ok;
}
