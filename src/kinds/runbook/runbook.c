#include "kinds/runbook/runbook.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/approvals/runbooks.h"
#include "core/helpers/judge.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "kinds/script/findings.h"
#include "protocol/marker.h"

enum {
	MAX_GRANTEES = 32
};

#define RUNBOOK_ORDER_FIELDS(X) \
	X(JSON, params) /* [{name, pattern, warning}], unmasked */ \
	X(TEXT, sample) /* the line with a word in each parameter's place, for the classifier */

struct runbook_order {
	RUNBOOK_ORDER_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(runbook_order, RUNBOOK_ORDER_FIELDS);

static bool read_grantees(const json_t *params, struct strlist *to, struct error *err)
{
	field_list(params, "to", to);
	if (!to->len || to->len > MAX_GRANTEES)
		return failure(err, REASON_INVALID,
		               "Say who may run it: from 1 to %d login names or %%groups.",
		               MAX_GRANTEES);
	for (size_t i = 0; i < to->len; i++)
		if (!subject_check(to->items[i], err))
			return false;
	return true;
}

static bool parse(struct order *order, const json_t *params, struct error *err)
{
	struct runbook_order *own = order->own;
	struct runbook_form form = {0};
	struct strlist to = {0};
	bool ok = false;

	if (!name_check("runbook", field_text(params, "name"), err))
		goto out;
	if (!order_parse_text(params, "command", MAX_COMMAND_BYTES, &order->text, err))
		goto out;
	if (!read_grantees(params, &to, err))
		goto out;
	if (!runbook_form_read(&form, order->text, json_object_get(params, "params"), err))
		goto out;
	own->params = json_array();
	for (size_t i = 0; i < form.count; i++)
		json_array_append_new(own->params, json_pack("{ss ss}", "name", form.params[i].name,
		                                             "pattern", form.params[i].pattern));
	order->runbook = xstrdup(field_text(params, "name"));
	order->runbook_terms =
		json_pack("{so sb ss}", "to", json_list(&to), "agents",
	                  field_bool(params, "agents"), "targets", field_text(params, "targets"));
	ok = true;
out:
	runbook_form_clear(&form);
	strlist_free(&to);
	return ok;
}

/* The record gets a masked copy. */
static bool note_params(struct order *order, const struct runbook_line *line,
                        const struct mask_spec *masks, struct error *err)
{
	struct runbook_order *own = order->own;
	json_t *recorded = json_array(), *param;
	size_t i;

	json_object_set_new(order->runbook_terms, "params", recorded);
	json_array_foreach (own->params, i, param) {
		const char *warning = line->warnings.items[i];
		char *masked;

		if (!judge_mask_line(masks, field_text(param, "pattern"), &masked, err))
			return false;
		set_text(param, "warning", *warning ? warning : NULL);
		json_array_append_new(recorded, json_deep_copy(param));
		set_text(json_array_get(recorded, i), "pattern", masked);
		free(masked);
	}
	return true;
}

bool runbook_examine(struct order *order, const struct mask_spec *masks, struct error *err)
{
	struct runbook_order *own = order->own;
	struct runbook_line line = {0};
	struct runbook_form form;
	bool ok = false;

	if (!runbook_form_read(&form, order->text, own->params, err))
		goto out;
	if (!judge_runbook(&form, &line, err))
		goto out;
	own->sample = xstrdup(line.text);
	ok = note_params(order, &line, masks, err);
out:
	runbook_line_clear(&line);
	runbook_form_clear(&form);
	return ok;
}

static bool refuse_value(const struct order *runbook, const struct runbook_form *form,
                         const char *problem, const char *name, struct error *err)
{
	struct buf usage = {0};

	for (size_t i = 0; i < form->count; i++)
		buf_addf(&usage, " %s=VALUE", form->params[i].name);
	error_set(err, REASON_INVALID, "The parameter %s %s. The runbook %s takes%s.",
	          clip(name, 80), problem, runbook->runbook, usage.len ? usage.data : " none");
	buf_free(&usage);
	return false;
}

static bool read_value(const struct order *runbook, const json_t *item, struct runbook_form *form,
                       struct error *err)
{
	const char *name = field_text_or(item, "name", "");
	struct runbook_param *param = form->params, *end = param + form->count;

	while (param < end && !text_equal(param->name, name))
		param++;
	if (param == end)
		return refuse_value(runbook, form, "is unknown", name, err);
	if (param->value)
		return refuse_value(runbook, form, "is given twice", name, err);
	param->value = field_exact(item, "value");
	if (!param->value || strlen(param->value) > MAX_RUNBOOK_VALUE_BYTES)
		return failure(err, REASON_INVALID,
		               "The parameter %s takes a text of at most %d bytes, without NUL.",
		               name, MAX_RUNBOOK_VALUE_BYTES);
	return true;
}

bool runbook_read_values(const struct order *runbook, const json_t *values,
                         struct runbook_form *form, struct error *err)
{
	const struct runbook_order *own = runbook->own;
	const json_t *item;
	size_t i;

	if (!runbook_form_read(form, runbook->text, own->params, err))
		return false;
	json_array_foreach (values, i, item)
		if (!read_value(runbook, item, form, err))
			return false;
	for (i = 0; i < form->count; i++)
		if (!form->params[i].value)
			return refuse_value(runbook, form, "is missing", form->params[i].name, err);
	return true;
}

bool runbook_bind(const struct order *runbook, struct order *order, struct error *err)
{
	if (order->timeout_asked && order->timeout_seconds > runbook->timeout_seconds)
		return failure(err, REASON_FORBIDDEN,
		               "The runbook %s was approved with a time limit of %d s. Ask for no "
		               "more.",
		               runbook->runbook, runbook->timeout_seconds);
	if (!order->timeout_asked) {
		order->timeout_seconds = runbook->timeout_seconds;
		order->timeout_asked = runbook->timeout_asked;
	}
	if (runbook->parallel && (!order->parallel || order->parallel > runbook->parallel))
		order->parallel = runbook->parallel;
	order->stop_on_failure |= runbook->stop_on_failure;
	order->cwd = xstrdup(runbook->cwd);
	return true;
}

static bool may_ask(const struct gate_question *question, struct error *why)
{
	if (!check_may_use(question, why))
		return false;
	return check_is_free_person(question, "add a runbook", why);
}

static void judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct runbook_order *own = order->own;

	order_classify(order, own->sample, NULL, dialect, site, judgement);
	if (text_equal(own->sample, order->text))
		return;
	/* The marks are places in the sample, and only a finished line can be proven to read. */
	judgement->mark_count = 0;
	if (judgement->verdict == VERDICT_READ_ONLY)
		judgement_overrule(judgement, VERDICT_UNRECOGNIZED,
		                   xstrdup("what it does depends on its parameters"));
}

static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	const struct judgement *judgement = gate_judgement(question);
	const struct order *order = question->order;
	const char *marker = marker_in(order->text, strlen(order->text));

	if (marker) {
		error_set(why, REASON_FORBIDDEN,
		          "The command has %s, which stands for text that was not shown. Put the "
		          "real text there.",
		          marker);
		return GATE_REFUSE;
	}
	if (!check_verdict(question, why))
		return GATE_REFUSE;
	error_set(why, REASON_NEEDS_APPROVAL,
	          "the runbook %s would run unasked from then on, and %s", order->runbook,
	          judgement->site == SITE_HOLD ? judgement->site_why : judgement->why);
	return GATE_HOLD;
}

static void note_target(const struct gate_question *question, json_t *findings)
{
	const struct judgement *judgement = gate_judgement(question);

	findings_note_scripts(question, findings);
	if (judgement->site == SITE_HOLD)
		set_text(findings, FINDING_SITE_HOLD, judgement->site_why);
}

static void describe(struct kind_state *state UNUSED, const struct order *order, json_t *request)
{
	const struct runbook_order *own = order->own;

	json_object_set_new(json_object_get(request, "runbook_terms"), "params",
	                    json_deep_copy(own->params));
}

const struct run_kind runbook_kind = {
	.name = "runbook",
	.own = &runbook_order_layout,
	.parse = parse,
	.may_ask = may_ask,
	.check_target = check_vm,
	.decide = decide,
	.judge = judge,
	.waits = true,
	.only_grants = true,
	.note_target = note_target,
	.describe = describe,
};
