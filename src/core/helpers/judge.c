#include "core/helpers/judge.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "core/helpers/judge_pool.h"

enum {
	/* A byte of a text may take this many in JSON, as an escape, in a marker or as a word. */
	JSON_GROWTH = 16
};

static struct judge_call new_call(unsigned type, bool (*read)(const struct message *, void *),
                                  void *context)
{
	return (struct judge_call){.request = {.type = type, .fields = json_object()},
	                           .read = read,
	                           .context = context};
}

static void set_data(struct judge_call *call, const struct buf *data)
{
	call->request.data = buf_str(data);
	call->request.len = data->len;
}

struct classifying {
	const struct classify_request *request;
	struct judgement *judgement;
	struct summary *summary;
};

static bool fits(const char *masked, const char *text)
{
	if (!masked || !text)
		return masked == text;
	return strlen(masked) <= most_masked_bytes(strlen(text));
}

static bool read_judgement(const struct message *reply, void *context)
{
	const struct classifying *asked = context;
	const struct classify_request *request = asked->request;
	struct summary *summary = asked->summary;

	if (!judge_read_judgement(reply->fields, strlen(request->line), asked->judgement, summary))
		return false;
	if (!summary)
		return true;
	if (fits(summary->command, request->command) &&
	    fits(summary->justification, request->justification))
		return true;
	judgement_free(asked->judgement);
	summary_clear(summary);
	return false;
}

bool judge_classify(const struct classify_request *request, struct judgement *judgement,
                    struct summary *summary, struct error *err)
{
	struct classifying asked = {request, judgement, request->masks ? summary : NULL};
	struct judge_call call = new_call(JUDGE_CLASSIFY, read_judgement, &asked);
	json_t *fields = call.request.fields;

	call.rules = request->rules;
	call.masks = request->masks;
	call.most = JSON_GROWTH * strlen(request->line);
	set_exact(fields, JUDGE_LINE, request->line);
	set_int(fields, JUDGE_DIALECT, request->dialect);
	if (request->directories && request->directories->len)
		set_list(fields, JUDGE_DIRECTORIES, request->directories);
	if (request->masks) {
		set_exact(fields, JUDGE_COMMAND, request->command);
		set_exact(fields, JUDGE_JUSTIFICATION, request->justification);
	}
	if (request->input)
		set_data(&call, request->input);
	return judge_call(&call, err);
}

struct masking {
	size_t len;
	struct buf *out;
	int64_t *count;
};

static bool read_masked(const struct message *reply, void *context)
{
	const struct masking *masking = context;

	return judge_read_masked(reply, masking->len, masking->out, masking->count);
}

bool judge_mask(const struct mask_request *request, struct buf *out, int64_t *count,
                struct error *err)
{
	int64_t uncounted = 0;
	struct masking masking = {request->len, out, count ? count : &uncounted};

	if (!request->len)
		return true;

	struct judge_call call = new_call(JUDGE_MASK, read_masked, &masking);

	call.masks = request->site;
	call.most = most_masked_bytes(request->len);
	call.request.data = request->text;
	call.request.len = request->len;
	set_int(call.request.fields, JUDGE_FORM, request->form);
	set_exact(call.request.fields, JUDGE_NAME, request->name);
	json_object_set_new(call.request.fields, JUDGE_RUN_MASKS, mask_spec_to_json(request->run));
	return judge_call(&call, err);
}

bool judge_mask_line(const struct mask_spec *site, const char *text, char **masked,
                     struct error *err)
{
	struct mask_request request = {.site = site, .form = MASK_AS_COMMAND, .text = text};
	struct buf out = {0};

	*masked = NULL;
	if (!text)
		return true;
	request.len = strlen(text);
	if (!judge_mask(&request, &out, NULL, err))
		return false;
	*masked = buf_take(&out);
	return true;
}

static void set_settings(struct judge_call *call, struct program_settings settings)
{
	set_text(call->request.fields, JUDGE_ADDED, settings.added);
	set_text(call->request.fields, JUDGE_DENIED, settings.denied);
}

static bool read_workspace_line(const struct message *reply, void *line)
{
	return judge_read_workspace_line(reply->fields, line);
}

bool judge_filter(const char *line, struct program_settings settings, struct workspace_line *out,
                  struct error *err)
{
	struct judge_call call = new_call(JUDGE_FILTER, read_workspace_line, out);

	call.most = JSON_GROWTH * strlen(line);
	set_exact(call.request.fields, JUDGE_LINE, line);
	set_settings(&call, settings);
	return judge_call(&call, err);
}

static bool read_programs(const struct message *reply, void *names)
{
	field_list(reply->fields, JUDGE_PROGRAMS, names);
	return json_is_array(json_object_get(reply->fields, JUDGE_PROGRAMS));
}

bool judge_list_programs(struct program_settings settings, struct strlist *names, struct error *err)
{
	struct judge_call call = new_call(JUDGE_LIST_PROGRAMS, read_programs, names);

	set_settings(&call, settings);
	return judge_call(&call, err);
}

static bool read_refusal(const struct message *reply, void *refusal)
{
	const char *message = field_text(reply->fields, JUDGE_REFUSAL);

	if (message)
		error_set(refusal, REASON_INVALID, "%s", message);
	return true;
}

static bool check(unsigned type, enum site_action action, const char *pattern, struct error *err)
{
	struct error refusal = {0};
	struct judge_call call = new_call(type, read_refusal, &refusal);

	set_int(call.request.fields, JUDGE_ACTION, action);
	set_exact(call.request.fields, JUDGE_PATTERN, pattern);
	if (!judge_call(&call, err))
		return false;
	if (refusal.reason)
		*err = refusal;
	return !refusal.reason;
}

bool judge_check_rule(enum site_action action, const char *pattern, struct error *err)
{
	return check(JUDGE_CHECK_RULE, action, pattern, err);
}

bool judge_check_mask(const char *pattern, struct error *err)
{
	return check(JUDGE_CHECK_MASK, SITE_NONE, pattern, err);
}

struct filling {
	size_t count;
	struct runbook_line *line;
	struct error refusal;
};

static bool read_runbook_line(const struct message *reply, void *context)
{
	struct filling *filling = context;

	return runbook_read_reply(reply->fields, filling->count, filling->line, &filling->refusal);
}

bool judge_runbook(const struct runbook_form *form, struct runbook_line *line, struct error *err)
{
	struct filling filling = {form->count, line, {0}};
	struct judge_call call = new_call(JUDGE_RUNBOOK, read_runbook_line, &filling);

	*line = (struct runbook_line){0};
	set_exact(call.request.fields, JUDGE_COMMAND, form->command);
	json_object_set_new(call.request.fields, JUDGE_PARAMS, runbook_form_params(form));
	if (!judge_call(&call, err)) {
		runbook_line_clear(line);
		return false;
	}
	if (filling.refusal.reason)
		*err = filling.refusal;
	return !filling.refusal.reason;
}

struct reporting {
	struct buf *out;
	int64_t *count;
	struct error *failed;
};

static bool read_report(const struct message *reply, void *context)
{
	const struct reporting *reporting = context;

	return judge_read_report(reply, reporting->out, reporting->count, reporting->failed);
}

bool judge_report(const struct report_request *request, struct buf *out, int64_t *count,
                  struct error *failed, struct error *err)
{
	struct reporting reporting = {out, count, failed};
	struct judge_call call = new_call(JUDGE_REPORT, read_report, &reporting);
	json_t *fields = call.request.fields;
	char *plan = plan_serialise(request->plan);

	call.masks = request->site;
	set_data(&call, request->printed);
	set_text(fields, JUDGE_PLAN, plan);
	set_text(fields, JUDGE_SCOPE, request->scope);
	set_int(fields, JUDGE_RUN, request->run_id);
	set_int(fields, JUDGE_OBSERVED_AT, request->observed_at);
	set_int(fields, JUDGE_SECONDS, request->seconds);
	set_int(fields, JUDGE_EXIT_CODE, request->exit_code);
	set_bool(fields, JUDGE_TIMED_OUT, request->timed_out);
	set_bool(fields, JUDGE_IS_CUT, request->is_cut);
	json_object_set_new(fields, JUDGE_RUN_MASKS, mask_spec_to_json(request->run));
	free(plan);
	return judge_call(&call, err);
}

struct previewing {
	json_t *report;
	int64_t *count;
};

static bool read_preview(const struct message *reply, void *context)
{
	struct previewing *previewing = context;

	previewing->report = judge_read_preview(reply->fields, previewing->count);
	return previewing->report;
}

json_t *judge_preview(const struct preview_request *request, int64_t *count, struct error *err)
{
	struct previewing previewing = {.count = count};
	struct judge_call call = new_call(JUDGE_PREVIEW, read_preview, &previewing);
	json_t *fields = call.request.fields;

	call.masks = request->site;
	call.most = MAX_PREVIEW_BYTES;
	set_data(&call, request->printed);
	set_exact(fields, JUDGE_COMMAND, request->command);
	set_bytes(fields, JUDGE_OUTPUT, request->output->data, request->output->len);
	set_bool(fields, JUDGE_IS_CUT, request->output_is_cut);
	set_list(fields, JUDGE_GAPS, &request->gaps);
	if (judge_call(&call, err))
		return previewing.report;
	json_decref(previewing.report);
	return NULL;
}

static bool read_diff(const struct message *reply, void *diff)
{
	return file_diff_read(reply, diff);
}

bool judge_diff(const struct mask_spec *site, const char *path, const struct buf *old,
                const struct buf *new, struct file_diff *diff, struct error *err)
{
	struct judge_call call = new_call(JUDGE_DIFF, read_diff, diff);
	struct buf both = SECRET_BUF;

	call.masks = site;
	set_exact(call.request.fields, JUDGE_NAME, path);
	if (old) {
		set_int(call.request.fields, JUDGE_OLD_BYTES, (int64_t)old->len);
		buf_add(&both, buf_str(old), old->len);
	}
	buf_add(&both, buf_str(new), new->len);
	set_data(&call, &both);

	bool ok = judge_call(&call, err);

	buf_free(&both);
	return ok;
}
