#include "client/evidence.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/export.h"
#include "client/present/format.h"

bool evidence_is_report(const json_t *evidence)
{
	return json_is_array(json_object_get(evidence, "rows"));
}

json_t *evidence_of_run(const json_t *run)
{
	json_t *evidence = json_loads(field_text_or(run, "stdout", ""), 0, NULL);

	if (!field_is(run, "kind", "catalog") || !evidence_is_report(evidence)) {
		json_decref(evidence);
		evidence = json_pack("{so sI}", "scope", json_text(field_text(run, "vm")), "run",
		                     (json_int_t)field_int(run, "id", 0));
		set_text(evidence, "reason", "not_found");
		set_text(
			evidence, "message",
			"This run holds no report: it is of another kind, unfinished or redacted.");
	}
	if (field_given(run, "reason")) {
		set_text(evidence, "reason", field_text(run, "reason"));
		set_text(evidence, "message", field_text_or(run, "message", "The run failed."));
	}
	return evidence;
}

json_t *evidence_of_runs(const json_t *runs)
{
	json_t *reports = json_array(), *run;
	size_t i;

	json_array_foreach (runs, i, run) {
		size_t at = i;

		while (at && field_int(json_array_get(reports, at - 1), "run", 0) >
		                     field_int(run, "id", 0))
			at--;
		json_array_insert_new(reports, at, evidence_of_run(run));
	}
	return reports;
}

static void add_size(struct buf *out, int64_t bytes)
{
	double size = (double)bytes;
	const char *prefix = " KMGTPE";

	for (; size >= 1024 && prefix[1]; prefix++)
		size /= 1024;
	if (*prefix == ' ')
		buf_addf(out, "%" PRId64, bytes);
	else
		buf_addf(out, "%.1f%c", size, *prefix);
}

static void evidence_cell(struct buf *out, const json_t *row, const char *column)
{
	const json_t *value = json_object_get(row, column);

	if (json_is_integer(value) && (strstr(column, "_bytes") || field_is(row, "unit", "bytes")))
		add_size(out, json_integer_value(value));
	else if (json_is_number(value))
		buf_addf(out, "%.15g", json_number_value(value));
	else if (!json_is_object(value))
		format_json(out, value);
}

enum tone format_evidence_cell(struct buf *out, const json_t *row, const char *column)
{
	evidence_cell(out, row, column);
	if (text_equal(column, "summary") && field_bool(row, "attention"))
		return TONE_BAD;
	if (text_equal(buf_str(out), "failed"))
		return TONE_BAD;
	if (text_equal(buf_str(out), "warning"))
		return TONE_WARNING;
	return text_equal(buf_str(out), "passed") ? TONE_GOOD : TONE_PLAIN;
}

void evidence_provenance(struct buf *out, const json_t *report)
{
	const json_t *limits = json_object_get(report, "limits");
	const json_t *returned = json_object_get(report, "returned");
	int64_t rows = field_int(returned, "rows", 0), pages = field_int(returned, "pages", 0);

	buf_addf(out, "%s: %" PRId64 " row%s from %" PRId64 " bytes",
	         field_bool(report, "partial") ? "PARTIAL" : "Complete", rows, plural(rows),
	         field_int(returned, "bytes", 0));
	if (pages > 1)
		buf_addf(out, " in %" PRId64 " pages", pages);
	buf_addf(out,
	         ", observed %s (run %" PRId64 ", catalog version %" PRId64 "). Limits: %" PRId64
	         " rows, %" PRId64 " bytes, %" PRId64 " s",
	         field_text_or(report, "observed_at", ""), field_int(report, "run", 0),
	         field_int(report, "catalog_version", 0), field_int(limits, "rows", 0),
	         field_int(limits, "bytes", 0), field_int(limits, "seconds", 0));
	if (field_int(limits, "pages", 0) > 1)
		buf_addf(out, ", %" PRId64 " pages", field_int(limits, "pages", 0));
	if (json_array_size(json_object_get(limits, "applied"))) {
		buf_adds(out, "; reached: ");
		evidence_cell(out, limits, "applied");
	}
	buf_addc(out, '.');
}

/* Those of the first that has any. */
static const json_t *columns_of(const json_t *reports)
{
	const json_t *report;
	size_t i;

	json_array_foreach (reports, i, report)
		if (evidence_is_report(report))
			return json_object_get(report, "columns");
	return NULL;
}

static const char *const context_columns[] = {
	"scope",  "operation", "catalog_version", "observed_at", "run",    "partial",
	"limits", "returned",  "summary",         "caveats",     "reason", "message"};

static void add_csv_line(struct buf *out, const json_t *columns, const json_t *report,
                         const json_t *row)
{
	const json_t *column;
	size_t i;

	json_array_foreach (columns, i, column) {
		export_csv_cell(out, json_object_get(row, field_text_or(column, "name", "")));
		buf_addc(out, ',');
	}
	for (i = 0; i < ARRAY_LEN(context_columns); i++) {
		export_csv_cell(out, json_object_get(report, context_columns[i]));
		buf_adds(out, i + 1 < ARRAY_LEN(context_columns) ? "," : "\r\n");
	}
}

/* Each line carries its context, and a report without rows still gets one. */
void evidence_csv(struct buf *out, const json_t *reports)
{
	const json_t *columns = columns_of(reports), *item;
	size_t i;

	json_array_foreach (columns, i, item)
		buf_addf(out, "%s,", field_text_or(item, "name", ""));
	for (i = 0; i < ARRAY_LEN(context_columns); i++)
		buf_addf(out, "report_%s%s", context_columns[i],
		         i + 1 < ARRAY_LEN(context_columns) ? "," : "\r\n");
	json_array_foreach (reports, i, item) {
		const json_t *rows = json_object_get(item, "rows");

		for (size_t row = 0; row == 0 || row < json_array_size(rows); row++)
			add_csv_line(out, columns, item, json_array_get(rows, row));
	}
}

/* Text stays text: it makes no link, image, tag or further cell. Frees text. */
static void add_markdown(struct buf *out, struct buf *text)
{
	struct buf visible = {0};

	text_escape(&visible, buf_str(text), text->len, 0);
	for (const char *at = buf_str(&visible); *at; at++) {
		if (strchr("\\`*_[]<>|&#~!$@", *at) || text_starts_with(at, "://") ||
		    (*at == '.' && at - visible.data >= 3 && strncasecmp(at - 3, "www", 3) == 0))
			buf_addc(out, '\\');
		buf_addc(out, *at);
	}
	buf_free(&visible);
	buf_free(text);
}

static void add_markdown_field(struct buf *out, const char *before, const json_t *object,
                               const char *key, const char *after)
{
	struct buf text = {0};

	buf_adds(out, before);
	evidence_cell(&text, object, key);
	add_markdown(out, &text);
	buf_adds(out, after);
}

static void add_markdown_table(struct buf *out, const json_t *report)
{
	const json_t *columns = json_object_get(report, "columns"), *column, *row;
	size_t i, r;

	json_array_foreach (columns, i, column)
		add_markdown_field(out, "| ", column, "name", " ");
	buf_adds(out, "|\n");
	json_array_foreach (columns, i, column)
		buf_adds(out, "|---");
	buf_adds(out, "|\n");
	json_array_foreach (json_object_get(report, "rows"), r, row) {
		json_array_foreach (columns, i, column)
			add_markdown_field(out, "| ", row, field_text_or(column, "name", ""), " ");
		buf_adds(out, "|\n");
	}
	buf_addc(out, '\n');
}

static void add_markdown_report(struct buf *out, const json_t *report)
{
	json_t *filters = json_object_get(report, "filters"), *value;
	struct buf text = {0};
	const char *name;
	size_t i;

	add_markdown_field(out, "", report, "summary", "\n\n");
	json_object_foreach (filters, name, value) {
		buf_addf(&text, "%s%s=", text.len ? ", " : "Filters: ", name);
		evidence_cell(&text, filters, name);
	}
	if (text.len)
		buf_adds(&text, ". ");
	evidence_provenance(&text, report);
	add_markdown(out, &text);
	buf_adds(out, "\n\n");
	if (json_array_size(json_object_get(report, "rows")))
		add_markdown_table(out, report);
	json_array_foreach (json_object_get(report, "caveats"), i, value) {
		buf_adds(out, "- ");
		buf_adds(&text, json_is_string(value) ? json_string_value(value) : "");
		add_markdown(out, &text);
		buf_addc(out, '\n');
	}
}

void evidence_markdown(struct buf *out, const json_t *reports)
{
	const json_t *report;
	size_t i;

	json_array_foreach (reports, i, report) {
		buf_adds(out, i ? "\n## " : "## ");
		if (evidence_is_report(report))
			add_markdown_field(out, "", report, "operation", " in ");
		add_markdown_field(out, "", report, "scope", "\n\n");
		if (field_given(report, "reason"))
			add_markdown_field(out, "Failed: ", report, "message", "\n\n");
		if (evidence_is_report(report))
			add_markdown_report(out, report);
	}
}

static void add_checks(json_t *line, struct strlist *titles, const json_t *report)
{
	const json_t *row;
	size_t i;

	json_array_foreach (json_object_get(report, "rows"), i, row) {
		const char *name = field_text_or(row, "step", field_text(row, "check"));
		bool is_number = field_given(row, "value");
		char *text = is_number ? xasprintf("%.3g%s%s",
		                                   json_number_value(json_object_get(row, "value")),
		                                   field_is(row, "unit", "percent") ? "%" : "",
		                                   field_is(row, "status", "warning") ? "!" : "")
		                       : xstrdup(field_text(row, "status"));

		/* A terminal has no room for these, and the summary names any that warn. */
		if (name && !text_equal(name, "uptime") && !text_starts_with(name, "pressure_")) {
			strlist_add_once(titles, name);
			set_text(line, name, text);
		}
		free(text);
	}
}

json_t *evidence_matrix(const json_t *reports)
{
	json_t *matrix = json_pack("{s[]}", "rows");
	struct strlist titles = {0};
	const json_t *report;
	size_t i;

	strlist_add(&titles, "scope");
	json_array_foreach (reports, i, report) {
		json_t *line = json_object();
		char *summary = xasprintf(
			"%s%s", field_bool(report, "partial") ? "(partial) " : "",
			field_text_or(report, "message", field_text_or(report, "summary", "")));

		add_checks(line, &titles, report);
		set_text(line, "scope", field_text(report, "scope"));
		set_text(line, "summary", summary);
		set_bool(line, "attention",
		         field_bool(report, "attention") || field_given(report, "reason"));
		json_array_append_new(json_object_get(matrix, "rows"), line);
		free(summary);
	}
	strlist_add(&titles, "summary");
	set_list(matrix, "titles", &titles);
	strlist_free(&titles);
	return matrix;
}
