#include "protocol/judge_messages.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "protocol/marker.h"

#define VERDICT "verdict"
#define WHY "why"
#define MASKED_WHY "masked_why"
#define MARKS "marks"
#define ESCALATES "escalates"
#define GOES_ON "goes_on"
#define SITE "site"
#define SITE_WHY "site_why"
#define SITE_LIMITS_READS "site_limits_reads"
#define GUARDED "guarded"
#define BEYOND_GUARD "beyond_guard"
#define PLAN "plan"
#define SCRIPTS "scripts"
#define PLACE "place"
#define PATH "path"
#define EXECUTED "executed"
#define CLI "cli"
#define ARGV "argv"
#define URL "url"
#define HINT "hint"

void summary_clear(struct summary *summary)
{
	free(summary->command);
	free(summary->justification);
	free(summary->why);
	*summary = (struct summary){0};
}

void set_exact(json_t *object, const char *key, const char *text)
{
	if (text)
		set_bytes(object, key, text, strlen(text));
}

char *field_exact(const json_t *object, const char *key)
{
	struct buf text = SECRET_BUF;

	if (field_bytes(object, key, &text) && strlen(buf_str(&text)) == text.len)
		return buf_take(&text);
	buf_free(&text);
	return NULL;
}

size_t most_masked_bytes(size_t len)
{
	return len * strlen(MASK_MARKER);
}

/* -1 unless it is a number from 0 to most. */
static int64_t bounded(const json_t *value, int64_t most)
{
	int64_t number = json_is_integer(value) ? json_integer_value(value) : -1;

	return number >= 0 && number <= most ? number : -1;
}

static int64_t field_bounded(const json_t *object, const char *key, int64_t most)
{
	return bounded(json_object_get(object, key), most);
}

static json_t *write_scripts(const struct judgement *judgement)
{
	json_t *scripts = json_array();

	for (size_t i = 0; i < judgement->script_count; i++) {
		json_t *script = json_object();

		set_int(script, PLACE, judgement->scripts[i].place);
		set_exact(script, PATH, judgement->scripts[i].path);
		set_bool(script, EXECUTED, judgement->scripts[i].executed);
		json_array_append_new(scripts, script);
	}
	return scripts;
}

json_t *judge_write_judgement(const struct judgement *judgement, const struct summary *summary)
{
	json_t *reply = json_object(), *marks = json_array();

	for (size_t i = 0; i < judgement->mark_count; i++) {
		json_array_append_new(marks, json_integer((json_int_t)judgement->marks[i].start));
		json_array_append_new(marks, json_integer((json_int_t)judgement->marks[i].end));
	}
	json_object_set_new(reply, MARKS, marks);
	set_int(reply, VERDICT, judgement->verdict);
	set_exact(reply, WHY, judgement->why);
	set_bool(reply, ESCALATES, judgement->escalates);
	set_bool(reply, GOES_ON, judgement->goes_on);
	set_int(reply, SITE, judgement->site);
	set_exact(reply, SITE_WHY, judgement->site_why);
	set_bool(reply, SITE_LIMITS_READS, judgement->site_limits_reads);
	set_list(reply, JUDGE_PROGRAMS, &judgement->programs);
	set_bool(reply, GUARDED, judgement->guarded);
	set_bool(reply, BEYOND_GUARD, judgement->beyond_guard);
	if (judgement->guarded)
		json_object_set_new(reply, PLAN, guard_plan_write(&judgement->plan));
	json_object_set_new(reply, SCRIPTS, write_scripts(judgement));
	if (summary) {
		set_exact(reply, JUDGE_COMMAND, summary->command);
		set_exact(reply, JUDGE_JUSTIFICATION, summary->justification);
		set_exact(reply, MASKED_WHY, summary->why);
		set_int(reply, JUDGE_COUNT, summary->masked);
	}
	return reply;
}

static bool read_marks(const json_t *marks, size_t line_len, struct judgement *judgement)
{
	int64_t last = 0;

	if (!json_is_array(marks) || json_array_size(marks) % 2)
		return false;
	judgement->mark_count = json_array_size(marks) / 2;
	if (judgement->mark_count > line_len + 1)
		return false;
	judgement->marks = xcalloc(judgement->mark_count, sizeof(*judgement->marks));
	for (size_t i = 0; i < judgement->mark_count; i++) {
		int64_t start = bounded(json_array_get(marks, 2 * i), (int64_t)line_len);
		int64_t end = bounded(json_array_get(marks, 2 * i + 1), (int64_t)line_len);

		if (start < last || end < start)
			return false;
		judgement->marks[i] = (struct span){(size_t)start, (size_t)end};
		last = end;
	}
	return true;
}

static bool read_verdict(const json_t *reply, size_t line_len, struct judgement *judgement)
{
	int64_t verdict = field_bounded(reply, VERDICT, VERDICT_DESTRUCTIVE);
	int64_t site = field_bounded(reply, SITE, SITE_FORBID);

	if (verdict < 0 || site < 0 || !json_is_boolean(json_object_get(reply, ESCALATES)))
		return false;
	judgement->verdict = (enum verdict)verdict;
	judgement->site = (enum site_action)site;
	judgement->escalates = field_bool(reply, ESCALATES);
	judgement->goes_on = field_bool(reply, GOES_ON);
	judgement->site_limits_reads = field_bool(reply, SITE_LIMITS_READS);
	judgement->why = field_exact(reply, WHY);
	judgement->site_why = field_exact(reply, SITE_WHY);
	if (!judgement->why || (site >= SITE_HOLD && !judgement->site_why))
		return false;
	field_list(reply, JUDGE_PROGRAMS, &judgement->programs);
	return read_marks(json_object_get(reply, MARKS), line_len, judgement);
}

static bool read_scripts(const json_t *scripts, struct judgement *judgement)
{
	size_t count = json_array_size(scripts);

	if (count > MAX_SCRIPTS)
		return false;
	judgement->scripts = xcalloc(count, sizeof(*judgement->scripts));
	judgement->script_count = count;
	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_array_get(scripts, i);
		struct script_file *script = &judgement->scripts[i];
		int64_t place = field_bounded(item, PLACE, SCRIPT_UNKNOWN);

		script->path = field_exact(item, PATH);
		if (place < 0 || !script->path || strlen(script->path) >= PATH_MAX)
			return false;
		script->place = (enum script_place)place;
		script->executed = field_bool(item, EXECUTED);
	}
	return true;
}

static bool read_plan(const json_t *reply, size_t line_len, struct judgement *judgement)
{
	judgement->guarded = field_bool(reply, GUARDED);
	judgement->beyond_guard = field_bool(reply, BEYOND_GUARD);
	if (!judgement->guarded)
		return true;
	if (!guard_plan_read(json_object_get(reply, PLAN), line_len, &judgement->plan))
		return false;
	return judgement->verdict != VERDICT_READ_ONLY && !judgement->beyond_guard &&
	       !judgement->escalates && judgement->site < SITE_HOLD;
}

static bool read_summary(const json_t *reply, struct summary *summary)
{
	summary->command = field_exact(reply, JUDGE_COMMAND);
	summary->justification = field_exact(reply, JUDGE_JUSTIFICATION);
	summary->why = field_exact(reply, MASKED_WHY);
	summary->masked = field_bounded(reply, JUDGE_COUNT, INT32_MAX);
	return summary->command && summary->why && summary->masked >= 0;
}

bool judge_read_judgement(const json_t *reply, size_t line_len, struct judgement *judgement,
                          struct summary *summary)
{
	*judgement = (struct judgement){0};
	if (!read_verdict(reply, line_len, judgement))
		goto invalid;
	if (!read_plan(reply, line_len, judgement))
		goto invalid;
	if (!read_scripts(json_object_get(reply, SCRIPTS), judgement))
		goto invalid;
	if (summary && !read_summary(reply, summary))
		goto invalid;
	return true;
invalid:
	judgement_free(judgement);
	if (summary)
		summary_clear(summary);
	return false;
}

json_t *judge_write_workspace_line(const struct workspace_line *line)
{
	json_t *reply = json_object(), *argv = json_array();

	for (size_t i = 0; i < line->argv.len; i++) {
		json_t *word = json_object();

		set_exact(word, JUDGE_LINE, line->argv.items[i]);
		json_array_append_new(argv, word);
	}
	json_object_set_new(reply, ARGV, argv);
	set_int(reply, VERDICT, line->verdict);
	set_int(reply, CLI, line->cli);
	set_exact(reply, URL, line->url);
	set_exact(reply, HINT, line->hint);
	if (line->verdict == CLI_REFUSED)
		json_object_set_new(reply, JUDGE_REFUSAL, error_to_json(&line->refusal));
	return reply;
}

static bool read_argv(const json_t *argv, struct workspace_line *line)
{
	for (size_t i = 0; i < json_array_size(argv); i++) {
		char *word = field_exact(json_array_get(argv, i), JUDGE_LINE);

		if (!word)
			return false;
		strlist_add(&line->argv, word);
		free_wiped(word);
	}
	return line->argv.len && text_equal(line->argv.items[0], cli_name(line->cli));
}

bool judge_read_workspace_line(const json_t *reply, struct workspace_line *line)
{
	int64_t verdict = field_bounded(reply, VERDICT, CLI_REFUSED);
	int64_t cli = field_bounded(reply, CLI, CLI_COUNT - 1);

	if (verdict < 0 || cli < 0)
		return false;
	*line = (struct workspace_line){.verdict = (enum cli_verdict)verdict, .cli = (enum cli)cli};
	if (verdict == CLI_ORDINARY) {
		line->hint = field_exact(reply, HINT);
		return true;
	}
	if (verdict == CLI_REFUSED) {
		error_from_json(&line->refusal, json_object_get(reply, JUDGE_REFUSAL));
		return line->refusal.reason == REASON_FORBIDDEN ||
		       line->refusal.reason == REASON_INVALID;
	}
	line->url = field_exact(reply, URL);
	if (read_argv(json_object_get(reply, ARGV), line))
		return true;
	workspace_line_free(line);
	return false;
}

bool judge_read_masked(const struct message *reply, size_t len, struct buf *out, int64_t *count)
{
	int64_t found = field_bounded(reply->fields, JUDGE_COUNT, (int64_t)len);

	if (found < 0 || reply->len > most_masked_bytes(len))
		return false;
	buf_add(out, reply->data, reply->len);
	*count += found;
	return true;
}

bool judge_read_report(const struct message *reply, struct buf *out, int64_t *count,
                       struct error *failed)
{
	const json_t *error = json_object_get(reply->fields, JUDGE_ERROR);
	int64_t found = field_bounded(reply->fields, JUDGE_COUNT, INT32_MAX);

	if (found < 0 || !reply->len || reply->len >= MAX_STORED_STDOUT)
		return false;
	if (memchr(reply->data, '\n', reply->len) || !utf8_valid(reply->data, reply->len))
		return false;
	*failed = (struct error){0};
	if (error)
		error_from_json(failed, error);
	if (error && failed->reason != REASON_FAILED && failed->reason != REASON_TOOL_MISSING)
		return false;
	buf_add(out, reply->data, reply->len);
	buf_addc(out, '\n');
	*count += found;
	return true;
}

static bool is_preview(const json_t *report)
{
	const json_t *gaps = json_object_get(report, "gaps");

	if (!json_is_array(json_object_get(report, "effects")) || !json_is_array(gaps))
		return false;
	if (!json_is_array(json_object_get(report, "unlisted")))
		return false;
	if (!json_is_object(json_object_get(report, "totals")))
		return false;
	return field_bool(report, "complete") == !json_array_size(gaps);
}

json_t *judge_read_preview(const json_t *reply, int64_t *count)
{
	static const char *const keys[] = {
		"complete",          "gaps",   "totals",          "effects", "unlisted",
		"command_exit_code", "output", "output_truncated"};
	int64_t found = field_bounded(reply, JUDGE_COUNT, INT32_MAX);
	json_t *report = json_object_get(reply, JUDGE_PREVIEW_REPORT);

	if (found < 0 || !is_preview(report) || json_object_size(report) != ARRAY_LEN(keys))
		return NULL;
	/* Any other could pass for a field of the run. */
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (!json_object_get(report, keys[i]))
			return NULL;
	if (json_dumpb(report, NULL, 0, 0) >= MAX_PREVIEW_BYTES)
		return NULL;
	*count += found;
	return json_deep_copy(report);
}
