#include "kinds/workspace/command.h"

#include <string.h>

#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "core/scheduler/job.h"
#include "kinds/box/inside.h"
#include "kinds/command/command.h"
#include "kinds/workspace/credentialed/credentialed.h"
#include "kinds/workspace/credentialed/offer.h"
#include "kinds/workspace/host_requests.h"
#include "protocol/marker.h"

ORDER_LAYOUT(workspace_command, WORKSPACE_COMMAND_FIELDS);

/* A here-document is the usual way round workspace_write_file. Searching for the marker is fine. */
static void refuse_written_marker(const struct gate_question *question)
{
	struct order *order = question->order;
	const char *marker = marker_in(order->text, strlen(order->text));
	struct error why;

	if (!marker || gate_judgement(question)->verdict == VERDICT_READ_ONLY)
		return;
	error_set(&why, REASON_FORBIDDEN,
	          "The command has %s, which stands for text that you were not shown, and could "
	          "write it in that text's place. Leave those lines of the file alone. If you mean "
	          "the words themselves, split them with quotes, as in '[mas''ked]'.",
	          marker);
	order_set_refusal(order, &why);
}

bool workspace_command_complete(struct inventory *inventory, const struct gate_question *question,
                                const struct workspace_line *line, struct error *err)
{
	struct order *order = question->order;
	struct workspace_command *command = order->own;

	if (line->verdict == CLI_REFUSED)
		order_set_refusal(order, &line->refusal);
	refuse_written_marker(question);
	if (order->refusal)
		return true;
	if (line->verdict != CLI_CREDENTIALED)
		command->hint = xstrdup(line->hint);
	else if (!credential_offer(inventory, &question->rights, line, order, err))
		return false;
	/* git does much without a credential. Another CLI's failure may be hidden by a pipe. */
	command->hint_always = command->hint && line->cli != CLI_GIT;
	return true;
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct order *order = question->order;

	command_write_terms(order, terms);
	if (order->credentials.len)
		credentialed_wrap(question->box_target.box, order->own, terms);
	else
		inside_wrap_command(question->box_target.box, terms);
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
