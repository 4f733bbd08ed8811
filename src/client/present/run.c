#include "client/present/run.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/ending.h"
#include "client/present/format.h"
#include "client/present/rollout.h"
#include "client/present/tunnel.h"
#include "protocol/guard.h"

void run_link_approved(json_t *started, json_t *run)
{
	bool is_held_row = field_given(run, "approved_run");
	char *id = xasprintf("%lld",
	                     (long long)field_int(run, is_held_row ? "approved_run" : "id", 0));

	if (is_held_row) {
		set_bool(run, "approved_run_started", field_bool(started, id));
		json_object_del(started, id);
	} else if (field_given(run, "approval") && field_given(run, "started_at") &&
	           !field_bool(run, "never_started")) {
		set_bool(started, id, true);
	}
	free(id);
}

/* Beside its command, "succeeded" would read as if that had run. */
static bool is_previewed(const json_t *run)
{
	return field_is(run, "kind", "preview") && field_is(run, "status", "succeeded");
}

enum tone format_outcome(struct buf *out, const json_t *run, const char *key UNUSED)
{
	const char *status = field_text_or(run, "status", ""), *reason = field_text(run, "reason");
	bool has_reason = reason && !text_equal(reason, status);

	if (run_is_stopped_follow(run)) {
		buf_adds(out, "cancelled");
		return TONE_FAINT;
	}
	if (run_is_held(run))
		buf_addf(out, "%s (held: %s)", status, field_text_or(run, "approval", ""));
	else if (field_given(run, "approved_run"))
		buf_addf(out, "approved (%s %lld)",
		         field_bool(run, "approved_run_started") ? "ran as" : "see run",
		         (long long)field_int(run, "approved_run", 0));
	else if (field_given(run, "approval_state"))
		buf_addf(out, "%s (%s: %s)", status, field_text(run, "approval_state"),
		         field_text_or(run, "approval", ""));
	else if (run_was_called_off(run))
		buf_addf(out, "%s (%s, never started)", status, reason);
	else if (field_bool(run, "may_be_running") && has_reason)
		buf_addf(out, "%s (%s, may be running)", status, reason);
	else if (field_bool(run, "may_be_running"))
		buf_addf(out, "%s (may be running)", status);
	else if (has_reason)
		buf_addf(out, "%s (%s)", status, reason);
	else if (field_given(run, "signal"))
		buf_addf(out, "%s (signal %s)", status, field_text_or(run, "signal", ""));
	else if (field_int(run, "exit_code", 0))
		buf_addf(out, "%s (exit %lld)", status, (long long)field_int(run, "exit_code", 0));
	else
		buf_adds(out, is_previewed(run) ? "previewed" : status);
	if (field_bool(run, "guarded"))
		buf_adds(out, ", guarded");
	return state_tone(field_given(run, "approved_run") ? "approved" : status);
}

/* A read, a put or a list exits with a code of ours, which stands for the reason. */
static bool has_own_exit_code(const json_t *run)
{
	bool is_transfer = field_is(run, "kind", "read") || field_is(run, "kind", "put") ||
	                   field_is(run, "kind", "list");

	return is_transfer && field_int(run, "exit_code", 0) && field_given(run, "reason");
}

enum tone format_brief_outcome(struct buf *out, const json_t *run, const char *key UNUSED)
{
	long long exit_code = field_int(run, "exit_code", 0);

	if (field_is(run, "reason", "needs_approval")) {
		buf_adds(out, "held");
		return TONE_WARNING;
	}
	if (field_given(run, "approval_state"))
		return format_state(out, run, "approval_state");
	if (run_was_called_off(run)) {
		buf_adds(out, "never started");
		return TONE_WARNING;
	}
	if (field_is(run, "reason", "cancelled"))
		return format_state(out, run, "reason");
	if (is_previewed(run)) {
		buf_adds(out, "previewed");
		return TONE_PLAIN;
	}
	if (has_own_exit_code(run)) {
		format_value(out, run, "reason");
		return TONE_BAD;
	}

	enum tone tone = format_state(out, run, "status");

	if (field_is(run, "status", "failed") && exit_code)
		buf_addf(out, " %lld", exit_code);
	return tone;
}

enum tone format_listed_outcome(struct buf *out, const json_t *run, const char *key)
{
	if (!field_bool(run, "may_be_running"))
		return format_brief_outcome(out, run, key);
	buf_adds(out, "may be running");
	return TONE_BAD;
}

enum tone format_explanation(struct buf *out, const json_t *run, const char *key UNUSED)
{
	if (field_given(run, "message"))
		return format_value(out, run, "message");
	if (field_given(run, "signal"))
		buf_addf(out, "The command was ended by signal %s.",
		         field_text_or(run, "signal", ""));
	return TONE_PLAIN;
}

static enum tone format_nonzero(struct buf *out, const json_t *run, const char *key)
{
	return field_int(run, key, 0) ? format_value(out, run, key) : TONE_PLAIN;
}

enum tone format_stop(struct buf *out, const json_t *run, const char *key)
{
	const json_t *stopped = json_object_get(run, key);
	int action =
		text_index(field_text(stopped, "action"), effect_action_names, EFFECT_ACTION_COUNT);

	if (action < 0)
		return TONE_PLAIN;

	char *sentence =
		effect_sentence((enum effect_action)action, field_text_or(stopped, "target", ""));

	buf_adds(out, sentence);
	free(sentence);
	return TONE_WARNING;
}

const struct field run_fields[] = {
	{"Run", .key = "id"},
	{"Status", .format = format_outcome},
	{"Message", .key = "message"},
	{"Progress", .key = "rollout", .format = format_rollout},
	{"May be running", .key = "may_be_running", .format = format_if_true},
	{"VM", .key = "vm"},
	{"Directory", .key = "cwd"},
	{"Ticket", .key = "ticket"},
	{"Address", .key = "account", .format = format_address},
	{"Host key", .key = "fingerprint"},
	{"User", .key = "user", .format = format_person},
	{"Trigger", .key = "trigger"},
	{"Chat", .key = "chat"},
	{"Justification", .key = "justification"},
	{"Kind", .key = "kind"},
	{"Verdict", .key = "verdict", .format = format_state},
	{"Because", .key = "why"},
	{"Guarded", .key = "guarded", .format = format_if_true},
	{"Follow", .key = "follow", .format = format_if_true},
	{"Stopped", .key = "stopped", .format = format_stop},
	{"Fleet", .key = "fleet"},
	{"Carried", .key = "tunnel", .format = format_traffic},
	{"Approval", .key = "approval"},
	{"Credential", .key = "credential"},
	{"Approved by", .key = "approved_by"},
	{"Repeat", .key = "repeat", .format = format_if_true},
	{"Runbook", .key = "runbook"},
	{"Break-glass", .key = "break_glass", .format = format_if_true},
	{"Input bytes", .key = "input_bytes", .format = format_nonzero},
	{"Input SHA-256", .key = "input_sha256"},
	{"Output SHA-256", .key = "stdout_sha256"},
	{"Secrets masked", .key = "masked", .format = format_nonzero},
	{"Created", .key = "created_at", .format = format_time},
	{"Took", .key = "duration_ms", .format = format_duration},
	{"Time limit", .key = "timeout_seconds", .format = format_seconds},
	{0},
};
