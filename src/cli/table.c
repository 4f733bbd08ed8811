#include "cli/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/present/run.h"

enum {
	DEFAULT_LIMIT = 50,
	MAX_COLUMNS = 10,
	GAP = 2,
	/* A long list is aligned a batch at a time, so that it streams. */
	BATCH_ROWS = 1000,
	COMFORTABLE_COLUMNS = 24,
	NARROWEST_COLUMNS = 8,
	/* In a pipe nothing is cut, but one long value doesn't pad every other row. */
	WIDEST_PADDING = 48,
};

const struct argument limit_options[] = {
	{"--limit", "N", ARG_NUMBER, "limit",
         .help = "Show the newest N; 0 shows all (default 50)"},
	{0},
};

const struct argument period_options[] = {
	{"--since", "TIME", ARG_TIME, "since",
         .help = "From then on: 2026-01-05, 2026-01-05T08:00:00Z, or 2h for two hours ago"},
	{"--until", "TIME", ARG_TIME, "until", .help = "Up to then; a date counts to its end"},
	{"--search", "TEXT", ARG_TEXT, "search", .help = "Only what contains this text"},
	{0},
};

const struct argument export_options[] = {
	{"--format", "csv|jsonl", ARG_CHOICE,
         .help = "CSV for a spreadsheet, or JSON Lines (the default)"},
	{0},
};

struct cell {
	char *text; /* escaped */
	size_t width;
	enum tone tone;
};

struct table {
	json_t *started; /* in a list of runs, for run_link_approved */
	const struct field *columns;
	size_t column_count;
	size_t widths[MAX_COLUMNS]; /* 0 for a column that is left out */
	struct cell *cells;
	size_t rows;    /* waiting in cells, with the titles */
	size_t objects; /* in all */
	bool laid_out;
};

static void set_cell(struct cell *cell, const char *text, size_t len, enum tone tone)
{
	struct buf shown = {0};

	output_escape(&shown, STREAM_OUT, len ? text : "-", len ? len : 1, 0);
	cell->width = text_columns(shown.data, shown.len);
	cell->tone = len ? tone : TONE_FAINT;
	cell->text = buf_take(&shown);
}

static size_t total_width(const struct table *table, size_t elastic_limit)
{
	size_t total = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		size_t width = table->widths[i];

		if (table->columns[i].elastic && width > elastic_limit)
			width = elastic_limit;
		total += width ? width + GAP : 0;
	}
	return total - GAP;
}

static bool drop_spare_column(struct table *table)
{
	size_t *width = NULL;
	int highest = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (table->widths[i] && table->columns[i].spare > highest) {
			highest = table->columns[i].spare;
			width = &table->widths[i];
		}
	}
	if (width)
		*width = 0;
	return width;
}

static void lay_out(struct table *table)
{
	size_t room = output_columns(STREAM_OUT);
	size_t limit = room == SIZE_MAX ? WIDEST_PADDING : room;

	for (size_t i = 0; i < table->rows * table->column_count; i++) {
		size_t *width = &table->widths[i % table->column_count];

		if (table->cells[i].width > *width)
			*width = table->cells[i].width;
	}
	while (total_width(table, COMFORTABLE_COLUMNS) > room && drop_spare_column(table))
		;
	while (limit > NARROWEST_COLUMNS && total_width(table, limit) > room)
		limit--;
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].elastic && table->widths[i] > limit)
			table->widths[i] = limit;

	/* Later batches may need what room is left. */
	size_t last = table->column_count - 1, used = total_width(table, SIZE_MAX);

	if (table->widths[last] && room != SIZE_MAX && used < room)
		table->widths[last] += room - used;
	table->laid_out = true;
}

static void print_row(const struct table *table, const struct cell *cells)
{
	size_t padding = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct cell *cell = &cells[i];
		size_t width = table->widths[i], len = strlen(cell->text), used = cell->width;
		bool cut =
			used > width && table->columns[i].elastic && output_is_terminal(STREAM_OUT);

		if (!width)
			continue;
		if (cut) {
			len = text_fitting(cell->text, len, width > 3 ? width - 3 : 0);
			used = text_columns(cell->text, len) + 3;
		}
		print(STREAM_OUT, TONE_PLAIN, "%*s", (int)padding, "");
		print(STREAM_OUT, cell->tone, "%.*s%s", (int)len, cell->text, cut ? "..." : "");
		padding = GAP + (used < width ? width - used : 0);
	}
	print(STREAM_OUT, TONE_PLAIN, "\n");
}

static void print_waiting_rows(struct table *table)
{
	if (table->rows && !table->laid_out)
		lay_out(table);
	for (size_t row = 0; row < table->rows; row++)
		print_row(table, table->cells + row * table->column_count);
	for (size_t i = 0; i < table->rows * table->column_count; i++)
		free(table->cells[i].text);
	table->rows = 0;
}

static void add_titles(struct table *table)
{
	while (table->column_count < MAX_COLUMNS && table->columns[table->column_count].title)
		table->column_count++;
	table->cells = xcalloc(BATCH_ROWS * table->column_count, sizeof(*table->cells));
	for (size_t i = 0; i < table->column_count; i++)
		set_cell(&table->cells[i], table->columns[i].title, strlen(table->columns[i].title),
		         TONE_STRONG);
	table->rows = 1;
}

static void add_row(struct table *table, const json_t *object)
{
	if (!table->cells)
		add_titles(table);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct field *column = &table->columns[i];
		formatter *format = column->format ? column->format : format_value;
		struct buf text = {0};
		enum tone tone = format(&text, object, column->key);

		set_cell(&table->cells[table->rows * table->column_count + i], text.data, text.len,
		         tone);
		buf_free(&text);
	}
	if (++table->rows == BATCH_ROWS)
		print_waiting_rows(table);
}

static void finish(struct table *table)
{
	print_waiting_rows(table);
	free(table->cells);
}

void table_print(const struct field *columns, const json_t *objects)
{
	struct table table = {.columns = columns};

	for (size_t i = 0; i < json_array_size(objects); i++)
		add_row(&table, json_array_get(objects, i));
	finish(&table);
}

static bool list_item(struct cli *cli, void *context, json_t *item)
{
	struct table *table = context;

	table->objects++;
	if (cli->json) {
		print_json(item);
		return true;
	}
	if (table->started)
		run_link_approved(table->started, item);
	add_row(table, item);
	return true;
}

bool table_list(struct cli *cli, const struct field *columns, const char *empty)
{
	struct table table = {.columns = columns};

	if (text_equal(cli->command->request, "runs.list"))
		table.started = json_object();

	json_t *reply = cli_request(cli, &(struct listener){.item = list_item, .context = &table});

	json_decref(table.started);
	finish(&table);
	if (!reply)
		return false;
	if (!table.objects && !cli->json)
		notice("%s", empty);
	if (field_bool(reply, "more"))
		notice("Showing only %zu. There are more: --limit 0 shows all.", table.objects);
	cli_show_warnings(reply);
	json_decref(reply);
	return true;
}

bool table_history(struct cli *cli, const struct field *columns, const char *empty)
{
	if (!field_given(cli->params, "limit"))
		set_int(cli->params, "limit", DEFAULT_LIMIT);
	if (json_object_size(cli->params) > 1 + (size_t)field_given(cli->params, "all"))
		empty = "Nothing matches. Try fewer filters, or a longer period.";
	return table_list(cli, columns, empty);
}

struct export_job {
	struct exporter exporter;
	struct buf text;
};

static void write_exported(struct export_job *job)
{
	output_write(STREAM_OUT, job->text.data, job->text.len);
	buf_truncate(&job->text, 0);
}

static bool export_one(struct cli *cli UNUSED, void *context, json_t *item)
{
	struct export_job *job = context;
	const struct exporter *exporter = &job->exporter;

	export_item(&job->exporter, item, &job->text);
	write_exported(job);
	if (output_is_terminal(STREAM_OUT) || !progress_is_due())
		return true;
	if (exporter->total)
		progress("Exporting: %lld of %lld (%lld%%)", (long long)exporter->written,
		         (long long)exporter->total,
		         (long long)(exporter->written * 100 / exporter->total));
	else
		progress("Exporting: %lld", (long long)exporter->written);
	return true;
}

bool table_export(struct cli *cli, enum export_kind kind)
{
	bool csv = text_equal(cli_text(cli, "--format"), "csv");
	struct export_job job = {.exporter = {kind, csv ? EXPORT_CSV : EXPORT_JSONL, 0, 0}};

	if (csv && cli->json)
		return cli_invalid(cli,
		                   "--json and --format csv can't be used together. Choose one.");

	/* The header waits in job.text, so that a refusal leaves nothing that looks like a result.
	 */
	const char *method = export_begin(&job.exporter, cli->params, &job.text);
	json_t *reply = cli_call(cli, method, json_incref(cli->params),
	                         &(struct listener){.item = export_one, .context = &job});
	bool ok = reply;

	if (ok)
		write_exported(&job);
	output_flush();
	if (ok && !output_error() && output_is_terminal(STREAM_ERR))
		notice("Exported %lld record%s.", (long long)job.exporter.written,
		       plural(job.exporter.written));
	cli_show_warnings(reply);
	buf_free(&job.text);
	json_decref(reply);
	return ok;
}
