#include "client/present/approval.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/present/comment.h"
#include "client/present/file.h"
#include "client/present/format.h"
#include "client/present/preview.h"
#include "client/present/pull.h"
#include "client/present/rollout.h"
#include "client/present/script.h"
#include "client/present/standing.h"
#include "protocol/directory.h"

enum {
	MOST_WORDS_LISTED = 12,
	LONGEST_WORD_LISTED = 40,
};

bool approval_is_for_pull(const json_t *approval)
{
	return field_is(approval, "kind", "pull_request");
}

bool approval_is_for_host(const json_t *approval)
{
	return field_is(approval, "kind", "network");
}

enum tone format_approval_state(struct buf *out, const json_t *approval, const char *key)
{
	enum tone tone = format_state(out, approval, key);
	long long required = field_int(approval, "required", 1);

	if (field_bool(approval, "needs_review")) {
		buf_adds(out, ", needs review");
		return TONE_BAD;
	}
	if (field_is(approval, "standing", "active"))
		buf_adds(out, ", standing");
	if (field_is(approval, key, "pending") && required > 1)
		buf_addf(out, ", %zu of %lld",
		         json_array_size(json_object_get(approval, "decisions")), required);
	return tone;
}

static enum tone format_break_glass(struct buf *out, const json_t *approval, const char *key)
{
	if (field_bool(approval, key))
		buf_addf(out, "yes (ran without approval, %s)",
		         field_bool(approval, "needs_review") ? "needs review" : "reviewed");
	return TONE_BAD;
}

/* The service itself words a workspace's request for a host. */
static enum tone format_cause(struct buf *out, const json_t *approval, const char *key)
{
	return approval_is_for_host(approval) ? format_value(out, approval, key) : TONE_PLAIN;
}

static enum tone format_justification(struct buf *out, const json_t *approval, const char *key)
{
	bool by_agent =
		field_given(approval, "trigger") && !field_is(approval, "trigger", "manual");

	if (approval_is_for_host(approval))
		return TONE_PLAIN;
	if (!field_given(approval, key)) {
		buf_adds(out, "none given");
		return TONE_FAINT;
	}
	if (by_agent)
		buf_adds(out, "(the agent's words) ");
	format_value(out, approval, key);
	return by_agent ? TONE_AGENT : TONE_PERSON;
}

static enum tone format_limits(struct buf *out, const json_t *approval, const char *key)
{
	long long parallel = field_int(approval, "parallel", 0);

	if (approval_is_for_host(approval))
		return TONE_PLAIN;
	format_seconds(out, approval, key);
	if (json_array_size(json_object_get(approval, "targets")) < 2)
		return TONE_PLAIN;
	if (parallel)
		buf_addf(out, " each, %lld at a time", parallel);
	else
		buf_adds(out, " each, all in parallel");
	buf_adds(out, field_bool(approval, "stop_on_failure") ? ", stops on the first failure"
	                                                      : ", goes on after a failure");
	return TONE_PLAIN;
}

/* Only a waiting request, shown to its requester or an approver, tells what a shell may do. */
static enum tone format_opens(struct buf *out, const json_t *approval, const char *key)
{
	if (field_is(approval, key, "forward"))
		buf_adds(out, "a tunnel");
	if (!field_is(approval, key, "shell"))
		return TONE_WARNING;
	if (!field_given(approval, "guarded"))
		buf_adds(out, "a shell");
	else if (field_bool(approval, "guarded"))
		buf_adds(out, "a read-only shell, without sudo");
	else
		buf_addf(out, "a shell that can write, %s sudo",
		         field_bool(approval, "allow_sudo") ? "with" : "without");
	return TONE_WARNING;
}

static enum tone format_warning(struct buf *out, const json_t *approval, const char *key)
{
	format_value(out, approval, key);
	return TONE_BAD;
}

static enum tone format_rolling(struct buf *out, const json_t *approval, const char *key)
{
	bool has_check = field_given(approval, "check_command");

	if (!has_check && !field_int(approval, key, 0))
		return TONE_PLAIN;
	format_sentence(out, "batches of {parallel}, each followed by ", approval);
	if (field_int(approval, key, 0)) {
		buf_adds(out, "a pause of ");
		format_seconds(out, approval, key);
		buf_adds(out, has_check ? " and " : "");
	}
	buf_adds(out, has_check ? "the check" : "");
	return TONE_PLAIN;
}

static enum tone format_expiry(struct buf *out, const json_t *approval, const char *key)
{
	if (!field_is(approval, "state", "pending"))
		return TONE_PLAIN;
	return format_deadline(out, approval, key);
}

static enum tone format_unstarted(struct buf *out, const json_t *approval, const char *key)
{
	size_t count = json_array_size(json_object_get(approval, key));

	if (count && field_is(approval, "state", "approved") && !field_given(approval, "standing"))
		buf_addf(out, "on %zu of %zu VMs", count,
		         json_array_size(json_object_get(approval, "targets")));
	return TONE_WARNING;
}

/* A pending request shows the scripts themselves. */
static enum tone format_script_record(struct buf *out, const json_t *approval, const char *key)
{
	if (field_bool(approval, key) && !field_is(approval, "state", "pending"))
		format_sentence(out,
		                "their paths and SHA-256 are in `sandboxvm runs list --kind script "
		                "--search {id}`",
		                approval);
	return TONE_PLAIN;
}

static enum tone format_target(struct buf *out, const json_t *target, const char *key UNUSED)
{
	buf_addf(out, "%s (", field_text_or(target, "name", ""));
	format_address(out, target, "account");
	if (field_given(target, "via"))
		buf_addf(out, " via %s", field_text_or(target, "via", ""));
	buf_addf(out, ") %s", field_text_or(target, "fingerprint", ""));
	return TONE_PLAIN;
}

static enum tone format_decision(struct buf *out, const json_t *decision, const char *key UNUSED)
{
	buf_addf(out, "%s: %s at ", field_text_or(decision, "user", ""),
	         field_text_or(decision, "decision", ""));
	format_time(out, decision, "time");
	if (field_given(decision, "for_seconds")) {
		buf_adds(out, ", for ");
		format_seconds(out, decision, "for_seconds");
	}
	if (field_given(decision, "note"))
		buf_addf(out, ": %s", field_text_or(decision, "note", ""));
	return TONE_PLAIN;
}

static enum tone format_marked_words(struct buf *out, const json_t *approval, const char *key)
{
	struct strlist words = {0};
	struct buf command = {0};
	const json_t *mark;
	size_t i;

	field_bytes(approval, "exact_command", &command);
	json_array_foreach (json_object_get(approval, key), i, mark) {
		size_t start = (size_t)json_integer_value(json_array_get(mark, 0));
		size_t end = (size_t)json_integer_value(json_array_get(mark, 1));

		if (words.len == MOST_WORDS_LISTED) {
			strlist_add(&words, "and more");
			break;
		}
		if (start >= end || end > command.len)
			continue;

		size_t len = utf8_prefix(command.data + start, end - start, LONGEST_WORD_LISTED);
		char *word = xasprintf("`%.*s%s`", (int)len, command.data + start,
		                       len < end - start ? "..." : "");

		strlist_add_once(&words, word);
		free(word);
	}
	for (i = 0; i < words.len; i++)
		buf_addf(out, "%s%s", i ? ", " : "", words.items[i]);
	strlist_free(&words);
	buf_free(&command);
	return TONE_PLAIN;
}

static void present_targets(const json_t *approval, struct sheet *sheet)
{
	const json_t *details = json_object_get(approval, "target_details");
	size_t count = json_array_size(details);

	if (count > 1) {
		char *names = format_text(format_value, approval, "targets");

		sheet_addf(sheet, "Runs on", TONE_WARNING, "%zu VMs: %s", count, names);
		free(names);
	}
	sheet_add_list(sheet, "Targets", details, format_target);
}

/* The meaning of the command, and of any path, depends on it. */
static void present_directory(const json_t *approval, struct sheet *sheet)
{
	struct buf directory = {0};

	directory_describe(&directory, approval);
	if (directory.len)
		sheet_addf(sheet, "Directory", TONE_WARNING, "%s", directory.data);
	buf_free(&directory);
}

/* A diff means little until one knows its file. */
static void present_write(const json_t *approval, struct sheet *sheet)
{
	sheet_addf(sheet, "Write", TONE_WARNING, "%s", field_text_or(approval, "command", ""));
	present_directory(approval, sheet);
}

static void present_check(const json_t *approval, struct sheet *sheet)
{
	const char *key = field_given(approval, "exact_check") ? "exact_check" : "check_command";
	struct exact_text check;

	if (!field_given(approval, key))
		return;
	exact_text_read(&check, approval, key, NULL);
	sheet->file(sheet, "Check, which runs on each VM after the command", &check, NULL);
	exact_text_free(&check);
}

static void present_command(const json_t *approval, struct sheet *sheet, bool with_directory)
{
	struct exact_command exact = {.is_question = approval_is_for_host(approval)};
	int64_t input_bytes = field_int(approval, "input_bytes", 0);

	if (field_given(approval, "exact_command"))
		exact_text_read(&exact.command, approval, "exact_command",
		                json_object_get(approval, "marks"));
	else
		exact_text_read(&exact.command, approval, "command", NULL);
	exact_text_read(&exact.input, approval, "input", NULL);
	/* The rest of the file would only push its diff off the screen. */
	if (field_bool(approval, "diff_is_whole") && !exact.input.warning)
		buf_free(&exact.input.bytes);
	else if (!exact.input.bytes.len && input_bytes > 0)
		exact.input_note = xasprintf("With %lld byte%s of input.", (long long)input_bytes,
		                             plural(input_bytes));
	if (with_directory)
		present_directory(approval, sheet);
	sheet->command(sheet, &exact);
	exact_text_free(&exact.command);
	exact_text_free(&exact.input);
	free(exact.input_note);
}

static const struct field request_fields[] = {
	{"Request", .key = "id"},
	{"State", .key = "state", .format = format_approval_state},
	{"Opens", .key = "kind", .format = format_opens},
	{"Message", .key = "message"},
	{"Progress", .key = "rollout", .format = format_rollout},
	{"Stands", .key = "standing", .format = format_standing},
	{"Break-glass", .key = "break_glass", .format = format_break_glass},
	{"Never started", .key = "retry_targets", .format = format_unstarted},
	{"Requested by", .key = "requested_by", .format = format_person},
	{"Chat", .key = "chat"},
	{"Ticket", .key = "ticket"},
	{"Cause", .key = "justification", .format = format_cause},
	{"Justification", .key = "justification", .format = format_justification},
	{"Asked", .key = "created_at", .format = format_time},
	{"Expires", .key = "expires_at", .format = format_expiry},
	{"Destination", .key = "destination"},
	{"Time limit", .key = "timeout_seconds", .format = format_limits},
	{"Input SHA-256", .key = "input_sha256"},
	{"Rolling", .key = "pause_seconds", .format = format_rolling},
	{"Runs", .key = "runs"},
	{"Scripts", .key = "scripts_recorded", .format = format_script_record},
	{0},
};

static const struct field judgement_fields[] = {
	{"WARNING", .key = "destination_warning", .format = format_warning},
	{"Verdict", .key = "verdict", .format = format_state},
	{"Held because", .key = "why"},
	{"Marked words", .key = "marks", .format = format_marked_words},
	{"Last preview", .key = "preview", .format = format_latest_preview},
	{0},
};

static void present_files(const json_t *approval, struct sheet *sheet)
{
	scripts_present(approval, sheet);
	diff_present(approval, sheet);
}

void approval_present(const json_t *approval, struct sheet *about, struct sheet *content)
{
	const json_t *proposal = json_object_get(approval, "pull_request");
	bool diff_leads = content && content == about && field_given(approval, "diff");

	if (about) {
		sheet_add_fields(about, request_fields, approval);
		sheet_add_list(about, "Decisions", json_object_get(approval, "decisions"),
		               format_decision);
		comments_present(approval, about);
	}
	if (proposal) {
		if (content)
			proposal_present(proposal, content);
		return;
	}
	if (about)
		present_targets(approval, about);
	/* Its patterns are as much what is approved as its command. */
	if (content && approval_is_for_runbook(approval))
		runbook_request_present(approval, content);
	if (diff_leads)
		present_write(approval, content);
	/* On a sheet that scrolls away, the command must come last. */
	if (content && content == about)
		present_files(approval, content);
	if (content && content == about)
		present_check(approval, content);
	if (content)
		present_command(approval, content, !diff_leads);
	if (content && content != about)
		present_check(approval, content);
	if (content && content != about)
		present_files(approval, content);
	if (about)
		sheet_add_fields(about, judgement_fields, approval);
}
