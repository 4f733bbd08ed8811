#include "client/present/remark.h"

#include <inttypes.h>

#include "base/clock.h"
#include "client/ending.h"
#include "client/present/format.h"

#define DO_NOT_WORK_AROUND \
	"Don't try other wording or another route. Tell the person you are working for."
#define STORED_MASKED "This is the stored output, with [masked] in place of secrets."
#define WHOLE_FROM(command) \
	"\nA person gets it whole from `sandboxvm " command \
	" {vm} ...`: one VM by name, without --json."
#define TO_DOWNLOAD " to run `sandboxvm workspace download {id}`, or to press E in the console."
#define TO_APPROVE "  To approve it:   sandboxvm approvals approve {approval}"
#define NOT_TO_APPROVE "  An approver must decide it; you can't."
#define WHEN_FOLLOWED \
	"Following shows the stored output, which is masked and may be cut. To get it " \
	"whole, withdraw this and ask again with --wait, naming one VM."
#define TO_WAIT \
	"\n  To wait for it:  sandboxvm runs follow {id} --wait\n" \
	"  To withdraw it:  sandboxvm approvals withdraw {approval}\n"
#define ANY_MAY_HAVE_STARTED "It may have started on any of the {fleet_size} VMs. "

enum {
	EXIT_NOT_FOUND_BY_SHELL = 127
};

static bool has_request(const json_t *run)
{
	return field_given(run, "approval");
}

static bool is_shell(const json_t *run)
{
	return field_is(run, "kind", "shell");
}

static bool is_masked_read(const json_t *run)
{
	return run_output_is_masked(run) && field_is(run, "kind", "read");
}

static bool is_masked_command(const json_t *run)
{
	return run_output_is_masked(run) && field_is(run, "kind", "command");
}

static bool is_held_with_output(const json_t *run)
{
	return run_is_held(run) &&
	       (field_is(run, "kind", "command") || field_is(run, "kind", "read"));
}

/* Not for a program that wasn't found, nor for one that only answers no, as grep does. */
static bool failed_with_complaint(const json_t *run)
{
	int64_t exit_code = field_int(run, "exit_code", 0);

	return exit_code && exit_code != EXIT_NOT_FOUND_BY_SHELL &&
	       field_int(run, "stderr_bytes", 0);
}

/* Of a topic's rows, the first that holds and has words for the audience is said. */
static const struct remark {
	enum topic topic;
	/* Each of these that is set must hold. */
	const char *flag;  /* a field that is true */
	const char *given; /* one that has a value */
	enum reason reason;
	bool (*applies)(const json_t *run);
	const char *words[AUDIENCE_COUNT];
} remarks[] = {
	{TOPIC_STDOUT_CUT, "stdout_truncated", .applies = is_shell,
         .words = {"Some long output was cut from this transcript. `sandboxvm runs replay {id}` "
                   "plays all that was recorded.",
                   "long output was cut here; the replay has it",
                   "Some long output was cut from this transcript."}},
	{TOPIC_STDOUT_CUT, "stdout_truncated", "stdout_cut",
         .words = {"Standard output was {stdout_bytes} bytes; the stored copy is truncated in the "
                   "middle.",
                   "stdout was {stdout_bytes} bytes; only its start and end are stored"}},
	{TOPIC_STDOUT_CUT, "stdout_truncated",
         .words = {"Standard output was {stdout_bytes} bytes; the stored copy is truncated at the "
                   "end.",
                   "stdout was {stdout_bytes} bytes; only this much is stored",
                   "The true end of stdout is missing: only its start was stored."}},
	{TOPIC_STDERR_CUT, "stderr_truncated", "stderr_cut",
         .words = {"Standard error was {stderr_bytes} bytes; the stored copy is truncated in the "
                   "middle.",
                   "stderr was {stderr_bytes} bytes; only its start and end are stored"}},
	{TOPIC_STDERR_CUT, "stderr_truncated",
         .words = {"Standard error was {stderr_bytes} bytes; the stored copy is truncated at the "
                   "end.",
                   "stderr was {stderr_bytes} bytes; only this much is stored",
                   "The true end of stderr is missing: only its start was stored."}},
	{TOPIC_REDACTED, "redacted",
         .words = {"This run's text was redacted. See `sandboxvm audit list`.",
                   [FOR_AGENT] = "An administrator has erased this run's output."}},
	{TOPIC_MASKED, .applies = is_masked_read, .words = {STORED_MASKED WHOLE_FROM("read")}},
	{TOPIC_MASKED, .applies = is_masked_command, .words = {STORED_MASKED WHOLE_FROM("exec")}},
	{TOPIC_MASKED, .applies = run_output_is_masked,
         .words = {STORED_MASKED, "secrets are masked; a run on one VM shows them"}},
	{TOPIC_MAY_BE_RUNNING, "may_be_running",
         .words = {"The command may still be running on the VM. Check there before you run it "
                   "again.",
                   "It may still be running on the VM."}},
	{TOPIC_HINDERED, "guarded", .applies = failed_with_complaint,
         .words = {"This ran under the guard. If that hindered it, --ask requests approval to run "
                   "without.",
                   "If the guard hindered it, run it again with the option Ask first.",
                   "It ran under the guard, which also refuses a few reads, such as of other "
                   "processes' open files. Only if that is why it failed, repeat it with ask and "
                   "a justification."}},
	{TOPIC_RESTART,
         .words = {"It now runs from the beginning, without the guard, so its output starts again.",
                   "[approved: it runs from the beginning, so its output starts again]"}},

	{TOPIC_NEXT, "can_decide", .applies = is_held_with_output,
         .words = {TO_APPROVE TO_WAIT WHEN_FOLLOWED}},
	{TOPIC_NEXT, "can_decide", .applies = run_is_held, .words = {TO_APPROVE TO_WAIT}},
	{TOPIC_NEXT, .applies = is_held_with_output,
         .words = {NOT_TO_APPROVE TO_WAIT WHEN_FOLLOWED}},
	{TOPIC_NEXT, .applies = run_is_held, .words = {NOT_TO_APPROVE TO_WAIT}},
	{TOPIC_NEXT, "never_started", .reason = REASON_INTERRUPTED,
         .words[FOR_AGENT] = "Nothing ran. Repeat the call if it is still needed."},
	{TOPIC_NEXT, .reason = REASON_DENIED,
         .words[FOR_AGENT] = "A person said no; message has their note. " DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_FORBIDDEN, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_PERMISSION_DENIED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_TOOLS_DISABLED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_CHAT_STOPPED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_VM_DISABLED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_NOT_TESTED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_AUTH_FAILED, .words[FOR_AGENT] = DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_HOST_KEY_MISMATCH,
         .words[FOR_AGENT] = "This may not be the real host. " DO_NOT_WORK_AROUND},
	{TOPIC_NEXT, .reason = REASON_READ_ONLY,
         .words[FOR_AGENT] = "This chat can only read, and no request was made. Use a command that "
                             "only reads, or describe the change for a person to make."},
	{TOPIC_NEXT, .reason = REASON_EXPIRED,
         .words[FOR_AGENT] = "Nobody decided. Ask again only if it is still needed."},
	{TOPIC_NEXT, .reason = REASON_VM_NOT_FOUND,
         .words[FOR_AGENT] = "vm_list has the names that you may use."},
	{TOPIC_NEXT, .reason = REASON_TIMEOUT,
         .words[FOR_AGENT] =
                 "Narrow the command, or give timeout_seconds, which may need approval."},
	{TOPIC_NEXT, .reason = REASON_SERVICE_UNAVAILABLE,
         .words[FOR_AGENT] = "Try again shortly."},
	{TOPIC_NEXT_IN_WORKSPACE, .reason = REASON_FORBIDDEN,
         .words[FOR_AGENT] = "Do as message says, and don't try to get around the rule."},
	{TOPIC_NEXT_IN_WORKSPACE, .reason = REASON_TIMEOUT,
         .words[FOR_AGENT] = "Give timeout_seconds; in a workspace that needs no approval."},

	{TOPIC_EXPORTED, "has_recipient", "on_behalf_of",
         .words[FOR_AGENT] = "Tell {on_behalf_of}" TO_DOWNLOAD},
	{TOPIC_EXPORTED, "has_recipient", .words[FOR_AGENT] = "Tell {user}" TO_DOWNLOAD},
	{TOPIC_EXPORTED,
         .words[FOR_AGENT] = "Nobody can download it: {user} is an agent's account, and this chat "
                             "names no person. Tell the person to start the agent with `sandboxvm "
                             "mcp --for USER`, which gives it a new workspace."},

	{TOPIC_WAITING, "held", "held_part",
         .words = {"Held for approval as {approval}, on {held_part} of {fleet_size} VMs: {why}",
                   "held for approval ({approval}) on {held_part} of {fleet_size} VMs"}},
	{TOPIC_WAITING, "held",
         .words = {"Held for approval as {approval}: {why}", "held for approval ({approval})"}},
	{TOPIC_WAITING, .applies = run_is_held,
         .words[FOR_AGENT] = "Request {approval} waits for approval"},
	{TOPIC_WAITING, .given = "status",
         .words[FOR_AGENT] = "Run {id} is {status}, with {output_bytes} bytes of output so far"},
	{TOPIC_TO_APPROVE, "can_decide", .words = {TO_APPROVE}},
	{TOPIC_TO_APPROVE, "held", .words = {NOT_TO_APPROVE}},
	{TOPIC_FOLLOWING, "held",
         .words = {"Waiting for the decision. Ctrl-C withdraws the request."}},
	{TOPIC_FOLLOWING, .given = "stopped", .applies = run_is_held,
         .words[FOR_AGENT] =
                 "The guard stopped it, so nothing has changed; this is its output until then. "
                 "A person must approve request {approval} by {expires_at}; you can't. It then "
                 "runs from the beginning. Tell the person you are working for, then call vm_wait "
                 "with run_id {id} for the result or the denial. Don't repeat or reword the "
                 "command."},
	{TOPIC_FOLLOWING, .applies = run_is_held,
         .words[FOR_AGENT] =
                 "Nothing has run yet. A person must approve request {approval} by {expires_at}; "
                 "you can't. Tell the person you are working for, then call vm_wait with run_id "
                 "{id} for the result or the denial. Don't repeat or reword the command."},
	{TOPIC_FOLLOWING,
         .words[FOR_AGENT] =
                 "It is still {status}, and this is its output so far. Call vm_wait with run_id "
                 "{id} for the result, or vm_cancel to stop it. Don't start it again."},
	{TOPIC_CLOSING,
         .words[FOR_AGENT] = "It is being stopped, because this connection is closing."},
	{TOPIC_LOST, "held", "fleet_size",
         .words = {"Don't run it again: `sandboxvm runs list --approval {approval}` shows how it "
                   "stands. To withdraw it: `sandboxvm approvals withdraw {approval}`.",
                   "Request {approval} outlasts the service. History tells what became of it."}},
	{TOPIC_LOST, "held", .applies = is_shell,
         .words = {"The shell can no longer open. Withdraw its request, then ask again: "
                   "`sandboxvm approvals withdraw {approval}`."}},
	{TOPIC_LOST, "held",
         .words = {"To wait for it again: `sandboxvm runs follow {id} --wait`. To withdraw it: "
                   "`sandboxvm approvals withdraw {approval}`."}},
	{TOPIC_LOST, .given = "fleet_size", .applies = has_request,
         .words = {ANY_MAY_HAVE_STARTED "See `sandboxvm runs list --approval {approval}` before "
                                        "you run it again."}},
	{TOPIC_LOST, .given = "fleet_size",
         .words = {ANY_MAY_HAVE_STARTED "See `sandboxvm runs list --user {user} --since "
                                        "{began_at}` before you run it again.",
                   ANY_MAY_HAVE_STARTED "History tells what became of each."}},
	{TOPIC_LOST, .reason = REASON_SERVICE_UNAVAILABLE,
         .words[FOR_AGENT] = "Don't repeat the command. Once the service is back, vm_wait with "
                             "run_id {id} tells what became of it."},
	{TOPIC_LOST, .words = {"See `sandboxvm runs show {id}` before you run it again.",
                               "History tells what became of run {id}.", DO_NOT_WORK_AROUND}},
};

static bool holds(const struct remark *remark, const json_t *run)
{
	if (remark->flag && !field_bool(run, remark->flag))
		return false;
	if (remark->given && !field_given(run, remark->given))
		return false;
	if (remark->reason && !field_is(run, "reason", reason_name(remark->reason)))
		return false;
	return !remark->applies || remark->applies(run);
}

const char *remark_words(enum topic topic, enum audience audience, const json_t *run)
{
	for (const struct remark *remark = remarks; remark < remarks + ARRAY_LEN(remarks); remark++)
		if (remark->topic == topic && remark->words[audience] && holds(remark, run))
			return remark->words[audience];
	return topic == TOPIC_NEXT_IN_WORKSPACE ? remark_words(TOPIC_NEXT, audience, run) : "";
}

char *remark_text(enum topic topic, enum audience audience, const json_t *run)
{
	struct buf text = {0};

	format_sentence(&text, remark_words(topic, audience, run), run);
	return buf_take(&text);
}

/* Its latest run, with what it knows beyond that. */
static json_t *facts_of(const struct run_follower *follower)
{
	const json_t *approval = follower->approval;
	size_t held_targets = json_array_size(json_object_get(approval, "targets"));
	json_t *facts = follower->run ? json_copy(follower->run) : json_object();

	set_int(facts, "id", follower->run_id);
	set_int(facts, "output_bytes", follower->output_bytes);
	set_bool(facts, "held", follower->held);
	set_text(facts, "expires_at", field_text_or(approval, "expires_at", "its expiry"));
	if (follower->targets > 1) {
		set_int(facts, "fleet_size", (int64_t)follower->targets);
		set_text(facts, "began_at", time_format(follower->began_at).text);
	}
	if (held_targets && held_targets < follower->targets)
		set_int(facts, "held_part", (int64_t)held_targets);
	if (approval) {
		set_text(facts, "approval", field_text(approval, "id"));
		set_bool(facts, "can_decide", field_bool(approval, "can_decide"));
		set_text(facts, "why", field_text(approval, "why"));
	}
	if (follower->failure.reason && !follower->results)
		set_text(facts, "reason", reason_name(follower->failure.reason));
	return facts;
}

char *remark_on_follower(enum topic topic, enum audience audience,
                         const struct run_follower *follower)
{
	json_t *facts = facts_of(follower);
	char *text = remark_text(topic, audience, facts);

	json_decref(facts);
	return text;
}

char *remark_on_excerpt(const json_t *run, const char *stream, struct cut cut, struct cut unstored)
{
	struct buf text = {0};

	buf_addf(&text, "Cut from the middle of %s: %" PRId64 " bytes.", stream, cut.length);
	if (cut.length > unstored.length)
		buf_addf(&text,
		         " vm_output with run_id %" PRId64 ", stream %s and offset %" PRId64
		         " reads on.",
		         field_int(run, "id", 0), stream, cut.offset);
	if (unstored.length)
		buf_addf(&text,
		         " The %" PRId64 " bytes from offset %" PRId64
		         " are not stored; for those, %s.",
		         unstored.length, unstored.offset,
		         field_is(run, "kind", "read") ? "read the file with an offset"
		                                       : "filter on the VM");
	return buf_take(&text);
}
