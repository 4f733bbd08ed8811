#include "core/store/run.h"

#include <stdlib.h>

#include "base/clock.h"
#include "core/store/record.h"

const char *const run_status_names[6] = {"queued", "running", "succeeded",
                                         "failed", "timeout", "blocked"};

#define NAMED(text, member) .name = (text), .offset = offsetof(struct run, member)
#define MEMBER(member) NAMED(#member, member)

static const struct field fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(vm), .type = FIELD_TEXT},
	{MEMBER(command), .type = FIELD_TEXT},
	{MEMBER(cwd), .type = FIELD_TEXT},
	{MEMBER(ticket), .type = FIELD_TEXT},
	{MEMBER(status), .type = FIELD_ENUM, ENUM_NAMES(run_status_names)},
	{MEMBER(reason), .type = FIELD_REASON},
	{MEMBER(message), .type = FIELD_TEXT},
	{MEMBER(exit_code), .type = FIELD_INT, .flags = NULL_IF_NEGATIVE},
	{MEMBER(signal), .type = FIELD_TEXT},
	{NAMED("stdout_truncated", truncated[STREAM_OUT]), .type = FIELD_BOOL},
	{NAMED("stderr_truncated", truncated[STREAM_ERR]), .type = FIELD_BOOL},
	{NAMED("stdout_bytes", output_bytes[STREAM_OUT]), .type = FIELD_INT64},
	{NAMED("stderr_bytes", output_bytes[STREAM_ERR]), .type = FIELD_INT64},
	{MEMBER(masked), .type = FIELD_INT64},
	{MEMBER(redacted), .type = FIELD_BOOL},
	{MEMBER(duration_ms), .type = FIELD_INT64, .flags = NULL_IF_NEGATIVE},
	{MEMBER(timeout_seconds), .type = FIELD_INT},
	{MEMBER(verdict), .type = FIELD_TEXT},
	{MEMBER(why), .type = FIELD_TEXT},
	{MEMBER(destructive), .type = FIELD_BOOL},
	{MEMBER(guarded), .type = FIELD_BOOL},
	{MEMBER(follow), .type = FIELD_BOOL},
	{MEMBER(stopped), .type = FIELD_JSON},
	{MEMBER(tunnel), .type = FIELD_JSON},
	{MEMBER(trigger), .type = FIELD_TEXT},
	{MEMBER(chat), .type = FIELD_TEXT},
	{MEMBER(user), .type = FIELD_TEXT},
	{MEMBER(on_behalf_of), .type = FIELD_TEXT},
	{MEMBER(justification), .type = FIELD_TEXT},
	{MEMBER(approval), .type = FIELD_TEXT},
	{MEMBER(approved_by), .type = FIELD_LIST},
	{MEMBER(repeat), .type = FIELD_BOOL},
	{MEMBER(runbook), .type = FIELD_TEXT},
	{MEMBER(break_glass), .type = FIELD_BOOL},
	{MEMBER(kind), .type = FIELD_TEXT},
	{MEMBER(input_bytes), .type = FIELD_INT64},
	{MEMBER(input_sha256), .type = FIELD_TEXT},
	{MEMBER(stdout_sha256), .type = FIELD_TEXT},
	{MEMBER(diff), .type = FIELD_TEXT},
	{MEMBER(credential), .type = FIELD_TEXT},
	{MEMBER(target), .type = FIELD_TARGET, .flags = NOT_IN_JSON},
	{NAMED("vm_id", target), .type = FIELD_OLD_TARGET, .flags = NOT_IN_JSON},
	{MEMBER(host), .type = FIELD_TEXT},
	{MEMBER(port), .type = FIELD_INT, .flags = NULL_IF_ZERO},
	{MEMBER(account), .type = FIELD_TEXT},
	{MEMBER(fingerprint), .type = FIELD_TEXT},
	{MEMBER(may_be_running), .type = FIELD_BOOL},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(started_at), .type = FIELD_TIME},
	{MEMBER(finished_at), .type = FIELD_TIME},
	{MEMBER(never_started), .type = FIELD_BOOL},
	{NAMED("stdout_cut", cuts[STREAM_OUT]), .type = FIELD_JSON},
	{NAMED("stderr_cut", cuts[STREAM_ERR]), .type = FIELD_JSON},
	{MEMBER(fleet), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(output_set), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(output_group), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{NAMED("stdout_lossy", output[STREAM_OUT]), .type = FIELD_LOSSY},
	{NAMED("stderr_lossy", output[STREAM_ERR]), .type = FIELD_LOSSY},
	{NAMED("stdout", output[STREAM_OUT]), .type = FIELD_OUTPUT},
	{NAMED("stderr", output[STREAM_ERR]), .type = FIELD_OUTPUT},
};
_Static_assert(ARRAY_LEN(fields) <= MAX_FIELDS, "a row has room for every field");

const struct table run_table = {"runs", "run", fields, ARRAY_LEN(fields)};

struct run *run_new(void)
{
	struct run *run = xmalloc(sizeof(*run));

	*run = (struct run){.exit_code = -1, .duration_ms = -1, .created_at = clock_wall_ms()};
	return run;
}

void run_free(struct run *run)
{
	if (run)
		record_clear(&run_table, run);
	free(run);
}

bool run_is_over(const struct run *run)
{
	return run->status != RUN_QUEUED && run->status != RUN_RUNNING;
}

bool run_awaits_approval(const struct run *run)
{
	return run->status == RUN_BLOCKED && run->reason == REASON_NEEDS_APPROVAL && run->approval;
}

void run_set_never_started(struct run *run)
{
	run->never_started = true;
	run->started_at = 0;
	replace_string(&run->message, "Never started, because the service stopped first.");
}

json_t *run_to_json(const struct run *run, bool with_output)
{
	return record_to_json(&run_table, run, with_output);
}
