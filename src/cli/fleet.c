#include "cli/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/outcome.h"
#include "client/ending.h"

enum {
	NAMES_IN_A_PREFIX = 3,
};

static void count(struct fleet *fleet, json_t *run)
{
	const char *status = field_text_or(run, "status", "failed");

	if (run_is_held(run)) {
		status = "held";
		if (!fleet->held)
			fleet->held = json_object();
		if (!json_object_get(fleet->held, field_text(run, "approval")))
			json_object_set(fleet->held, field_text(run, "approval"), run);
	} else if (run_was_called_off(run)) {
		status = "never started";
	} else if (run_is_stopped_follow(run)) {
		status = "cancelled";
	} else if (text_equal(status, "timeout")) {
		status = "timed out";
	}
	if (!fleet->tally)
		fleet->tally = json_object();
	set_int(fleet->tally, status, field_int(fleet->tally, status, 0) + 1);
	fleet->finished++;
	fleet->guarded += field_bool(run, "guarded");
	fleet->stopped += field_given(run, "stopped");
}

void fleet_add(struct fleet *fleet, json_t *run)
{
	count(fleet, run);
	fold_add(&fleet->fold, run);
}

void fleet_add_ending(struct fleet *fleet, json_t *run, bool was_stopped_here)
{
	count(fleet, run);
	if (was_stopped_here && run_is_stopped_follow(run))
		return;
	if (!field_is(run, "status", "succeeded"))
		fold_add_ending(&fleet->fold, run);
}

static void print_heading(const struct fold_group *group)
{
	struct buf outcome = {0};
	enum tone tone = format_outcome(&outcome, group->run, NULL);
	char *names = strlist_join(&group->vms, ",");

	print(STREAM_OUT, TONE_STRONG, "--- %s", names);
	if (group->vms.len > 1)
		print(STREAM_OUT, TONE_STRONG, " (%zu)", group->vms.len);
	print(STREAM_OUT, TONE_PLAIN, ": ");
	print(STREAM_OUT, tone, "%s", buf_str(&outcome));
	print(STREAM_OUT, TONE_PLAIN, "\n");
	buf_free(&outcome);
	free(names);
}

/* Every line is indented or labelled, so that no VM can print another's heading. */
static void print_lines(enum stream stream, const char *prefix, const json_t *run, const char *key)
{
	struct buf text = {0}, shown = {0};

	field_bytes(run, key, &text);
	for (size_t at = 0; at < text.len;) {
		const char *line = text.data + at, *end = memchr(line, '\n', text.len - at);
		size_t len = end ? (size_t)(end - line) : text.len - at;

		at += len + 1;
		if (end && len && line[len - 1] == '\r')
			len--;
		output_escape(&shown, stream, prefix, strlen(prefix), 0);
		output_escape(&shown, stream, line, len, ESCAPE_KEEP_LINES);
		buf_addc(&shown, '\n');
	}
	output_write(stream, shown.data, shown.len);
	buf_free(&text);
	buf_free(&shown);
}

static void print_group(const struct fold *fold, size_t index)
{
	const struct fold_group *group = &fold->groups[index];
	char *difference = fold_explain(fold, index);
	char *label =
		group->vms.len <= NAMES_IN_A_PREFIX
			? strlist_join(&group->vms, ",")
			: xasprintf("%s and %zu more", group->vms.items[0], group->vms.len - 1);
	char *prefix = xasprintf("%s: ", label);

	print_heading(group);
	print_lines(STREAM_OUT, "  ", group->run, "stdout");
	print_lines(STREAM_ERR, prefix, group->run, "stderr");
	if (difference)
		notice("%s%s", prefix, difference);
	outcome_explain(group->run, label);
	outcome_explain_gaps(group->run, label);
	free(difference);
	free(prefix);
	free(label);
}

void fleet_print(struct fleet *fleet)
{
	fold_sort(&fleet->fold);
	for (size_t i = 0; i < fleet->fold.len; i++)
		print_group(&fleet->fold, i);
	fold_free(&fleet->fold);
}

void fleet_print_check(const json_t *run)
{
	char *label = xasprintf("check on %s", field_text_or(run, "vm", ""));
	char *prefix = xasprintf("%s: ", label);
	char *outcome = format_text(format_outcome, run, NULL);

	print(STREAM_OUT, TONE_STRONG, "--- %s", prefix);
	print(STREAM_OUT, TONE_BAD, "%s", outcome);
	print(STREAM_OUT, TONE_PLAIN, "\n");
	print_lines(STREAM_OUT, "  ", run, "stdout");
	print_lines(STREAM_ERR, prefix, run, "stderr");
	outcome_explain(run, label);
	free(outcome);
	free(prefix);
	free(label);
}

static void print_summary(const struct fleet *fleet, size_t targets, int64_t elapsed_ms)
{
	static const char *const order[] = {"succeeded", "cancelled",     "failed", "timed out",
	                                    "blocked",   "never started", "held"};
	struct time_text elapsed = duration_format(elapsed_ms);
	struct buf counts = {0};

	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		if (field_given(fleet->tally, order[i]))
			buf_addf(&counts, "%s%lld %s", counts.len ? ", " : "",
			         (long long)field_int(fleet->tally, order[i], 0), order[i]);
	if (targets > fleet->finished)
		buf_addf(&counts, "%s%zu without a result", counts.len ? ", " : "",
		         targets - fleet->finished);
	if (fleet->guarded)
		buf_addf(&counts, ". %zu ran under the guard", fleet->guarded);
	if (fleet->stopped)
		buf_addf(&counts, ", which stopped %zu", fleet->stopped);
	notice("%zu VM%s in %s: %s.", targets, plural((int64_t)targets), elapsed.text,
	       buf_str(&counts));
	buf_free(&counts);
}

void fleet_finish(struct fleet *fleet, size_t targets, int64_t elapsed_ms)
{
	const char *request;
	json_t *held;

	fleet_print(fleet);
	if (fleet->finished)
		print_summary(fleet, targets, elapsed_ms);
	json_object_foreach (fleet->held, request, held)
		outcome_remark(held, TOPIC_NEXT);
	json_decref(fleet->held);
	json_decref(fleet->tally);
	*fleet = (struct fleet){0};
}
