/*
 * sandboxvm-judge reads what callers, VMs and clouds wrote: it judges command lines, masks texts
 * and makes the reports of the catalog and of previews. It has no files and no network, and answers
 * one request at a time.
 */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "catalog/report.h"
#include "helpers/common/start.h"
#include "helpers/judge/file_diff.h"
#include "helpers/judge/preview.h"
#include "judge/classify.h"
#include "judge/runbook/template.h"
#include "judge/workspace/cli_line.h"
#include "judge/workspace/programs.h"
#include "protocol/judge_messages.h"
#include "protocol/marker.h"

struct exchange {
	struct message_socket *service;
	const struct message *request;
	const struct site_rules *rules;
	struct mask_rules *masks;
	json_t *fields; /* of the reply */
	struct buf data;
};

/* Adds the number of secrets to *count. */
static char *masked_line(struct mask_rules *masks, const char *text, int64_t *count)
{
	struct buf masked = {0};

	if (!text)
		return NULL;
	*count += mask_command(masks, text, strlen(text), &masked);
	return buf_take(&masked);
}

static void summarise(struct exchange *exchange, const char *why, struct summary *summary)
{
	char *command = field_exact(exchange->request->fields, JUDGE_COMMAND);
	char *justification = field_exact(exchange->request->fields, JUDGE_JUSTIFICATION);
	int64_t elsewhere = 0;

	summary->command = masked_line(exchange->masks, command, &summary->masked);
	summary->justification = masked_line(exchange->masks, justification, &elsewhere);

	char *cause = marker_hide_quotes(why, command, summary->command);

	summary->why = masked_line(exchange->masks, cause, &elsewhere);
	free_wiped(cause);
	free_wiped(command);
	free_wiped(justification);
}

static void answer_classify(struct exchange *exchange)
{
	const struct message *request = exchange->request;
	char *line = field_exact(request->fields, JUDGE_LINE);
	enum dialect dialect = (enum dialect)field_int(request->fields, JUDGE_DIALECT, DIALECT_SH);
	bool summarises = field_given(request->fields, JUDGE_COMMAND);
	struct judgement judgement;
	struct summary summary = {0};
	struct strlist directories = {0};

	field_list(request->fields, JUDGE_DIRECTORIES, &directories);
	classify_in(&directories, line, strlen(line), dialect, exchange->rules, &judgement);
	classify_input(&directories, request->data, request->len, exchange->rules, &judgement);
	if (summarises)
		summarise(exchange, judgement.why, &summary);
	exchange->fields = judge_write_judgement(&judgement, summarises ? &summary : NULL);
	summary_clear(&summary);
	judgement_free(&judgement);
	strlist_free(&directories);
	free_wiped(line);
}

static unsigned mask_by_name(struct exchange *exchange,
                             void (*expect)(struct masker *masker, const char *name))
{
	char *name = field_exact(exchange->request->fields, JUDGE_NAME);
	struct masker *masker = masker_new(exchange->masks);

	expect(masker, name);
	masker_feed(masker, exchange->request->data, exchange->request->len, &exchange->data);
	masker_finish(masker, &exchange->data);

	unsigned count = masker_count(masker);

	masker_free(masker);
	free(name);
	return count;
}

static void answer_mask(struct exchange *exchange)
{
	const struct message *request = exchange->request;
	int64_t form = field_int(request->fields, JUDGE_FORM, MASK_AS_TEXT);
	unsigned count;

	if (form == MASK_AS_CODE)
		count = mask_by_name(exchange, masker_expect_code);
	else if (form == MASK_AS_FILE)
		count = mask_by_name(exchange, masker_expect_file);
	else if (form == MASK_AS_COMMAND)
		count = mask_command(exchange->masks, request->data, request->len, &exchange->data);
	else
		count = mask_text(exchange->masks, request->data, request->len, &exchange->data);
	exchange->fields = json_object();
	set_int(exchange->fields, JUDGE_COUNT, count);
}

static struct program_settings settings_of(const struct message *request)
{
	return (struct program_settings){field_text(request->fields, JUDGE_ADDED),
	                                 field_text(request->fields, JUDGE_DENIED)};
}

static void answer_filter(struct exchange *exchange)
{
	char *text = field_exact(exchange->request->fields, JUDGE_LINE);
	struct cli_line line = {.verdict = CLI_REFUSED};

	if (programs_admit(text, settings_of(exchange->request), &line.refusal))
		cli_line_judge(text, &line);
	exchange->fields = judge_write_workspace_line(&(struct workspace_line){
		.verdict = line.verdict,
		.cli = line.cli,
		.argv = line.argv,
		.url = line.git.repository_is_url ? line.git.repository : NULL,
		.hint = line.hint,
		.refusal = line.refusal,
	});
	cli_line_free(&line);
	free_wiped(text);
}

static void answer_list_programs(struct exchange *exchange)
{
	struct strlist names = programs_list(settings_of(exchange->request));

	exchange->fields = json_object();
	set_list(exchange->fields, JUDGE_PROGRAMS, &names);
	strlist_free(&names);
}

static bool add_rule(struct site_rules *rules, const json_t *rule, struct error *err)
{
	char *pattern = field_exact(rule, JUDGE_PATTERN), *note = field_exact(rule, JUDGE_NOTE);
	enum site_action action = (enum site_action)field_int(rule, JUDGE_ACTION, SITE_FORBID);
	bool ok = site_rules_add(rules, action, pattern, note, err);

	free(pattern);
	free(note);
	return ok;
}

static void answer_check_rule(struct exchange *exchange)
{
	struct site_rules *rules = site_rules_new();
	struct error why;

	exchange->fields = json_object();
	if (!add_rule(rules, exchange->request->fields, &why))
		set_text(exchange->fields, JUDGE_REFUSAL, why.message);
	site_rules_free(rules);
}

static void answer_check_mask(struct exchange *exchange)
{
	char *pattern = field_exact(exchange->request->fields, JUDGE_PATTERN);
	struct error why;

	exchange->fields = json_object();
	if (!mask_pattern_check(pattern, &why))
		set_text(exchange->fields, JUDGE_REFUSAL, why.message);
	free(pattern);
}

/* The service has checked it. */
static void read_plan(const struct message *request, struct plan *plan)
{
	const char *text = field_text_or(request->fields, JUDGE_PLAN, "");
	struct error err;

	if (!plan_parse(plan, text, strlen(text), &err))
		_exit(EXIT_USAGE);
}

static void answer_report(struct exchange *exchange)
{
	const json_t *fields = exchange->request->fields;
	int64_t exit_code = field_int(fields, JUDGE_EXIT_CODE, 0);
	struct plan plan;

	read_plan(exchange->request, &plan);

	struct report report =
		report_new(&plan, exchange->masks, field_int(fields, JUDGE_OBSERVED_AT, 0),
	                   (int)field_int(fields, JUDGE_SECONDS, 0));

	report_read(&report, exchange->request->data, exchange->request->len);
	report.applied[CAP_BYTES] |= field_bool(fields, JUDGE_IS_CUT);
	if (field_bool(fields, JUDGE_TIMED_OUT))
		report.applied[CAP_SECONDS] = true;
	else if (exit_code > 0)
		report_gap(&report, "The VM's shell ended early, with exit code %d.",
		           (int)exit_code);

	json_t *object = report_to_json(&report, field_text(fields, JUDGE_SCOPE),
	                                field_int(fields, JUDGE_RUN, 0));

	json_append(&exchange->data, object);
	exchange->fields = json_object();
	set_int(exchange->fields, JUDGE_COUNT, report.masked);
	if (report.error.reason)
		json_object_set_new(exchange->fields, JUDGE_ERROR, error_to_json(&report.error));
	json_decref(object);
	report_free(&report);
}

static void answer_preview(struct exchange *exchange)
{
	const struct message *request = exchange->request;
	char *command = field_exact(request->fields, JUDGE_COMMAND);
	struct buf output = SECRET_BUF;
	struct strlist gaps = {0};
	struct rehearsal rehearsal = {
		.command = command,
		.lines = request->data,
		.lines_len = request->len,
		.output = &output,
		.output_is_cut = field_bool(request->fields, JUDGE_IS_CUT),
		.gaps = &gaps,
	};
	int64_t masked = 0;

	field_bytes(request->fields, JUDGE_OUTPUT, &output);
	field_list(request->fields, JUDGE_GAPS, &gaps);
	exchange->fields = json_object();
	json_object_set_new(exchange->fields, JUDGE_PREVIEW_REPORT,
	                    preview_read(&rehearsal, exchange->masks, &masked));
	set_int(exchange->fields, JUDGE_COUNT, masked);
	strlist_free(&gaps);
	buf_free(&output);
	free_wiped(command);
}

static void answer_diff(struct exchange *exchange)
{
	const struct message *request = exchange->request;
	size_t old_len = (size_t)field_int(request->fields, JUDGE_OLD_BYTES, 0);
	bool exists = field_given(request->fields, JUDGE_OLD_BYTES);
	char *path = field_exact(request->fields, JUDGE_NAME);
	struct buf old = SECRET_BUF, new = SECRET_BUF;
	struct file_diff diff = {0};

	buf_add(&old, request->data, old_len);
	buf_add(&new, request->data + old_len, request->len - old_len);
	file_diff_make(exchange->masks, path, exists ? &old : NULL, &new, &diff);
	exchange->fields = file_diff_write(&diff);
	exchange->data = diff.text;
	buf_free(&old);
	buf_free(&new);
	free(path);
}

static void answer_runbook(struct exchange *exchange)
{
	const json_t *fields = exchange->request->fields;
	char *command = field_exact(fields, JUDGE_COMMAND);
	struct runbook_form form;
	struct runbook_line line;
	struct error why;

	/* The service has checked it. */
	if (!command ||
	    !runbook_form_read(&form, command, json_object_get(fields, JUDGE_PARAMS), &why))
		_exit(EXIT_USAGE);

	bool is_filled = template_fill(&form, &line, &why);

	exchange->fields = runbook_write_reply(&line, is_filled ? NULL : &why);
	runbook_line_clear(&line);
	runbook_form_clear(&form);
	free_wiped(command);
}

static void (*const answers[])(struct exchange *exchange) = {
	[JUDGE_CLASSIFY] = answer_classify,     [JUDGE_MASK] = answer_mask,
	[JUDGE_FILTER] = answer_filter,         [JUDGE_LIST_PROGRAMS] = answer_list_programs,
	[JUDGE_CHECK_RULE] = answer_check_rule, [JUDGE_CHECK_MASK] = answer_check_mask,
	[JUDGE_REPORT] = answer_report,         [JUDGE_PREVIEW] = answer_preview,
	[JUDGE_RUNBOOK] = answer_runbook,       [JUDGE_DIFF] = answer_diff,
};

/* A rule that was dropped would let through what it forbids. */
static void renew_rules(struct site_rules **rules, const json_t *list)
{
	struct error err;

	if (!list)
		return;
	site_rules_free(*rules);
	*rules = site_rules_new();
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!add_rule(*rules, json_array_get(list, i), &err))
			_exit(EXIT_USAGE);
}

/* Replaces *masks if there is a spec. site is as for mask_rules_from_spec. */
static void renew_masks(struct mask_rules **masks, const json_t *object, struct mask_rules *site)
{
	if (!object)
		return;

	struct mask_spec *spec = mask_spec_from_json(object);

	if (!spec)
		_exit(EXIT_USAGE);
	mask_rules_release(*masks);
	*masks = mask_rules_from_spec(spec, site);
	mask_spec_release(spec);
}

static void answer(struct exchange *exchange)
{
	unsigned type = exchange->request->type;

	if (type >= ARRAY_LEN(answers) || !answers[type])
		_exit(EXIT_USAGE);
	answers[type](exchange);
	helper_send(exchange->service, &(struct message){type, exchange->fields,
	                                                 exchange->data.data, exchange->data.len});
	buf_free(&exchange->data);
}

static void exit_if_orphaned(int number UNUSED)
{
	if (poll(&(struct pollfd){.fd = HELPER_FD}, 1, 0) > 0)
		_exit(EXIT_DONE);
}

/* A site's pattern can take hours on some text, and a service that has died can't end that. */
static void watch_for_orphaning(void)
{
	struct sigaction action = {.sa_handler = exit_if_orphaned, .sa_flags = SA_RESTART};
	struct itimerval every_busy_second = {.it_interval.tv_sec = 1, .it_value.tv_sec = 1};

	sigaction(SIGVTALRM, &action, NULL);
	setitimer(ITIMER_VIRTUAL, &every_busy_second, NULL);
}

int main(int argc, char **argv UNUSED)
{
	struct message_socket service;
	struct site_rules *rules = NULL;
	struct mask_rules *site_masks = NULL;

	helper_begin(argc, &service);
	tzset();
	watch_for_orphaning();
	helper_confine(&service, &(struct confinement){0});
	for (;;) {
		struct mask_rules *run_masks = NULL;
		struct message request;

		helper_receive(&service, &request);
		renew_rules(&rules, json_object_get(request.fields, JUDGE_RULES));
		renew_masks(&site_masks, json_object_get(request.fields, JUDGE_SITE_MASKS), NULL);
		renew_masks(&run_masks, json_object_get(request.fields, JUDGE_RUN_MASKS),
		            site_masks);
		answer(&(struct exchange){.service = &service,
		                          .request = &request,
		                          .rules = rules,
		                          .masks = run_masks ? run_masks : site_masks,
		                          .data = SECRET_BUF});
		mask_rules_release(run_masks);
		message_forget(&service);
	}
}
