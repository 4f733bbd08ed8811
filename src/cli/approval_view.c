#include "cli/approval_view.h"

#include <stdlib.h>

#include "cli/marked.h"
#include "cli/pull_view.h"

static enum style format_progress(struct buf *out, const json_t *approval, const char *key)
{
	enum style style = format_state(out, approval, key);
	long long required = field_int(approval, "required", 1);

	if (field_bool(approval, "needs_review")) {
		buf_adds(out, ", needs review");
		return STYLE_BAD;
	}
	if (field_is(approval, key, "pending") && required > 1)
		buf_addf(out, ", %zu of %lld",
		         json_array_size(json_object_get(approval, "decisions")), required);
	return style;
}

const struct field approval_columns[] = {
	{"ID", .key = "id"},
	{"STATE", .key = "state", .format = format_progress},
	{"ASKED", .key = "created_at", .format = format_when, .spare = 1},
	{"BY", .key = "requested_by", .format = format_person},
	{"TARGETS", .key = "targets", .elastic = true},
	{"COMMAND", .key = "command", .elastic = true},
	{0},
};

static enum style format_justification(struct buf *out, const json_t *approval, const char *key)
{
	bool by_agent =
		field_given(approval, "trigger") && !field_is(approval, "trigger", "manual");

	/* The service itself words a workspace's request for a host. */
	if (field_given(approval, key) && by_agent && !field_is(approval, "kind", "network"))
		buf_adds(out, "(the agent's words) ");
	buf_adds(out, field_text_or(approval, key, "none given"));
	return field_given(approval, key) ? STYLE_PLAIN : STYLE_FAINT;
}

static enum style format_limits(struct buf *out, const json_t *approval, const char *key)
{
	long long parallel = field_int(approval, "parallel", 0);

	format_seconds(out, approval, key);
	if (json_array_size(json_object_get(approval, "targets")) < 2)
		return STYLE_PLAIN;
	if (parallel)
		buf_addf(out, " each, %lld at a time", parallel);
	else
		buf_adds(out, " each, all in parallel");
	buf_adds(out, field_bool(approval, "stop_on_failure") ? ", stops on the first failure"
	                                                      : ", goes on after a failure");
	return STYLE_PLAIN;
}

static enum style format_expiry(struct buf *out, const json_t *approval, const char *key)
{
	return field_is(approval, "state", "pending") ? format_time(out, approval, key)
	                                              : STYLE_PLAIN;
}

static void show_targets(enum stream stream, const json_t *approval)
{
	const json_t *target;
	size_t i;

	json_array_foreach (json_object_get(approval, "target_details"), i, target) {
		struct buf line = {0};

		buf_addf(&line, "%s (", field_text_or(target, "name", ""));
		format_address(&line, target, "account");
		if (field_given(target, "via"))
			buf_addf(&line, " via %s", field_text_or(target, "via", ""));
		buf_addf(&line, ") %s", field_text_or(target, "fingerprint", ""));
		view_detail(stream, i ? "" : "Targets", STYLE_PLAIN, line.data);
		buf_free(&line);
	}
}

static void show_decisions(enum stream stream, const json_t *approval)
{
	const json_t *decision;
	size_t i;

	json_array_foreach (json_object_get(approval, "decisions"), i, decision) {
		struct buf line = {0};

		buf_addf(&line, "%s: %s at ", field_text_or(decision, "user", ""),
		         field_text_or(decision, "decision", ""));
		format_time(&line, decision, "time");
		if (field_given(decision, "note"))
			buf_addf(&line, ": %s", field_text_or(decision, "note", ""));
		view_detail(stream, i ? "" : "Decisions", STYLE_PLAIN, line.data);
		buf_free(&line);
	}
}

static void show_text(enum stream stream, const char *title, const struct buf *text,
                      const json_t *marks)
{
	print(stream, STYLE_PLAIN, "\n");
	print(stream, STYLE_BOLD, "%s", title);
	print(stream, STYLE_FAINT, " (%zu byte%s)\n", text->len, plural((int64_t)text->len));

	size_t hidden = marked_print(stream, text, marks);

	if (hidden)
		print(stream, STYLE_WARNING,
		      "  Contains %zu hidden character%s, shown with a \\.\n", hidden,
		      plural((int64_t)hidden));
}

static void show_content(enum stream stream, const json_t *approval)
{
	static const struct field judgement[] = {
		{"Verdict", .key = "verdict", .format = format_state},
		{"Held because", .key = "why"},
		{0},
	};
	struct buf input = {0}, command = {0};
	const json_t *marks = NULL;
	long long input_bytes = field_int(approval, "input_bytes", 0);

	if (field_bytes(approval, "input", &input) && input.len)
		show_text(stream, "Input", &input, NULL);
	else if (input_bytes > 0)
		print(stream, STYLE_PLAIN, "\nWith %lld bytes of input.\n", input_bytes);
	if (field_bytes(approval, "exact_command", &command))
		marks = json_object_get(approval, "marks");
	else
		field_bytes(approval, "command", &command);
	show_text(stream, "Command", &command, marks);
	print(stream, STYLE_PLAIN, "\n");
	view_details(stream, judgement, approval);

	char *words = marked_words(&command, marks);

	if (*words)
		view_detail(stream, "Marked words", STYLE_PLAIN, words);
	free(words);
	buf_free(&input);
	buf_free(&command);
}

void approval_view(enum stream stream, const json_t *approval)
{
	static const struct field fields[] = {
		{"Request", .key = "id"},
		{"State", .key = "state", .format = format_progress},
		{"Message", .key = "message"},
		{"Break-glass", .key = "break_glass", .format = format_if_true},
		{"Requested by", .key = "requested_by", .format = format_person},
		{"Chat", .key = "chat"},
		{"Justification", .key = "justification", .format = format_justification},
		{"Asked", .key = "created_at", .format = format_time},
		{"Expires", .key = "expires_at", .format = format_expiry},
		{"Time limit", .key = "timeout_seconds", .format = format_limits},
		{"Runs", .key = "runs"},
		{0},
	};

	view_details(stream, fields, approval);
	show_decisions(stream, approval);
	if (field_given(approval, "pull_request")) {
		proposal_view(stream, json_object_get(approval, "pull_request"));
		return;
	}
	show_targets(stream, approval);
	show_content(stream, approval);
}
