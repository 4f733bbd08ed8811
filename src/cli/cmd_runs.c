#include <stdlib.h>

#include "base/text.h"
#include "cli/outcome.h"
#include "cli/prompt.h"
#include "cli/relay.h"
#include "cli/replay.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "client/ending.h"
#include "client/present/directory.h"
#include "client/present/file.h"
#include "client/present/preview.h"
#include "client/present/pull.h"

#define RUN_ID "ID", .type = ARG_NUMBER, .param = "id", .complete = COMPLETE_RUN

static const struct field list_columns[] = {
	{"ID", .key = "id"},
	{"WHEN", .key = "created_at", .format = format_when},
	{"VM", .key = "vm"},
	{"USER", .key = "user", .format = format_person, .spare = 1},
	{"STATUS", .format = format_outcome},
	{"TOOK", .key = "duration_ms", .format = format_duration, .spare = 2},
	{"COMMAND", .key = "command", .format = format_command, .elastic = true},
	{0},
};

static bool run_export(struct cli *cli)
{
	return table_export(cli, EXPORT_RUNS);
}

static void show_record(const json_t *run)
{
	struct exact_text command;

	view_details(STREAM_OUT, run_fields, run);
	pull_present_links(run, view_sheet(STREAM_OUT));
	exact_text_read(&command, run, "command", NULL);
	print(STREAM_OUT, TONE_FAINT, "Command\n");
	view_exact(STREAM_OUT, &command);
	exact_text_free(&command);
	diff_present(run, view_sheet(STREAM_OUT));
}

static void show_output(const char *title, const struct buf *output)
{
	struct relay relay = {.stream = STREAM_OUT};

	if (!output->len)
		return;
	print(STREAM_OUT, TONE_FAINT, "--- %s\n", title);
	relay_write(&relay, output->data, output->len);
	relay_finish(&relay);
	if (output->data[output->len - 1] != '\n')
		print(STREAM_OUT, TONE_PLAIN, "\n");
}

static bool keep_output(struct cli *cli UNUSED, void *context, const struct message *message)
{
	struct buf *outputs = context;

	buf_add(&outputs[message->stream], message->data, message->len);
	return true;
}

/* JSON can't carry bytes that are not UTF-8, so those come as output frames. */
static bool fetch_outputs(struct cli *cli, const json_t *run, struct buf outputs[STREAM_COUNT])
{
	if (!field_given(run, "finished_at") ||
	    (!field_bool(run, "stdout_lossy") && !field_bool(run, "stderr_lossy"))) {
		field_bytes(run, "stdout", &outputs[STREAM_OUT]);
		field_bytes(run, "stderr", &outputs[STREAM_ERR]);
		return true;
	}

	json_t *params = json_pack("{sO sb}", "id", json_object_get(run, "id"), "stream", true);
	json_t *reply = cli_call(cli, "runs.follow", params,
	                         &(struct listener){.output = keep_output, .context = outputs});
	bool ok = reply;

	json_decref(reply);
	return ok;
}

static bool show_with_output(struct cli *cli, const json_t *run)
{
	struct buf outputs[STREAM_COUNT] = {0};
	bool ok = fetch_outputs(cli, run, outputs);

	if (ok) {
		cli_present(cli, run, show_record);
		show_output("stdout", &outputs[STREAM_OUT]);
		show_output("stderr", &outputs[STREAM_ERR]);
		outcome_explain_gaps(run, NULL);
		outcome_remark(run, TOPIC_MASKED);
		outcome_explain_unstarted(cli->client, run);
		if (run_is_active(run))
			notice("To see the rest: sandboxvm runs follow %s", cli_text(cli, "ID"));
	}
	buf_free(&outputs[STREAM_OUT]);
	buf_free(&outputs[STREAM_ERR]);
	return ok;
}

static void show_preview(json_t *preview)
{
	json_t *previews = json_pack("[O]", preview);

	show_record(preview);
	print(STREAM_OUT, TONE_PLAIN, "\n");
	previews_present(previews, true, view_sheet(STREAM_OUT));
	json_decref(previews);
}

static bool run_show(struct cli *cli)
{
	json_t *run = cli_request(cli, NULL);
	bool ok = true;

	if (!run)
		return false;

	json_t *preview = preview_of_run(run);

	if (cli->json) {
		print_json(preview ? preview : run);
		outcome_remark(run, TOPIC_MASKED);
	} else if (preview) {
		show_preview(preview);
	} else {
		ok = show_with_output(cli, run);
	}
	json_decref(preview);
	json_decref(run);
	return ok;
}

static bool run_follow(struct cli *cli)
{
	bool is_done = false;

	if (!replay_follow_shell(cli, &is_done))
		return false;
	if (is_done)
		return true;
	return watch_request(cli, WATCH_ONLY | WATCH_REMOTE_CODE);
}

static void show_cancelled(const json_t *run)
{
	struct buf outcome = {0};
	long long id = field_int(run, "id", 0);

	format_outcome(&outcome, run, NULL);
	if (field_is(run, "status", "blocked") && field_given(run, "approval"))
		say("Withdrew %s, the request of run %lld.", field_text(run, "approval"), id);
	else
		say("Run %lld has ended: %s.", id, buf_str(&outcome));
	if (field_bool(run, "may_be_running"))
		warning("The stop was not confirmed: the command may still be running on the VM.");
	buf_free(&outcome);
}

static void show_redacted(const json_t *run)
{
	say_about(run, "Erased the text of run {id}. If it held a secret, rotate that: backups and "
	               "exports still have it.");
}

/* Sets before, so that no run that comes after the count is redacted with them. */
static bool ask_to_redact(struct cli *cli)
{
	json_t *params = json_copy(cli->params);

	set_bool(params, "dry_run", true);

	json_t *reply = cli_call(cli, "runs.redact", params, NULL);
	long long count = field_int(reply, "matched", 0);

	if (!reply)
		return false;
	json_object_set(cli->params, "before", json_object_get(reply, "before"));
	json_decref(reply);
	if (!count)
		return failure(&cli->error, REASON_NOT_FOUND,
		               "No run matches, so nothing was redacted. Try the filters with "
		               "`sandboxvm runs list`.");
	notice("%lld run%s match%s. `sandboxvm runs list` with the same filters shows which.",
	       count, plural(count), count == 1 ? "es" : "");
	if (cli_text(cli, "--yes"))
		return true;
	if (!prompt_is_possible())
		return cli_invalid(
			cli, "There is no terminal to ask on. To redact %lld run%s, add --yes.",
			count, plural(count));
	if (!prompt_confirm("Erase their commands and output for good?"))
		return failure(&cli->error, REASON_CANCELLED, "Nothing was redacted.");
	return true;
}

static void show_redacted_many(const json_t *reply)
{
	say_about(reply, "Erased the text of {redacted} of {matched} run{matched:s}. If it held a "
	                 "secret, rotate that: backups and exports still have it.");
}

static bool redact_many(struct cli *cli)
{
	json_t *reply = cli_request(cli, NULL);

	if (field_int(reply, "skipped", 0))
		cli->exit_code = EXIT_FAILED;
	return cli_present_reply(cli, reply, show_redacted_many);
}

static bool run_redact(struct cli *cli)
{
	struct strlist words = {0};
	int64_t id;

	cli_texts(cli, "ID", &words);
	if (words.len == 1 && text_to_int(words.items[0], 0, INT64_MAX, &id)) {
		set_int(cli->params, "id", id);
	} else if (words.len) {
		char *ids = strlist_join(&words, ",");

		set_text(cli->params, "ids", ids);
		free(ids);
	}
	strlist_free(&words);
	if (field_given(cli->params, "id"))
		return cli_request_and_present(cli, show_redacted);
	if (!field_given(cli->params, "ids") && !ask_to_redact(cli))
		return false;
	return redact_many(cli);
}

static const struct argument filter_options[] = {
	{"--vm", "TARGETS", ARG_TEXT, "vm", .help = "On these VMs: web1,web2 or @tag",
         .complete = COMPLETE_TARGETS},
	{"--user", "USER", ARG_TEXT, "user", .help = "Asked for by this user, or by their agent"},
	{"--status",
         "queued|running|succeeded|failed|timeout|blocked|held|approved|denied|expired|withdrawn|"
         "void",
         ARG_CHOICE, "status", .help = "With this status, or held by a request that ended so",
         .no_match = "To find a word that the list shows in parentheses: `sandboxvm runs list "
                     "--status failed --limit 0 | grep interrupted`."},
	{"--trigger", "manual|chat|investigation", ARG_CHOICE, "trigger",
         .help = "Started by a person, or by an agent"},
	{"--runbook", "NAME", ARG_TEXT, "runbook", .help = "Runs of this runbook",
         .complete = COMPLETE_RUNBOOK},
	{"--chat", "CHAT", ARG_TEXT, "chat", .help = "From this chat", .complete = COMPLETE_CHAT},
	{"--verdict", "read-only|unrecognized|destructive", ARG_CHOICE, "verdict",
         .help = "With this verdict. destructive leaves out guarded runs, unless you add "
                 "--guarded"},
	{"--guarded", NULL, ARG_FLAG, "guarded",
         .help = "Run under the guard, so they changed nothing"},
	{"--ticket", "ID", ARG_TEXT, "ticket", .help = "Started with this ticket"},
	{"--approved-by", "USER", ARG_TEXT, "approved_by", .help = "Approved by this user"},
	{"--approval", "ID", ARG_TEXT, "approval", .help = "Belonging to this request",
         .complete = COMPLETE_REQUEST},
	{"--fleet", "ID", ARG_NUMBER, "fleet", .min = 1,
         .help = "Made by one command on several VMs, whose first run this is"},
	{"--kind", "KIND", ARG_TEXT, "kind",
         .help = "Of this kind: command, read, put, probe, install, catalog, container, shell, "
                 "ingress, pull_request, network, preview, script, check"},
	{0},
};

static const struct argument follow_options[] = {
	{"--wait", NULL, ARG_FLAG, "wait",
         .help = "If the run is held, wait for the decision and follow the approved run"},
	{0},
};

static const struct argument redact_options[] = {
	{"--note", "TEXT", ARG_TEXT, "note", .help = "Why, for the audit log"},
	{"--yes", NULL, ARG_FLAG, .help = "Don't ask before redacting what the filters find"},
	{0},
};

const struct command runs_commands[] = {
	{
		.name = "runs list",
		.alias = "ls",
		.summary = "List runs, newest first",
		.example =
			"runs list --vm web1 --since 2h\nruns list --status failed --search nginx",
		.options = {filter_options, period_options, limit_options},
		.columns = list_columns,
		.when_empty = "No runs yet. Try `sandboxvm exec VM -- uptime`.",
		.is_history = true,
		.request = "runs.list",
	},
	{
		.name = "runs show",
		.summary = "Show a run's record and output",
		.example = "runs show 41",
		.operands = {{RUN_ID}},
		.run = run_show,
		.request = "runs.get",
	},
	{
		.name = "runs follow",
		.summary = "Print a run's output from its start until it ends",
		.details = "Exits as the run did. Ctrl-C stops following and leaves the run going. "
			   "On a terminal, an open shell is shown as its present screen.",
		.example = "runs follow 41",
		.operands = {{RUN_ID}},
		.options = {follow_options},
		.run = run_follow,
		.request = "runs.follow",
	},
	{
		.name = "runs replay",
		.summary = "Play a shell's recording, or watch a shell that is open",
		.details = "Secrets are masked. Space pauses, + and - change the speed, n goes to "
			   "the next output, i keeps or skips idle time, and q quits. Without a "
			   "terminal, it prints the transcript.",
		.example = "runs replay 41\nruns replay 41 --format asciicast > 41.cast",
		.operands = {{RUN_ID}},
		.options = {replay_options},
		.run = replay_run,
		.request = "runs.replay",
	},
	{
		.name = "runs cancel",
		.summary = "Stop a queued or running command, or end a shell",
		.details = "For a held run, this withdraws its request. For any run of a rolling "
			   "or paused change, no further VM is started.",
		.example = "runs cancel 41",
		.operands = {{RUN_ID}},
		.show = show_cancelled,
		.request = "runs.cancel",
	},
	{
		.name = "runs redact",
		.summary = "Erase the command and output of runs for good",
		.details =
			"For a secret that slipped through. Give the ids, or filters as for `runs "
			"list`, which show a count and ask first. The records stay, the erasure is "
			"audited, and the chain still verifies.",
		.example = "runs redact 41 42 --note 'printed a token'\nruns redact --vm @web "
			   "--search app.env",
		.operands = {{"ID", .type = ARG_WORDS, .complete = COMPLETE_RUN, .optional = true}},
		.options = {redact_options, filter_options, period_options},
		.run = run_redact,
		.request = "runs.redact",
	},
	{
		.name = "runs export",
		.summary = "Write every matching run, with its output",
		.example = "runs export --format csv --since 30d > runs.csv",
		.options = {export_options, filter_options, period_options},
		.run = run_export,
	},
	{0},
};
