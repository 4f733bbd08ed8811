#include <stdlib.h>

#include "base/text.h"
#include "cli/outcome.h"
#include "cli/prompt.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "client/present/approval.h"
#include "client/present/comment.h"
#include "client/present/directory.h"
#include "client/present/preview.h"
#include "client/present/script.h"
#include "client/present/standing.h"

#define REQUEST_ID "ID", .param = "id", .complete = COMPLETE_REQUEST

static const struct field approval_columns[] = {
	{"ID", .key = "id"},
	{"STATE", .key = "state", .format = format_approval_state},
	{"ASKED", .key = "created_at", .format = format_when, .spare = 1},
	{"BY", .key = "requested_by", .format = format_person},
	{"TARGETS", .key = "targets", .elastic = true},
	{"COMMAND", .key = "command", .format = format_command, .elastic = true},
	{0},
};

static const struct field standing_columns[] = {
	{"ID", .key = "id"},
	{"BY", .key = "requested_by", .format = format_person},
	{"STANDS", .key = "standing", .format = format_standing, .elastic = true},
	{"TARGETS", .key = "targets", .elastic = true},
	{"COMMAND", .key = "command", .format = format_command, .elastic = true},
	{0},
};

static void approval_view(enum stream stream, const json_t *approval)
{
	const json_t *proposal = json_object_get(approval, "pull_request"), *warning;
	size_t i;

	approval_present(approval, view_sheet(stream), view_sheet(stream));
	if (!proposal)
		return;
	/* A long diff has scrolled the top away by now. */
	print(stream, TONE_PLAIN, "\nThis goes to %s/%s, on the branch %s.\n",
	      field_text_or(proposal, "forge_url", ""), field_text_or(proposal, "repository", ""),
	      field_text_or(proposal, "branch", ""));
	json_array_foreach (json_object_get(proposal, "warnings"), i, warning)
		if (json_is_string(warning) && field_given(proposal, "diff"))
			view_detail(stream, i ? "" : "WARNING", TONE_WARNING,
			            json_string_value(warning));
}

static bool run_list(struct cli *cli)
{
	if (cli_text(cli, "--all") || cli_text(cli, "--state"))
		return table_history(
			cli, approval_columns,
			"No requests yet. A destructive command is held here for approval.");
	if (json_object_size(cli->params) > (size_t)field_given(cli->params, "limit"))
		return table_list(cli, approval_columns,
		                  "Nothing that is waiting matches. Add --all for past requests.");
	return table_list(
		cli, approval_columns,
		"Nothing is waiting. `sandboxvm approvals list --all` shows past requests.");
}

static bool run_standing(struct cli *cli)
{
	set_bool(cli->params, "standing", true);
	if (cli_text(cli, "--all"))
		return table_history(cli, standing_columns,
		                     "No approval was ever given for a while.");
	return table_list(cli, standing_columns,
	                  "No approval stands. Add --all for those that have ended, and why.");
}

static bool run_export(struct cli *cli)
{
	return table_export(cli, EXPORT_APPROVALS);
}

static void show_request(const json_t *approval)
{
	const char *id = field_text_or(approval, "id", "");
	size_t retried = json_array_size(json_object_get(approval, "retry_targets"));

	approval_view(STREAM_OUT, approval);
	if (field_bool(approval, "can_preview") && field_bool(approval, "can_decide"))
		notice_about(approval, "To see what it would do: sandboxvm approvals preview {id}");
	if (field_bool(approval, "needs_review"))
		notice_about(approval, "To acknowledge it: sandboxvm approvals review {id}");
	else if (field_bool(approval, "can_decide"))
		notice_about(approval, "To decide: sandboxvm approvals approve {id}, or deny {id}");
	else if (field_is(approval, "state", "pending") && field_given(approval, "cannot_decide"))
		notice("%s", field_text_or(approval, "cannot_decide", ""));
	else if (field_is(approval, "standing", "active"))
		notice_about(approval, "To end it: sandboxvm approvals revoke {id}");
	else if (retried && field_is(approval, "state", "approved") &&
	         !field_given(approval, "standing"))
		notice("It never started on %zu VM%s. Its requester can ask again for just %s: "
		       "sandboxvm approvals retry %s",
		       retried, plural((int64_t)retried), retried == 1 ? "that one" : "those", id);
	else if (retried)
		notice_about(approval,
		             "Its requester can ask again: sandboxvm approvals retry {id}");
}

static json_t *fetch(struct cli *cli)
{
	return cli_call(
		cli, "approvals.get",
		json_pack("{sO sb}", "id", json_object_get(cli->params, "id"), "wait", true), NULL);
}

static bool run_show(struct cli *cli)
{
	return cli_present_reply(cli, fetch(cli), show_request);
}

static bool take_preview(struct cli *cli, void *previews, json_t *preview)
{
	/* One that ran out of time is still a preview, and says that it is incomplete. */
	bool has_answer = field_given(preview, "totals") && field_is(preview, "status", "timeout");
	int code = has_answer ? EXIT_DONE : outcome_exit_code(preview, false, 0);

	if (code > cli->exit_code)
		cli->exit_code = code;
	if (cli->json)
		print_json(preview);
	else if (field_given(preview, "totals"))
		json_array_append(previews, preview);
	else
		outcome_explain(preview, field_text(preview, "vm"));
	return true;
}

static bool run_preview(struct cli *cli)
{
	json_t *previews = json_array();
	json_t *reply =
		cli_request(cli, &(struct listener){.item = take_preview, .context = previews});
	bool ok = reply;

	previews_present(previews, cli_text(cli, "--all") || !output_is_terminal(STREAM_OUT),
	                 view_sheet(STREAM_OUT));
	json_decref(previews);
	json_decref(reply);
	return ok;
}

static char *name_destination(const json_t *approval)
{
	size_t count = json_array_size(json_object_get(approval, "targets"));
	const json_t *pull = json_object_get(approval, "pull_request");

	if (pull)
		return format_text(format_value, pull, "repository");
	if (count <= 3)
		return format_text(format_value, approval, "targets");
	return xasprintf("%zu VMs", count);
}

/* While the question waited for its answer, a script may have been read, or a reason added. */
static bool is_as_shown(struct cli *cli, const json_t *shown)
{
	json_t *approval = fetch(cli);
	const char *news = NULL;

	if (!approval)
		return false;

	const json_t *scripts = json_object_get(approval, "scripts");

	if (scripts && !json_equal(scripts, json_object_get(shown, "scripts")))
		news = "the scripts";
	else if (!text_equal(field_text(approval, "diff"), field_text(shown, "diff")))
		news = "the diff";
	else if (field_given(approval, "justification") && !field_given(shown, "justification"))
		news = "the justification";
	else if (comment_count(approval) > comment_count(shown))
		news = "the comments";
	json_decref(approval);
	if (!news)
		return true;
	return failure(&cli->error, REASON_BUSY,
	               "There is news of %s of %s, so it is not approved. Approve again to see it.",
	               news, field_text_or(shown, "id", ""));
}

static bool ask_to_approve(struct cli *cli, const json_t *approval)
{
	const char *id = field_text_or(approval, "id", "");

	/* The service says why not, and records the attempt. */
	if (!field_is(approval, "state", "pending") ||
	    (prompt_is_possible() && !field_bool(approval, "can_decide")))
		return true;
	if (cli_text(cli, "--for") && !field_bool(approval, "can_repeat") &&
	    field_bool(approval, "can_decide"))
		return cli_invalid(cli, "%s can't be repeated, so approve it without --for.", id);
	if (!prompt_is_possible())
		return cli_invalid(
			cli,
			"There is no terminal to ask on. Read the request with `sandboxvm "
			"approvals show %s`, then approve it with --yes.",
			id);
	if (scripts_are_being_read(approval))
		return failure(&cli->error, REASON_BUSY,
		               "The %s of %s are still being read. Try again shortly.",
		               field_bool(approval, "diff_pending") ? "files" : "scripts", id);
	approval_view(STREAM_ERR, approval);

	char *where = name_destination(approval);
	const char *time = cli_text(cli, "--for");
	char *question = xasprintf("\nApprove %s, by %s, on %s%s%s?", id,
	                           field_text_or(approval, "requested_by", ""), where,
	                           time ? ", and its repeats for " : "", time ? time : "");
	bool agreed = prompt_confirm(question);

	free(question);
	free(where);
	if (!agreed)
		return failure(&cli->error, REASON_CANCELLED,
		               "Not approved; %s is still pending. To refuse it: sandboxvm "
		               "approvals deny %s",
		               id, id);
	return is_as_shown(cli, approval);
}

static void show_repeats(const json_t *approval)
{
	const json_t *decisions = json_object_get(approval, "decisions");
	const json_t *last = json_array_get(decisions, json_array_size(decisions) - 1);

	if (field_given(approval, "standing_until"))
		say_about(approval,
		          "{requested_by} may repeat it until {standing_until}. To end that: "
		          "sandboxvm approvals revoke {id}");
	else if (field_given(last, "for_seconds") && field_is(approval, "state", "approved"))
		notice("It runs only once, since another approver gave no time.");
}

static void show_approved(const json_t *approval)
{
	const json_t *runs = json_object_get(approval, "runs");
	const char *id = field_text_or(approval, "id", "");

	if (field_is(approval, "state", "pending"))
		say_about(approval,
		          "Recorded your approval of {id}. It runs once one more person approves.");
	else if (field_is(approval, "kind", "forward"))
		say_about(approval,
		          "Approved {id}. To close the tunnel: sandboxvm runs cancel {runs}");
	else if (field_is(approval, "kind", "shell"))
		say_about(approval,
		          "Approved {id}. To watch the shell: sandboxvm runs follow {runs}");
	else if (approval_is_for_runbook(approval))
		say_about(approval,
		          "Approved {id}. Nothing ran, and the runbook {runbook} is in force.");
	else if (json_array_size(runs) == 1)
		say("Approved %s. To see its output: sandboxvm runs follow %lld", id,
		    (long long)json_integer_value(json_array_get(runs, 0)));
	else
		say_about(approval,
		          "Approved {id}. To see its runs: sandboxvm runs list --approval {id}");
	show_repeats(approval);
	if (field_given(approval, "unchecked_runs"))
		notice_about(approval, "Its scripts are yet to be checked for {unchecked_runs} "
		                       "run{unchecked_runs:s}. "
		                       "If one changes first, {id} becomes void.");
}

static bool confirm_approval(struct cli *cli)
{
	bool unasked = cli_text(cli, "--yes");

	if (!cli_connect(cli))
		return false;

	json_t *approval = unasked && cli->json ? NULL : fetch(cli);
	bool ok = unasked;

	if (!unasked && approval)
		ok = ask_to_approve(cli, approval);
	if (unasked && field_bool(approval, "can_decide")) {
		approval_view(STREAM_OUT, approval);
		print(STREAM_OUT, TONE_PLAIN, "\n");
	}
	json_decref(approval);
	return ok;
}

static void show_justified(const json_t *approval)
{
	say_about(approval, "Request {id} has your reason now.");
}

static void show_closed(const json_t *approval)
{
	say_about(approval, "Request {id} is {state}. Nothing ran.");
}

static void show_reviewed(const json_t *approval)
{
	approval_view(STREAM_OUT, approval);
	print(STREAM_OUT, TONE_PLAIN, "\n");
	say_about(approval, "Recorded your review of {id}.");
}

static bool run_retry(struct cli *cli)
{
	json_t *approval = fetch(cli);
	unsigned flags = 0;

	if (!approval)
		return false;
	if (json_array_size(json_object_get(approval, "targets")) > 1)
		flags |= WATCH_FLEET;
	if (field_is(approval, "kind", "command"))
		flags |= WATCH_REMOTE_CODE;
	json_decref(approval);
	return watch_request(cli, flags);
}

static const struct argument filter_options[] = {
	{"--all", NULL, ARG_FLAG, "all", .help = "Closed requests too, newest first"},
	{"--state", "pending|approved|denied|expired|withdrawn|void", ARG_CHOICE, "state",
         .help = "In this state"},
	{"--user", "USER", ARG_TEXT, "user", .help = "Asked for by this user, or by their agent"},
	{"--vm", "TARGETS", ARG_TEXT, "vm", .help = "For any of these VMs: web1,web2 or @tag",
         .complete = COMPLETE_TARGETS},
	{0},
};

static const struct argument note_options[] = {
	{"--note", "TEXT", ARG_TEXT, "note", .help = "A note for the requester and the record"},
	{0},
};

static const struct argument standing_options[] = {
	{"--all", NULL, ARG_FLAG, "all", .help = "Those that have ended too, with the cause"},
	{0},
};

static const struct argument approve_options[] = {
	{"--for", "TIME", ARG_SECONDS, "for_seconds",
         .help = "Let its requester repeat exactly this on these VMs for so long, such as 2h"},
	{"--yes", NULL, ARG_FLAG, .help = "Don't ask. Needed where there is no terminal"},
	{0},
};

static const struct argument preview_options[] = {
	{"--vm", "NAME", ARG_LIST, "vms",
         .help = "Only on this target of the request; may be repeated", .complete = COMPLETE_VM},
	{"--all", NULL, ARG_FLAG, .help = "On a terminal too, list every effect"},
	{0},
};

static const struct argument retry_options[] = {
	{"--wait", NULL, ARG_FLAG, "wait",
         .help = "Stay until it is decided. Ctrl-C withdraws the request"},
	{0},
};

const struct command approvals_commands[] = {
	{
		.name = "approvals list",
		.alias = "ls",
		.summary = "List the requests that wait for a decision or a review",
		.example = "approvals list\napprovals list --all --user alice --since 7d",
		.options = {filter_options, period_options, limit_options},
		.run = run_list,
		.request = "approvals.list",
	},
	{
		.name = "approvals show",
		.summary = "Show a whole request",
		.example = "approvals show a-7k2q",
		.operands = {{REQUEST_ID}},
		.run = run_show,
		.request = "approvals.get",
	},
	{
		.name = "approvals preview",
		.summary = "Rehearse a request, and show what it would do",
		.details = "The command runs under the guard, which pretends that its changes "
			   "succeed and lets none happen. The preview says where it could not "
			   "follow, as with sudo or a daemon. Code can tell that it is rehearsed, "
			   "so read it too.",
		.example = "approvals preview a-7k2q\napprovals preview a-7k2q --vm web1 --json",
		.operands = {{REQUEST_ID}},
		.options = {preview_options},
		.run = run_preview,
		.request = "approvals.preview",
	},
	{
		.name = "approvals approve",
		.summary = "Show a request, ask, and let it run",
		.details =
			"What you see is what runs: that text and input, on those hosts, once. "
			"Hidden characters are shown as escapes, and the words that made the gate "
			"hold it are marked.",
		.example = "approvals approve a-7k2q --note 'checked with the owner'\n"
			   "approvals approve a-7k2q --for 2h",
		.operands = {{REQUEST_ID}},
		.options = {approve_options, note_options},
		.prepare = confirm_approval,
		.show = show_approved,
		.request = "approvals.approve",
	},
	{
		.name = "approvals standing",
		.summary = "List the approvals that may be repeated",
		.example = "approvals standing\napprovals standing --all",
		.options = {standing_options, limit_options},
		.run = run_standing,
		.request = "approvals.list",
	},
	{
		.name = "approvals revoke",
		.summary = "End an approval that may be repeated, or a runbook's",
		.details = "Its requester, an approver or an admin can do this. Runs that have "
			   "started go on.",
		.example = "approvals revoke a-7k2q",
		.operands = {{REQUEST_ID}},
		.says = "Revoked {id}. Nothing more runs under it.",
		.request = "approvals.revoke",
	},
	{
		.name = "approvals deny",
		.summary = "Refuse a request",
		.example = "approvals deny a-7k2q --note 'not during the freeze'",
		.operands = {{REQUEST_ID}},
		.options = {note_options},
		.show = show_closed,
		.request = "approvals.deny",
	},
	{
		.name = "approvals comment",
		.summary = "Ask a question about a request, or answer one",
		.details = "For its approvers and its requester. The request goes on waiting, and "
			   "keeps the approvals that it has. The other side is told at once.",
		.example = "approvals comment a-7k2q 'is the replica in sync?'",
		.operands = {{REQUEST_ID}, {"TEXT", .param = "text"}},
		.says = "Added your comment to {id}, which goes on waiting.",
		.request = "approvals.comment",
	},
	{
		.name = "approvals withdraw",
		.summary = "Take back your own request",
		.example = "approvals withdraw a-7k2q",
		.operands = {{REQUEST_ID}},
		.show = show_closed,
		.request = "approvals.withdraw",
	},
	{
		.name = "approvals justify",
		.summary = "Give the reason for your own request, if it has none",
		.example = "approvals justify a-7k2q 'the disk is full'",
		.operands = {{REQUEST_ID}, {"TEXT", .param = "why"}},
		.show = show_justified,
		.request = "approvals.justify",
	},
	{
		.name = "approvals retry",
		.summary = "Ask again for your own request that expired or never started",
		.details = "If the service stopped during an approved run, this asks for just the "
			   "VMs on which it never started.",
		.example = "approvals retry a-7k2q --wait",
		.operands = {{REQUEST_ID}},
		.options = {retry_options},
		.run = run_retry,
		.request = "approvals.retry",
	},
	{
		.name = "approvals review",
		.summary = "Acknowledge someone else's break-glass run",
		.example = "approvals review a-7k2q --note 'justified by INC-204'",
		.operands = {{REQUEST_ID}},
		.options = {note_options},
		.show = show_reviewed,
		.request = "approvals.review",
	},
	{
		.name = "approvals export",
		.summary = "Write every matching request, open or closed",
		.example = "approvals export --format csv --since 90d > approvals.csv",
		.options = {export_options, filter_options, period_options},
		.run = run_export,
	},
	{0},
};
