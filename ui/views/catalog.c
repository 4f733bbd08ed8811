/* The catalog: its list, an operation's form, and the reports that come of it. */
#include "ui/views/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/evidence.h"
#include "client/run_follower.h"
#include "protocol/catalog/plan.h"
#include "ui/views/form.h"
#include "ui/views/views.h"

enum {
	SCOPE_FIELD,
	FIRST_FILTER_FIELD,
	WIDEST_PADDING = 44,
	GAP = 2,
};

#define ANY "any"

struct report_screen {
	json_t *runs;
	struct run_follower follower;
};

static void render_cell(struct rich *out, const json_t *row, const char *column)
{
	struct buf text = {0};
	enum tone tone = format_evidence_cell(&text, row, column);

	if (text.len)
		rich_adds(out, tone_face(tone), text.data);
	else
		rich_adds(out, FACE_MUTED, "-");
	buf_free(&text);
}

/* Without a row, the titles. Widens widths to fit, and draws only if out is given. */
static void add_line(struct rich *out, const struct strlist *columns, const json_t *row,
                     int *widths)
{
	for (size_t i = 0; i < columns->len; i++) {
		struct rich cell = {0};

		if (row)
			render_cell(&cell, row, columns->items[i]);
		else
			rich_adds(&cell, FACE_TITLE, columns->items[i]);

		int width = rich_width(&cell);
		bool is_last = i + 1 == columns->len;

		widths[i] = max_int(widths[i], min_int(width, WIDEST_PADDING));
		if (out && is_last)
			rich_hang(out, true);
		if (out)
			rich_append(out, &cell);
		if (out && !is_last)
			rich_addf(out, FACE_TEXT, "%*s", max_int(0, widths[i] - width) + GAP, "");
		rich_free(&cell);
	}
	if (out)
		rich_newline(out);
}

static void add_table(struct rich *out, const struct strlist *columns, const json_t *rows)
{
	int *widths = xcalloc(columns->len, sizeof(*widths));

	for (int pass = 0; pass < 2 && json_array_size(rows); pass++) {
		add_line(pass ? out : NULL, columns, NULL, widths);
		for (size_t i = 0; i < json_array_size(rows); i++)
			add_line(pass ? out : NULL, columns, json_array_get(rows, i), widths);
	}
	free(widths);
}

static void add_report(struct rich *out, const json_t *report)
{
	struct strlist columns = {0}, caveats = {0};
	struct buf provenance = {0};
	const json_t *column;
	size_t i;

	render_heading(out, field_text_or(report, "scope", ""));
	if (field_given(report, "reason"))
		rich_paragraph(out, FACE_ERROR, "%s", field_text_or(report, "message", ""));
	if (!evidence_is_report(report))
		return;
	rich_paragraph(out, field_bool(report, "attention") ? FACE_ERROR : FACE_ACCENT, "%s",
	               field_text_or(report, "summary", ""));
	evidence_provenance(&provenance, report);
	rich_paragraph(out, field_bool(report, "partial") ? FACE_WARNING : FACE_MUTED, "%s",
	               provenance.data);
	field_list(report, "caveats", &caveats);
	for (i = 0; i < caveats.len; i++)
		rich_paragraph(out, FACE_MUTED, "%s", caveats.items[i]);
	rich_newline(out);
	json_array_foreach (json_object_get(report, "columns"), i, column)
		strlist_add(&columns, field_text_or(column, "name", ""));
	add_table(out, &columns, json_object_get(report, "rows"));
	strlist_free(&columns);
	strlist_free(&caveats);
	buf_free(&provenance);
}

/* The matrix grows as results come; the tables wait for the last. */
static void describe(struct view *view)
{
	const struct report_screen *screen = view->state;
	json_t *reports = evidence_of_runs(screen->runs), *matrix = evidence_matrix(reports);
	struct strlist titles = {0};

	rich_free(&view->text);
	if (screen->follower.active)
		rich_paragraph(&view->text, FACE_MUTED, "Running: %zu of %zu done.",
		               json_array_size(reports), screen->follower.targets);
	field_list(matrix, "titles", &titles);
	if (screen->follower.targets > 1)
		add_table(&view->text, &titles, json_object_get(matrix, "rows"));
	for (size_t i = 0; !screen->follower.active && i < json_array_size(reports); i++)
		add_report(&view->text, json_array_get(reports, i));
	strlist_free(&titles);
	json_decref(matrix);
	json_decref(reports);
}

static void take_message(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct report_screen *screen = view->state;
	struct run_event event = run_follower_take(&screen->follower, message);

	if (event.type == RUN_EVENT_RESULT)
		json_array_append(screen->runs, event.run);
	else if (screen->follower.active && event.type != RUN_EVENT_TARGETS)
		return;
	/* Each time reads every report again, so a large fleet is drawn in steps. */
	if (!screen->follower.active ||
	    json_array_size(screen->runs) % (screen->follower.targets / 20 + 1) == 0)
		describe(view);
	if (message->type == MESSAGE_FAILURE)
		rich_paragraph(&view->text, FACE_ERROR, "%s", message_problem(message));
}

static void report_open(struct view *view)
{
	struct report_screen *screen = view->state;

	screen->runs = json_array();
	console_add_ticket(view->console, view->subject);
	run_follower_begin(&screen->follower, view->subject, RUN_OUTPUT_STORED);
	view_call(view, "catalog.run", json_incref(view->subject), take_message);
}

static void report_close(struct view *view)
{
	struct report_screen *screen = view->state;

	json_decref(screen->runs);
	run_follower_clear(&screen->follower);
}

static void report_plain(struct view *view, struct buf *out)
{
	json_t *reports = evidence_of_runs(((struct report_screen *)view->state)->runs);

	evidence_markdown(out, reports);
	json_decref(reports);
}

static void report_hint(struct view *view, struct rich *out)
{
	hint_add(out, view->console,
	         "{save} and {copy} give Markdown. {back} returns to the form.");
}

static const struct view_type report_view = {
	.contexts = TEXT_CONTEXTS,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct report_screen),
	.open = report_open,
	.close = report_close,
	.hint = report_hint,
	.plain = report_plain,
};

/* An operation's form. Forms borrow their fields, so each is made once and kept. */
struct layout {
	struct form_field fields[FIRST_FILTER_FIELD + MAX_FILTERS + 1];
	char choices[MAX_FILTERS][80];
	struct form_type type;
};

static void add_word(struct strlist *words, const char *name, const char *typed, bool is_choice)
{
	char *word = xasprintf("%s=%s", name, typed);

	if (*typed && !(is_choice && text_equal(typed, ANY)))
		strlist_add(words, word);
	free(word);
}

static void submit(struct view *form)
{
	const struct operation *operation = operation_find(field_text(form->subject, "operation"));
	struct strlist words = {0};
	struct error err;
	struct plan plan;
	size_t count = 0;

	for (const struct filter *filter = operation->filters; filter->name; filter++)
		add_word(&words, filter->name, form_get(form, FIRST_FILTER_FIELD + count++),
		         filter->type == FILTER_CHOICE || filter->type == FILTER_BOOLEAN);
	add_word(&words, "limit", form_get(form, FIRST_FILTER_FIELD + count), false);
	if (plan_of_words(&plan, operation->name, &words, &err)) {
		char *text = plan_serialise(&plan);
		json_t *params = json_pack("{so ss}", "scope",
		                           json_text(form_get(form, SCOPE_FIELD)), "plan", text);

		struct view *report = console_open(form->console, &report_view, params);

		free(report->title);
		report->title = plan_words(&plan);
		replace_string(&form->problem, NULL);
		free(text);
	} else {
		replace_string(&form->problem, err.message);
	}
	strlist_free(&words);
}

static bool is_filled(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!*text)
		return failure(err, REASON_INVALID, "This is needed.");
	return true;
}

static void lay_out(struct layout *layout, const struct operation *operation)
{
	struct form_field *field = layout->fields;

	*field++ =
		(struct form_field){"Scope", FIELD_TEXT, .check = is_filled,
	                            .help = operation->origin == ORIGIN_VM
	                                            ? "A VM, several with commas between, or @tag."
	                                            : "A cloud scope that is granted to you."};
	for (size_t i = 0; operation->filters[i].name; i++, field++) {
		const struct filter *filter = &operation->filters[i];
		const char *choices =
			filter->type == FILTER_BOOLEAN ? "true|false" : filter->choices;

		*field = (struct form_field){filter->name, choices ? FIELD_CHOICE : FIELD_TEXT,
		                             .help = filter->help,
		                             .check = filter->required ? is_filled : NULL};
		if (!choices)
			continue;
		snprintf(layout->choices[i], sizeof(layout->choices[i]), "%s%s",
		         filter->initial ? "" : ANY "|", choices);
		field->choices = layout->choices[i];
	}
	*field++ =
		(struct form_field){"limit", FIELD_TEXT, .help = "The most rows; blank means 100."};
	layout->type = (struct form_type){layout->fields, (size_t)(field - layout->fields), submit};
}

static void offer_cloud_scope(void *owner, const struct message *message)
{
	if (message->type == MESSAGE_ITEM && !*form_get(owner, SCOPE_FIELD))
		form_set(owner, SCOPE_FIELD, field_text(message->json, "name"));
}

static void open_form(struct view *view)
{
	static struct layout layouts[MAX_OPERATIONS];
	const struct operation *operation =
		operation_find(field_text(view_subject(view), "operation"));

	if (!operation) {
		console_say(view->console, FACE_ERROR,
		            "The service is newer than this console. Start the console again.");
		return;
	}

	struct layout *layout = &layouts[operation - operation_at(0)];

	lay_out(layout, operation);

	struct view *form = form_open(view->console, &layout->type, operation->name,
	                              json_incref(view_subject(view)));
	char *targets = vms_targets(view->console);

	for (size_t i = 0; operation->filters[i].name; i++)
		if (operation->filters[i].initial)
			form_set(form, FIRST_FILTER_FIELD + i, operation->filters[i].initial);
	if (operation->origin == ORIGIN_VM)
		form_set(form, SCOPE_FIELD, targets);
	else
		view_call(form, "scope.list", NULL, offer_cloud_scope);
	if (*form_get(form, SCOPE_FIELD) && operation->filters[0].name)
		form_next(form);
	free(targets);
}

static void list_hint(struct view *view, struct rich *out)
{
	rich_adds(out, FACE_MUTED, field_text_or(view_subject(view), "caveat", ""));
}

static const struct column columns[] = {
	{"OPERATION", "operation", render_accent, .widest = 26},
	{"SCOPE", "scope_kind", render_muted, .widest = 6, .shown_from = 100},
	{"WHAT IT DOES", "summary", .widest = 0},
	{0},
};

static const struct view_type catalog_view = {
	.title = "Catalog",
	.contexts = IN_CATALOG | LIST_CONTEXTS,
	.needs = PERM_EXEC,
	.columns = columns,
	.key = "operation",
	.method = "catalog.list",
	.hint = list_hint,
	.accept = open_form,
};

void catalog_open(struct view *view)
{
	console_open(view->console, &catalog_view, NULL);
}
