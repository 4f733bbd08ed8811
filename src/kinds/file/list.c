#include "kinds/file/list.h"

#include <limits.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "kinds/file/file.h"

static bool parse(struct order *order, const json_t *params, struct error *err)
{
	struct file_order *file = order->own;
	struct buf text = {0}, body = {0};
	char *prefix = NULL;
	bool ok = false;

	if (!field_given(params, "path"))
		file->path = xstrdup(".");
	else if (!order_parse_text(params, "path", PATH_MAX - 1, &file->path, err))
		goto out;
	if (text_equal(file->path, "~"))
		replace_string(&file->path, "~/");
	if (field_given(params, "prefix") && !field_is(params, "prefix", "") &&
	    !order_parse_text(params, "prefix", NAME_MAX, &prefix, err))
		goto out;
	file->sudo = field_bool(params, "sudo");
	file->may_wait = field_bool(params, "ask");
	file_add_title(&text, order);
	if (prefix) {
		buf_adds(&text, " --prefix ");
		shell_quote(&text, prefix);
	}
	order->text = buf_take(&text);
	script_list(&body, prefix);
	order->script = script_for_path(file->path, file->sudo, &body);
	ok = true;
out:
	buf_free(&body);
	free(prefix);
	return ok;
}

static void judge(struct order *order, enum dialect dialect UNUSED, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct file_order *file = order->own;

	file_judge_as(order, "ls", file->path, file->sudo, site, judgement);
	judgement_overrule(judgement, VERDICT_READ_ONLY, xstrdup("it only lists a directory"));
}

/* A key that completes a path must not wake an approver. */
static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	const struct file_order *file = question->order->own;
	enum gate_action action = decide_by_verdict(question, why);

	if (action != GATE_HOLD || file->may_wait)
		return action;
	error_set(why, REASON_FORBIDDEN,
	          "Listing this needs approval: %s. `sandboxvm ls` asks for it.", why->message);
	return GATE_REFUSE;
}

const struct run_kind list_kind = {
	.name = "list",
	.own = &file_order_layout,
	.parse = parse,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.judge = judge,
	.waits = true,
	.complete_terms = file_complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.explain_exit = file_explain_exit,
};
