#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/table.h"
#include "cli/watch.h"
#include "client/evidence.h"
#include "protocol/catalog/plan.h"

static enum tone format_filters(struct buf *out, const json_t *operation, const char *key)
{
	json_t *schema = json_object_get(operation, key), *filter;
	struct strlist required = {0};
	const char *name;

	field_list(schema, "required", &required);
	json_object_foreach (json_object_get(schema, "properties"), name, filter)
		buf_addf(out, strlist_has(&required, name) ? "%s%s" : "%s[%s]", out->len ? " " : "",
		         name);
	strlist_free(&required);
	return TONE_PLAIN;
}

static bool run_list(struct cli *cli)
{
	static const struct field columns[] = {
		{"OPERATION", .key = "operation"},
		{"SCOPE", .key = "scope_kind", .spare = 2},
		{"FILTERS", .key = "filters", .format = format_filters, .spare = 1},
		{"SUMMARY", .key = "summary", .elastic = true},
		{0},
	};

	if (!table_list(cli, columns, "The catalog is empty."))
		return false;
	if (!cli->json && output_is_terminal(STREAM_OUT))
		notice("For an operation's filters: sandboxvm catalog describe net.reach");
	return true;
}

static void show_operation(const json_t *object)
{
	const struct operation *operation = operation_find(field_text(object, "operation"));
	struct buf text = {0};

	say("%s: %s.", operation->name, operation->summary);
	for (const struct filter *filter = operation->filters; filter->name; filter++) {
		buf_addf(&text, "%s.", filter->help);
		if (filter->choices)
			buf_addf(&text, " One of %s.", filter->choices);
		if (filter->type == FILTER_INTEGER)
			buf_addf(&text, " From %lld to %lld.", (long long)filter->min,
			         (long long)filter->max);
		if (filter->type == FILTER_BOOLEAN)
			buf_adds(&text, " Either true or false.");
		if (filter->initial)
			buf_addf(&text, " By default %s.", filter->initial);
		say_labelled(TONE_STRONG, filter->name, "%s: %s",
		             filter->required ? " (required)" : "", text.data);
		buf_free(&text);
	}
	say_labelled(TONE_STRONG, "limit", ": The most rows, up to %d. By default %d.", MAX_ROWS,
	             DEFAULT_ROWS);
	say("Note: %s", operation->caveat);
	say("Example: sandboxvm catalog run --scope %s %s %s",
	    operation->origin == ORIGIN_VM ? "web1" : "prod", operation->name, operation->example);
}

static bool run_describe(struct cli *cli)
{
	const char *name = cli_text(cli, "OPERATION");
	struct plan plan;

	if (!operation_find(name))
		return plan_of_words(&plan, name, &(struct strlist){0}, &cli->error);

	return cli_present_reply(cli, operation_to_json(operation_find(name)), show_operation);
}

static void print_rows(const struct strlist *names, const json_t *rows, bool is_matrix)
{
	struct field *columns = xcalloc(names->len + 1, sizeof(*columns));
	struct strlist titles = strlist_copy(names);

	for (size_t i = 0; i < names->len; i++) {
		bool is_last_of_matrix = is_matrix && i + 1 == names->len;

		for (char *at = titles.items[i]; *at; at++)
			*at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
		/* The table of operations lists the columns that matter most first. */
		columns[i] = (struct field){titles.items[i], names->items[i], format_evidence_cell,
		                            true, i > 5 && !is_last_of_matrix ? (int)i : 0};
	}
	table_print(columns, rows);
	strlist_free(&titles);
	free(columns);
}

static void print_report(const json_t *report)
{
	struct strlist names = {0}, caveats = {0};
	struct buf provenance = {0};
	char *label = xasprintf("%s in %s: ", field_text_or(report, "operation", ""),
	                        field_text_or(report, "scope", ""));
	const json_t *column;
	size_t i;

	json_array_foreach (json_object_get(report, "columns"), i, column)
		strlist_add(&names, field_text_or(column, "name", ""));
	print_rows(&names, json_object_get(report, "rows"), false);
	say_labelled(field_bool(report, "attention") ? TONE_BAD : TONE_STRONG, label, "%s",
	             field_text_or(report, "summary", ""));
	evidence_provenance(&provenance, report);
	say("%s", provenance.data);
	field_list(report, "caveats", &caveats);
	for (i = 0; i < caveats.len; i++)
		say_labelled(TONE_FAINT, "Note: ", "%s", caveats.items[i]);
	buf_free(&provenance);
	strlist_free(&caveats);
	strlist_free(&names);
	free(label);
}

static void print_matrix(const json_t *reports)
{
	json_t *matrix = evidence_matrix(reports);
	struct strlist titles = {0};

	field_list(matrix, "titles", &titles);
	print_rows(&titles, json_object_get(matrix, "rows"), true);
	strlist_free(&titles);
	json_decref(matrix);
}

static void print_each(const json_t *reports, bool as_json)
{
	size_t count = json_array_size(reports);

	for (size_t i = 0; i < count; i++) {
		const json_t *report = json_array_get(reports, i);

		if (as_json) {
			print_json(report);
		} else if (evidence_is_report(report)) {
			print_report(report);
			print(STREAM_OUT, TONE_PLAIN, "%s", count > 1 ? "\n" : "");
		}
	}
	if (!as_json && count > 1)
		print_matrix(reports);
}

static void present(struct cli *cli, const json_t *runs)
{
	const char *format = cli_text(cli, "--format");
	bool as_json = cli->json || text_equal(format, "json"), any = false;
	json_t *reports = evidence_of_runs(runs), *report;
	struct buf text = {0};
	size_t i;

	json_array_foreach (reports, i, report)
		any |= evidence_is_report(report);
	if (any && text_equal(format, "csv"))
		evidence_csv(&text, reports);
	else if (any && text_equal(format, "markdown"))
		evidence_markdown(&text, reports);
	else
		print_each(reports, as_json);
	output_write(STREAM_OUT, text.data, text.len);
	json_array_foreach (reports, i, report)
		if (!as_json && field_given(report, "reason"))
			complain("%s: %s", field_text_or(report, "scope", ""),
			         field_text_or(report, "message", ""));
	buf_free(&text);
	json_decref(reports);
}

static bool format_is_clear(struct cli *cli)
{
	const char *format = cli_text(cli, "--format");

	if (!cli->json || !format || text_equal(format, "json"))
		return true;
	return cli_invalid(cli, "--json and --format %s can't be used together. Choose one.",
	                   format);
}

/* The service gets the text as it is, so that it sees what a parser here would have hidden. */
static bool read_plan(struct cli *cli, const char *path, struct buf *text)
{
	if (cli_text(cli, "OPERATION") || cli_text(cli, "--limit"))
		return cli_invalid(cli,
		                   "--plan holds the operation and its limit. Leave out either "
		                   "the plan or those.");
	if (cli_read_file(cli, path, "The plan", MAX_PLAN_BYTES, text))
		return true;
	if (cli->error.reason == REASON_TOO_LARGE)
		return plan_is_too_large(&cli->error);
	return false;
}

static bool compose_plan(struct cli *cli, struct buf *text)
{
	struct strlist words = {0};
	struct plan plan;

	if (!cli_text(cli, "OPERATION"))
		return cli_invalid(cli,
		                   "Name an operation, or give --plan. `sandboxvm catalog list` "
		                   "shows the operations.");
	cli_texts(cli, "FILTER=VALUE", &words);
	if (cli_text(cli, "--limit")) {
		char *limit = xasprintf("limit=%s", cli_text(cli, "--limit"));

		strlist_add(&words, limit);
		free(limit);
	}

	bool ok = plan_of_words(&plan, cli_text(cli, "OPERATION"), &words, &cli->error);

	strlist_free(&words);
	if (!ok)
		return false;

	char *serialised = plan_serialise(&plan);

	buf_adds(text, serialised);
	free(serialised);
	return true;
}

static void show_preview(const json_t *preview)
{
	print(STREAM_OUT, TONE_PLAIN, "%s", field_text_or(preview, "preview", ""));
	notice("Nothing ran. This is for reading: a run builds its own request from the plan.");
}

static bool attach_plan(struct cli *cli)
{
	const char *path = cli_text(cli, "--plan");
	struct buf text = {0};
	bool ok;

	if (path)
		ok = read_plan(cli, path, &text);
	else
		ok = compose_plan(cli, &text);
	set_bytes(cli->params, "plan", buf_str(&text), text.len);
	buf_free(&text);
	return ok;
}

static bool request_preview(struct cli *cli)
{
	json_object_del(cli->params, "ticket");

	json_t *answer = cli_call(cli, "catalog.preview", json_incref(cli->params), NULL);

	return cli_present_reply(cli, answer, show_preview);
}

static bool run_run(struct cli *cli)
{
	if (!cli_text(cli, "--scope"))
		return cli_invalid(
			cli, "Give --scope: a VM, @tag, or a name from `sandboxvm scope list`.");
	if (!format_is_clear(cli))
		return false;
	if (!attach_plan(cli))
		return false;
	if (cli_text(cli, "--preview"))
		return request_preview(cli);

	json_t *runs = json_array();
	bool ok = watch_collect(cli, runs);

	present(cli, runs);
	json_decref(runs);
	return ok;
}

static bool run_show(struct cli *cli)
{
	if (!format_is_clear(cli))
		return false;

	json_t *run = cli_request(cli, NULL);

	if (!run)
		return false;

	json_t *runs = json_pack("[o]", run), *evidence = evidence_of_run(run);
	bool ok = evidence_is_report(evidence);

	if (ok)
		present(cli, runs);
	else
		error_set(&cli->error, REASON_NOT_FOUND, "There is no report. %s",
		          field_text_or(evidence, "message", ""));
	json_decref(evidence);
	json_decref(runs);
	return ok;
}

static const struct argument format_options[] = {
	{"--format", "table|json|csv|markdown", ARG_CHOICE, .help = "How to write the report"},
	{0},
};

static const struct argument run_options[] = {
	{TICKET_OPTION},
	{"--scope", "NAME", ARG_TEXT, "scope", .help = "A VM, several, @tag, or a cloud scope",
         .complete = COMPLETE_ANY_SCOPE},
	{"--plan", "FILE", ARG_TEXT, .help = "Read the plan as JSON; - is standard input",
         .complete = COMPLETE_FILE},
	{"--limit", "N", ARG_TEXT, .help = "The most rows, up to 1000 (default 100)"},
	{"--preview", .type = ARG_FLAG, .help = "Show the equivalent request, and run nothing"},
	{0},
};

const struct command catalog_commands[] = {
	{
		.name = "catalog list",
		.alias = "ls",
		.summary = "List the fixed diagnostics",
		.example = "catalog list",
		.run = run_list,
		.request = "catalog.list",
	},
	{
		.name = "catalog describe",
		.summary = "Explain an operation and its filters",
		.example = "catalog describe net.reach",
		.operands = {{"OPERATION", .complete = COMPLETE_OPERATION}},
		.run = run_describe,
	},
	{
		.name = "catalog run",
		.summary = "Run a fixed diagnostic, and print its report",
		.details = "Operations only read, and need no approval. The exit code says whether "
			   "a report was made, not what it found. A plan is {\"operation\": ..., "
			   "\"limit\": ..., \"filters\": {...}}, with an optional catalog_version.",
		.example = "catalog run --scope web1 net.reach host=vault.corp.example port=443\n"
			   "catalog run --scope @web host.triage\n"
			   "catalog run --scope prod --plan plan.json --format markdown",
		.operands = {{"OPERATION", .complete = COMPLETE_OPERATION, .optional = true},
                             {"FILTER=VALUE", .type = ARG_WORDS, .complete = COMPLETE_FILTER,
                              .optional = true}},
		.options = {run_options, format_options},
		.run = run_run,
		.request = "catalog.run",
	},
	{
		.name = "catalog show",
		.summary = "Print the report that a run recorded",
		.example = "catalog show 41 --format csv",
		.operands = {{"ID", .type = ARG_NUMBER, .param = "id", .complete = COMPLETE_RUN,
                              .min = 1}},
		.options = {format_options},
		.run = run_show,
		.request = "runs.get",
	},
	{0},
};
