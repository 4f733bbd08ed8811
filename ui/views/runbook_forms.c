/* Asking for a runbook, running one, and the screen that follows either. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "protocol/runbook.h"
#include "ui/job.h"
#include "ui/views/form.h"
#include "ui/views/standing.h"
#include "ui/views/views.h"

#define STOP_FIELD \
	"Stop on failure", FIELD_CHOICE, "no|yes", \
		.help = "Start on no further VM once one has failed."

static bool check_given(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!*text)
		return failure(err, REASON_INVALID, "This can't be blank.");
	return true;
}

static bool check_count(UNUSED struct view *form, const char *text, struct error *err)
{
	int64_t count;

	if (*text && !text_to_int(text, 1, INT32_MAX, &count))
		return failure(err, REASON_INVALID, "Give a number from 1 up, or leave it blank.");
	return true;
}

static void set_if_given(json_t *params, const char *key, const char *text)
{
	if (*text)
		set_text(params, key, text);
}

static void set_count(json_t *params, const char *key, const char *text)
{
	int64_t count;

	if (text_to_int(text, 1, INT32_MAX, &count))
		set_int(params, key, count);
}

static void set_seconds(json_t *params, const char *key, const char *text)
{
	struct error checked;
	int64_t ms;

	if (duration_parse(text, &ms, &checked))
		set_int(params, key, ms / 1000);
}

static void fill_from(struct view *form, size_t field, const json_t *object, const char *key)
{
	char *text = format_text(format_value, object, key);

	form_set(form, field, text);
	free(text);
}

enum {
	ADD_NAME,
	ADD_COMMAND,
	ADD_TARGETS,
	ADD_TO,
	ADD_AGENTS,
	ADD_WHY,
	ADD_DIRECTORY,
	ADD_TIMEOUT,
	ADD_PARALLEL,
	ADD_STOP,
	ADD_FIRST_PARAM,
	ADD_FIELDS = ADD_FIRST_PARAM + MAX_RUNBOOK_PARAMS,
};

static bool check_param(UNUSED struct view *form, const char *text, struct error *err)
{
	if (*text && !strchr(text, '='))
		return failure(err, REASON_INVALID, "Write it as name=pattern.");
	return true;
}

static json_t *read_params(struct view *form)
{
	json_t *params = json_array();

	for (size_t field = ADD_FIRST_PARAM; field < ADD_FIELDS; field++) {
		const char *text = form_get(form, field), *equals = strchr(text, '=');

		if (equals)
			json_array_append_new(params, json_pack("{ss% ss}", "name", text,
			                                        (size_t)(equals - text), "pattern",
			                                        equals + 1));
	}
	return params;
}

/* The form stays until there is a request, so that a refusal costs no typing. */
static void take_added(void *owner, const struct message *message)
{
	struct view *form = owner;
	struct console *console = form->console;
	const json_t *run = json_object_get(message->json, "run");

	if (message->type == MESSAGE_FAILURE) {
		replace_string(&form->problem, message_problem(message));
	} else if (field_given(message->json, "approval")) {
		char *id = xstrdup(field_text(json_object_get(message->json, "approval"), "id"));

		console_close(form);
		request_open(console, id);
		free(id);
	} else if (field_given(run, "message")) {
		replace_string(&form->problem, field_text(run, "message"));
	}
}

static void submit_runbook(struct view *form)
{
	json_t *params = json_object();
	struct strlist to = {0};

	set_text(params, "name", form_get(form, ADD_NAME));
	set_text(params, "command", form_get(form, ADD_COMMAND));
	set_text(params, "targets", form_get(form, ADD_TARGETS));
	strlist_split(&to, form_get(form, ADD_TO), ", ");
	set_list(params, "to", &to);
	set_bool(params, "agents", form_is(form, ADD_AGENTS, "yes"));
	set_if_given(params, "why", form_get(form, ADD_WHY));
	set_if_given(params, "cwd", form_get(form, ADD_DIRECTORY));
	set_seconds(params, "timeout", form_get(form, ADD_TIMEOUT));
	set_count(params, "parallel", form_get(form, ADD_PARALLEL));
	set_bool(params, "stop_on_failure", form_is(form, ADD_STOP, "yes"));
	json_object_set_new(params, "params", read_params(form));
	console_add_ticket(form->console, params);
	view_call(form, "runbook.add", params, take_added);
	strlist_free(&to);
}

static struct view *open_add_form(struct console *console, const char *title)
{
	static struct form_field fields[ADD_FIELDS] = {
		[ADD_NAME] = {"Name", .help = "What people will call it.", .check = check_given},
		[ADD_COMMAND] = {"Command",
	                         .help = "Write {name} where a parameter's value belongs.",
	                         .check = check_given},
		[ADD_TARGETS] = {"VMs", .help = "web1,web2, or @tag for those that have it now.",
	                         .check = check_given},
		[ADD_TO] = {"Who may run it", .help = "Login names or %groups, between commas.",
	                    .check = check_given},
		[ADD_AGENTS] = {"Agents too", FIELD_CHOICE, "no|yes",
	                        .help = "Whether those people's agents may run it too."},
		[ADD_WHY] = {"Purpose", .help = "For the approver, and for those who will run it."},
		[ADD_DIRECTORY] = {"Directory", .help = "Blank means the account's home."},
		[ADD_TIMEOUT] = {"Time limit",
	                         .help = "Such as 90s or 5m. Blank means the usual one.",
	                         .check = form_check_duration},
		[ADD_PARALLEL] = {"Most at once", .help = "How many VMs. Blank means no limit.",
	                          .check = check_count},
		[ADD_STOP] = {STOP_FIELD},
	};
	static const struct form_type type = {fields, ADD_FIELDS, submit_runbook};

	for (size_t field = ADD_FIRST_PARAM; field < ADD_FIELDS; field++)
		fields[field] = (struct form_field){
			"Parameter", field > ADD_FIRST_PARAM ? FIELD_MORE : FIELD_TEXT,
			.check = check_param,
			.help = "name=pattern, such as unit=nginx|redis or days=[0-9]+. The whole "
				"value must match."};
	return form_open(console, &type, title, NULL);
}

void runbook_add(struct view *view)
{
	char *targets = vms_targets(view->console);

	form_set(open_add_form(view->console, "Ask for a runbook"), ADD_TARGETS, targets);
	free(targets);
}

void runbook_edit(struct view *view)
{
	json_t *runbook = view_subject(view), *params = json_object_get(runbook, "params"), *param;
	struct view *form = open_add_form(view->console, "Ask to change a runbook");
	size_t i;

	fill_from(form, ADD_NAME, runbook, "name");
	fill_from(form, ADD_COMMAND, runbook, "command");
	fill_from(form, ADD_TARGETS, runbook, "asked_targets");
	fill_from(form, ADD_TO, runbook, "to");
	fill_from(form, ADD_WHY, runbook, "justification");
	fill_from(form, ADD_DIRECTORY, runbook, "cwd");
	fill_from(form, ADD_TIMEOUT, runbook, "timeout_seconds");
	form_set(form, ADD_AGENTS, field_bool(runbook, "agents") ? "yes" : "no");
	form_set(form, ADD_STOP, field_bool(runbook, "stop_on_failure") ? "yes" : "no");
	if (field_int(runbook, "parallel", 0))
		fill_from(form, ADD_PARALLEL, runbook, "parallel");
	json_array_foreach (params, i, param) {
		char *text = xasprintf("%s=%s", field_text_or(param, "name", ""),
		                       field_text_or(param, "pattern", ""));

		form_set(form, ADD_FIRST_PARAM + i, text);
		free(text);
	}
}

static struct job **job_of(struct view *view)
{
	return view->state;
}

static void result_draw(struct view *view, struct rect area)
{
	job_render(*job_of(view));
	view_draw_content(view, area);
}

static void result_close(struct view *view)
{
	job_free(*job_of(view));
}

/* Its subject is the runbook, with what was typed, so that it can be run again. */
static const struct view_type result_view = {
	.title = "Runbook {name}",
	.contexts = IN_RUNBOOK_RUN | TEXT_CONTEXTS,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct job *),
	.close = result_close,
	.draw = result_draw,
};

/* The VMs come first, then the runbook's parameters, and then these. */
enum {
	RUN_WHY,
	RUN_TICKET,
	RUN_PARALLEL,
	RUN_PAUSE,
	RUN_STOP,
	RUN_TIMEOUT,
	RUN_LAST_FIELDS,
};

static void submit_run(struct view *form)
{
	struct console *console = form->console;
	json_t *runbook = json_deep_copy(form->subject), *param;
	json_t *params = json_object(), *values = json_array();
	char *label = xasprintf("%s $ ", form_get(form, 0));
	struct buf title = {0};
	size_t i;

	buf_addf(&title, "runbook %s", view_name(form));
	json_array_foreach (json_object_get(runbook, "params"), i, param) {
		const char *name = field_text_or(param, "name", ""), *value = form_get(form, 1 + i);

		set_text(param, "typed", value);
		json_array_append_new(
			values, json_pack("{ss so}", "name", name, "value", json_text(value)));
		buf_addf(&title, " %s=%s", name, value);
	}
	set_text(runbook, "typed", form_get(form, 0));
	set_text(params, "name", view_name(form));
	set_text(params, "targets", form_get(form, 0));
	json_object_set_new(params, "values", values);
	set_if_given(params, "why", form_get(form, 1 + i + RUN_WHY));
	set_if_given(params, "ticket", form_get(form, 1 + i + RUN_TICKET));
	set_count(params, "parallel", form_get(form, 1 + i + RUN_PARALLEL));
	set_seconds(params, "pause", form_get(form, 1 + i + RUN_PAUSE));
	set_bool(params, "stop_on_failure", form_is(form, 1 + i + RUN_STOP, "yes"));
	set_seconds(params, "timeout", form_get(form, 1 + i + RUN_TIMEOUT));
	if (form->parent && form->parent->type == &result_view)
		console_close(form->parent);
	else
		console_close(form);

	struct view *view = console_open(console, &result_view, runbook);

	view->pager.live = view->pager.follow = true;
	*job_of(view) = job_request(view, "runbook.run", params, label, title.data);
	free(label);
	buf_free(&title);
}

/* The marked VMs, or the selected one if the runbook is for it. The caller frees the text. */
static char *suggest_targets(const struct console *console, const json_t *runbook)
{
	struct strlist approved = {0};
	char *targets = vms_targets(console);

	field_list(runbook, "targets", &approved);
	if (field_given(runbook, "typed"))
		replace_string(&targets, field_text(runbook, "typed"));
	else if (approved.len &&
	         (!targets || (!strchr(targets, ',') && !strlist_has(&approved, targets))))
		replace_string(&targets, approved.len == 1 ? approved.items[0] : "");
	strlist_free(&approved);
	return targets;
}

/* Enter goes on to a field that is blank, unless its pattern looks as if that may be meant. */
static struct form_field field_for(const json_t *param)
{
	const char *pattern = field_text_or(param, "pattern", "");
	bool is_optional = *pattern && strchr("*?|", pattern[strlen(pattern) - 1]);

	return (struct form_field){field_text_or(param, "name", ""), .help = pattern,
	                           .check = is_optional ? NULL : check_given};
}

/* The fields borrow their texts from the form's subject. Only one such form is open at a time. */
void runbook_run(struct view *view)
{
	static const struct form_field last[RUN_LAST_FIELDS] = {
		[RUN_WHY] = {"Reason", .help = "For the record."},
		[RUN_TICKET] = {"Ticket", .help = "The incident or change that this belongs to."},
		[RUN_PARALLEL] = {"Most at once", .help = "How many VMs. Blank means as approved.",
	                          .check = check_count},
		[RUN_PAUSE] = {"Pause", .help = "Between batches, such as 30s. Blank means none.",
	                       .check = form_check_duration},
		[RUN_STOP] = {STOP_FIELD},
		[RUN_TIMEOUT] = {"Time limit", .help = "Blank means as approved.",
	                         .check = form_check_duration},
	};
	static struct form_field fields[1 + MAX_RUNBOOK_PARAMS + RUN_LAST_FIELDS];
	static struct form_type type = {fields, 0, submit_run};
	json_t *runbook = json_deep_copy(view_subject(view));
	json_t *params = json_object_get(runbook, "params"), *param;
	char *targets = suggest_targets(view->console, runbook);
	char *title = xasprintf("Run %s", view_name(view));
	size_t i;

	type.count = 0;
	fields[type.count++] = (struct form_field){
		"VMs", .help = field_text_or(runbook, "command", ""), .check = check_given};
	json_array_foreach (params, i, param)
		fields[type.count++] = field_for(param);
	for (i = 0; i < RUN_LAST_FIELDS; i++)
		fields[type.count++] = last[i];

	struct view *form = form_open(view->console, &type, title, runbook);

	form_set(form, 0, targets);
	json_array_foreach (params, i, param)
		form_set(form, 1 + i, field_text(param, "typed"));
	form_set(form, 1 + i + RUN_TICKET, view->console->ticket);
	form_set(form, 1 + i + RUN_STOP, field_bool(runbook, "stop_on_failure") ? "yes" : "no");
	if (targets && *targets && json_array_size(params))
		form_next(form);
	free(title);
	free(targets);
}
