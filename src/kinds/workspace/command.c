#include "kinds/workspace/command.h"

#include <string.h>

#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"
#include "judge/workspace/programs.h"
#include "kinds/box/target.h"
#include "kinds/command/command.h"
#include "kinds/workspace/credentialed/credentialed.h"
#include "kinds/workspace/credentialed/offer.h"
#include "kinds/workspace/host_requests.h"
#include "protocol/marker.h"

ORDER_LAYOUT(workspace_command, WORKSPACE_COMMAND_FIELDS);

/* A here-document is the usual way round workspace_write_file. Searching for the marker is fine. */
static void refuse_written_marker(struct order *order, enum dialect dialect,
                                  const struct site_rules *rules)
{
	const char *marker = marker_in(order->text, strlen(order->text));
	struct error why;

	if (!marker || order_judge(order, dialect, rules)->verdict == VERDICT_READ_ONLY)
		return;
	error_set(&why, REASON_FORBIDDEN,
	          "The command has %s, which stands for text that you were not shown, and could "
	          "write it in that text's place. Leave those lines of the file alone. If you mean "
	          "the words themselves, split them with quotes, as in '[mas''ked]'.",
	          marker);
	order_set_refusal(order, &why);
}

static void filter_programs(struct order *order, const struct config *config)
{
	struct error why;

	if (!programs_admit(order->text, workspace_program_settings(config), &why))
		order_set_refusal(order, &why);
}

static bool consider_credential(struct inventory *inventory, const struct rights *rights,
                                struct order *order, struct error *err)
{
	struct workspace_command *command = order->own;
	struct cli_line line;
	bool ok = true;

	cli_line_judge(order->text, &line);
	if (line.verdict == CLI_REFUSED)
		order_set_refusal(order, &line.refusal);
	else if (line.verdict == CLI_CREDENTIALED)
		ok = credential_offer(inventory, rights, &line, order, err);
	else
		command->hint = xstrdup(line.hint);
	/* git does much without a credential. Another CLI's failure may be hidden by a pipe. */
	command->hint_always = command->hint && line.cli != CLI_GIT;
	cli_line_free(&line);
	return ok;
}

struct order *workspace_command_order(struct sandboxes *sandboxes, const struct rights *rights,
                                      const struct box *box, const json_t *params,
                                      struct error *err)
{
	const struct config *config = sandboxes->config;
	struct order *order = order_parse(config, &workspace_command_kind, params, err);
	enum dialect dialect = box->has_bash ? DIALECT_BASH : DIALECT_SH;

	if (!order)
		return NULL;
	filter_programs(order, config);
	refuse_written_marker(order, dialect, config_site_rules(config));
	if (order->refusal || consider_credential(sandboxes->inventory, rights, order, err))
		return order;
	order_free(order);
	return NULL;
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct order *order = question->order;

	command_write_terms(order, terms);
	if (order->credentials.len)
		credentialed_wrap(question->box_target.box, order->own, terms);
	else
		box_wrap_command(&question->box_target, terms);
	host_requests_watch(question->box_target.box, terms);
}

static void explain_exit(const struct job *job, int exit_code, struct error *why)
{
	const struct workspace_command *command = job->batch->order->own;

	if (command->hint && (exit_code || command->hint_always))
		error_set(why, REASON_NONE, "%s", command->hint);
}

/* A workspace can harm nothing else, so this never waits, and its secrets are never stored. */
const struct run_kind workspace_command_kind = {
	.name = "command",
	.own = &workspace_command_layout,
	.parse = command_parse,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = command_judge,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.explain_exit = explain_exit,
	.take_trailer = host_requests_take_trailer,
};
