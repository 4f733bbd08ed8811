#include "catalog/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "catalog/readers.h"

enum {
	MAX_GAPS = 5,
	MAX_SENTENCE_BYTES = 400,
	MAX_LIST_ITEMS = 100,
	DAY_MS = 24 * 60 * 60 * 1000,
};

const char *const cap_names[CAP_COUNT] = {"rows", "pages", "bytes", "seconds"};

struct report report_new(const struct plan *plan, struct mask_rules *masks, int64_t observed_at,
                         int seconds)
{
	return (struct report){.plan = plan,
	                       .masks = masks,
	                       .observed_at = observed_at,
	                       .seconds = seconds,
	                       .rows = json_array(),
	                       .findings = json_object()};
}

void report_free(struct report *report)
{
	json_decref(report->rows);
	json_decref(report->findings);
	strlist_free(&report->gaps);
	free(report->summary);
}

json_t *cell_text(const char *text)
{
	return text && *text ? json_text(text) : NULL;
}

json_t *cell_integer(double number)
{
	return number >= 0 && number < 9e18 ? json_integer((json_int_t)number) : NULL;
}

json_t *cell_number(double number)
{
	if (!(number >= 0 && number < 1e13))
		return cell_integer(number);

	int64_t hundredths = (int64_t)(number * 100 + 0.5);

	return hundredths % 100 ? json_real((double)hundredths / 100)
	                        : json_integer(hundredths / 100);
}

json_t *cell_time(int64_t wall_ms)
{
	return wall_ms ? json_string(time_format(wall_ms).text) : NULL;
}

json_t *cell_days_left(const struct report *report, int64_t wall_ms)
{
	int64_t left = wall_ms - report->observed_at;

	return wall_ms ? json_integer(left / DAY_MS - (left % DAY_MS < 0)) : NULL;
}

int64_t moment_of(const char *text)
{
	struct error unreadable;
	int64_t moment;

	return text && strchr(text, 'T') && time_parse(text, 0, &moment, &unreadable) && moment > 0
	               ? moment
	               : 0;
}

/* Masks before it cuts, since half a secret may not look like one. */
static char *made_safe(struct report *report, const char *text, bool is_command, size_t most)
{
	struct buf masked = {0}, valid = {0};

	if (!report->masks)
		return xstrdup(text);
	report->masked +=
		(is_command ? mask_command : mask_text)(report->masks, text, strlen(text), &masked);
	utf8_repair(&valid, buf_str(&masked), masked.len);
	if (valid.len > most) {
		buf_truncate(&valid, utf8_prefix(valid.data, valid.len, most));
		buf_adds(&valid, "[cut]");
	}
	buf_free(&masked);
	return buf_take(&valid);
}

static json_t *safe_text(struct report *report, const json_t *value, bool is_command)
{
	if (!json_is_string(value))
		return json_null();

	char *text = made_safe(report, json_string_value(value), is_command, MAX_CELL_BYTES);
	json_t *safe = json_text(text);

	free(text);
	return safe;
}

static json_t *safe_list(struct report *report, const json_t *value)
{
	json_t *list = json_array();

	for (size_t i = 0; i < json_array_size(value) && i < MAX_LIST_ITEMS; i++)
		if (json_is_string(json_array_get(value, i)))
			json_array_append_new(list,
			                      safe_text(report, json_array_get(value, i), false));
	if (json_array_size(value) > MAX_LIST_ITEMS) {
		json_array_append_new(list, json_string("[cut]"));
		report_gap(report, "A list was cut after %d items.", MAX_LIST_ITEMS);
	}
	return list;
}

static json_t *typed(struct report *report, enum column_type type, json_t *value)
{
	switch (type) {
	case COLUMN_TEXT:
	case COLUMN_COMMAND:
		return safe_text(report, value, type == COLUMN_COMMAND);
	case COLUMN_LIST:
		return safe_list(report, value);
	case COLUMN_TIME:
		return cell_time(moment_of(json_string_value(value)));
	case COLUMN_INTEGER:
		return json_is_integer(value) ? json_incref(value) : NULL;
	case COLUMN_NUMBER:
		return json_is_number(value) ? json_incref(value) : NULL;
	case COLUMN_BOOLEAN:
		return json_is_boolean(value) ? json_incref(value) : NULL;
	}
	return NULL;
}

bool report_is_full(const struct report *report)
{
	return report->applied[CAP_ROWS] || report->applied[CAP_BYTES];
}

static void add_row(struct report *report, json_t *const *values, size_t count)
{
	const struct report_column *columns = report->plan->operation->columns;
	json_t *row = json_object();

	for (size_t i = 0; columns[i].name; i++) {
		json_t *cell = typed(report, columns[i].type, i < count ? values[i] : NULL);

		json_object_set_new(row, columns[i].name, cell ? cell : json_null());
	}
	report->row_bytes += json_dumpb(row, NULL, 0, JSON_COMPACT) + 1;
	if (report->row_bytes <= MAX_ROW_BYTES)
		json_array_append(report->rows, row);
	else
		report->applied[CAP_BYTES] = true;
	json_decref(row);
}

void report_add_values(struct report *report, json_t *const *values, size_t count)
{
	if (json_array_size(report->rows) >= (size_t)report->plan->limit)
		report->applied[CAP_ROWS] = true;
	else if (report->row_bytes <= MAX_ROW_BYTES)
		add_row(report, values, count);
	for (size_t i = 0; i < count; i++)
		json_decref(values[i]);
}

PRINTF_LIKE(2, 0)
static char *sentence(struct report *report, const char *format, va_list args)
{
	char *text = xvasprintf(format, args);
	char *safe = made_safe(report, text, false, MAX_SENTENCE_BYTES);

	free_wiped(text);
	return safe;
}

void report_gap(struct report *report, const char *format, ...)
{
	va_list args;

	if (report->gaps.len == MAX_GAPS)
		return;
	va_start(args, format);

	char *text = sentence(report, format, args);

	va_end(args);
	strlist_add_once(&report->gaps, text);
	free(text);
}

void report_summary(struct report *report, bool attention, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	free(report->summary);
	report->summary = sentence(report, format, args);
	report->attention = attention;
	va_end(args);
}

/* Any script may say what it could not do. That is a failure if it could do nothing else. */
static void read_obstacles(struct report *report, const struct transcript *transcript)
{
	EACH_LINE (line, transcript, "missing")
		report_gap(report, "A tool is missing on the VM, and was not installed: %s.",
		           line->text);
	EACH_LINE (line, transcript, "error")
		report_gap(report, "The VM said: %s", line->text);
	EACH_LINE (line, transcript, "unreadable")
		report_gap(report, "The VM's account can't read %s.", line->text);
	if (report->gaps.len && !json_array_size(report->rows) && !report->summary &&
	    !transcript_find(transcript, "observed")) {
		report_summary(report, true, "Nothing could be observed.");
		error_set(&report->error,
		          transcript_find(transcript, "missing") ? REASON_TOOL_MISSING
		                                                 : REASON_FAILED,
		          "%s", report->gaps.items[0]);
	}
}

/* sandboxvm-http wrote these lines. */
static void read_cloud(struct report *report, const struct transcript *transcript)
{
	const struct report_column *columns = report->plan->operation->columns;

	EACH_LINE (line, transcript, "row") {
		json_t *row = json_loads(line->text, 0, NULL), *values[MAX_COLUMNS_OF_REPORT];
		size_t count = 0;

		for (; columns[count].name; count++)
			values[count] = json_incref(json_object_get(row, columns[count].name));
		report_add_values(report, values, count);
		json_decref(row);
	}
	EACH_LINE (line, transcript, "gap")
		report_gap(report, "%s", line->text);
	for (size_t i = 0; i < CAP_COUNT; i++)
		EACH_LINE (line, transcript, "cap")
			report->applied[i] |= text_equal(line->text, cap_names[i]);
	report->bytes = 0;
	EACH_LINE (line, transcript, "pages")
		text_to_int(line->text, 0, INT64_MAX, &report->pages);
	EACH_LINE (line, transcript, "bytes")
		text_to_int(line->text, 0, INT64_MAX, &report->bytes);
}

void report_read(struct report *report, const char *printed, size_t len)
{
	const struct operation *operation = report->plan->operation;
	const struct reader *reader = reader_of(operation);
	struct buf masked = {0};

	report->bytes = (int64_t)len;
	if (reader->prints_prose)
		report->masked += mask_text(report->masks, printed, len, &masked);

	struct transcript transcript = reader->prints_prose
	                                       ? transcript_split(buf_str(&masked), masked.len)
	                                       : transcript_split(printed, len);

	if (operation->origin == ORIGIN_VM) {
		reader->parse(report, &transcript);
		read_obstacles(report, &transcript);
	} else {
		read_cloud(report, &transcript);
		if (reader->sum_up)
			reader->sum_up(report);
	}
	report->applied[CAP_BYTES] |= transcript.is_cut;
	transcript_free(&transcript);
	buf_free(&masked);
}

static json_t *limits_to_json(const struct report *report)
{
	json_t *applied = json_array();

	for (size_t i = 0; i < CAP_COUNT; i++)
		if (report->applied[i])
			json_array_append_new(applied, json_string(cap_names[i]));
	return json_pack("{si si si si so}", "rows", report->plan->limit, "pages",
	                 report->plan->operation->origin == ORIGIN_VM ? 1 : MAX_PAGES, "bytes",
	                 MAX_ROW_BYTES, "seconds", report->seconds, "applied", applied);
}

static json_t *caveats_to_json(const struct report *report)
{
	static const char *const reached[CAP_COUNT] = {
		[CAP_ROWS] =
			"There may be more rows than the limit. Raise it, or narrow the filters.",
		[CAP_PAGES] =
			"The cap on pages was reached, and more were left. Narrow the filters.",
		[CAP_BYTES] =
			"The cap on bytes was reached, and more was left. Narrow the filters.",
		[CAP_SECONDS] = "The time ran out before the operation finished.",
	};
	json_t *caveats = json_array();

	for (size_t i = 0; i < report->gaps.len; i++)
		json_array_append_new(caveats, json_text(report->gaps.items[i]));
	for (size_t i = 0; i < CAP_COUNT; i++)
		if (report->applied[i])
			json_array_append_new(caveats, json_string(reached[i]));
	if (!json_array_size(report->rows))
		json_array_append_new(
			caveats, json_string("No rows came back. That is only what this account "
		                             "saw with these filters: it proves neither "
		                             "absence nor safety."));
	json_array_append_new(caveats, json_string(report->plan->operation->caveat));
	return caveats;
}

static json_t *masked_filters(struct report *report)
{
	json_t *filters = plan_filters(report->plan), *value;
	const char *name;

	json_object_foreach (filters, name, value)
		if (json_is_string(value))
			json_object_set_new(filters, name, safe_text(report, value, false));
	return filters;
}

json_t *report_to_json(struct report *report, const char *scope, int64_t run_id)
{
	json_t *object = json_object(), *limits = limits_to_json(report);
	size_t count = json_array_size(report->rows);
	bool partial = report->gaps.len || json_array_size(json_object_get(limits, "applied"));

	if (!report->summary)
		report_summary(report, false, "%zu row%s came back.", count, count == 1 ? "" : "s");
	set_text(object, "operation", report->plan->operation->name);
	set_text(object, "scope", scope);
	set_int(object, "catalog_version", CATALOG_VERSION);
	set_time(object, "observed_at", report->observed_at);
	set_int(object, "run", run_id);
	json_object_set_new(object, "filters", masked_filters(report));
	set_text(object, "summary", report->summary);
	set_bool(object, "attention", report->attention);
	json_object_update(object, report->findings);
	set_bool(object, "partial", partial);
	json_object_set_new(object, "caveats", caveats_to_json(report));
	json_object_set_new(object, "limits", limits);
	json_object_set_new(object, "returned",
	                    json_pack("{sI sI sI}", "rows", (json_int_t)count, "pages",
	                              (json_int_t)(report->plan->operation->origin == ORIGIN_VM
	                                                   ? 1
	                                                   : report->pages),
	                              "bytes", (json_int_t)report->bytes));
	set_bool(object, "masked", report->masked > 0);
	json_object_set_new(object, "columns", operation_columns(report->plan->operation));
	json_object_set(object, "rows", report->rows);
	return object;
}
