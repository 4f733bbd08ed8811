#include "kinds/command/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/order_pace.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "kinds/box/inside.h"
#include "kinds/install/install.h"
#include "kinds/script/check.h"
#include "kinds/script/findings.h"
#include "protocol/guarded_line.h"
#include "protocol/marker.h"

static const char by_line_text[] =
#include "remote/command/by_line.sh.inc"
	;

bool command_parse(struct order *order, const json_t *params, struct error *err)
{
	if (!order_parse_text(params, "command", MAX_COMMAND_BYTES, &order->text, err))
		return false;
	order->skips_guard = field_bool(params, "ask");
	if (!order->text[strspn(order->text, " \t\r\n")])
		return failure(err, REASON_INVALID, "The command is empty. Give one.");
	return true;
}

void command_judge(struct order *order, enum dialect dialect, const struct judge_site *site,
                   struct judgement *judgement)
{
	order_classify(order, order->text, &order->input, dialect, site, judgement);
	if (order->has_input && judgement->verdict != VERDICT_DESTRUCTIVE)
		judgement_overrule(
			judgement, VERDICT_DESTRUCTIVE,
			xasprintf("it gets %zu bytes of input that the line doesn't show",
		                  order->input.len));
	/* Input is held, whatever reads it. */
	if (order->has_input)
		judgement->guarded = false;
}

static bool check_markers(const struct gate_question *question, struct error *why)
{
	const char *text = question->order->text;
	const char *marker = marker_in(text, strlen(text));

	if (marker)
		return failure(
			why, REASON_FORBIDDEN,
			"The command has %s, which stands for text that was not shown. Put the "
			"real text there. If you mean the words themselves, split them with "
			"quotes, as in '[mas''ked]'.",
			marker);
	return check_input_markers(question, why);
}

/* One program that tells how the machine is doing and opens no file, with options at most. */
static bool only_asks_for_status(const char *text)
{
	static const char *const programs[] = {"df",    "free", "id",    "lsblk",  "lscpu",
	                                       "nproc", "true", "uname", "uptime", "vmstat"};

	if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789 -")])
		return false;

	char *program = xmemdup(text, strcspn(text, " "));
	bool listed = text_index(program, programs, ARRAY_LEN(programs)) >= 0;

	free(program);
	return listed;
}

static enum gate_action decide_on_line(const struct gate_question *question, struct error *why)
{
	struct gate_question asked = *question;

	if (!check_markers(question, why))
		return GATE_REFUSE;
	if (asked.among_workspaces && only_asks_for_status(question->order->text))
		asked.among_workspaces = false;
	return decide_by_verdict(&asked, why);
}

static struct gate_question ask_of_check(const struct gate_question *question)
{
	struct gate_question asked = *question;

	asked.order = order_check(question->order);
	return asked;
}

/* A check is held or refused with its command, before either has run anywhere. */
static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	enum gate_action action = decide_on_line(question, why);

	if (action == GATE_REFUSE || !question->order->check)
		return action;

	struct gate_question asked = ask_of_check(question);
	struct error cause;
	enum gate_action on_check = decide_on_line(&asked, &cause);

	if (on_check == GATE_RUN)
		return action;
	if (on_check == GATE_REFUSE)
		error_set(why, cause.reason, "The check is refused. %s", cause.message);
	else if (action == GATE_HOLD)
		error_set(why, cause.reason, "%s; in the check, %s", why->message, cause.message);
	else
		error_set(why, cause.reason, "in the check, %s", cause.message);
	return on_check;
}

static void note_target(const struct gate_question *question, json_t *findings)
{
	struct gate_question asked = ask_of_check(question);

	findings_note_scripts(question, findings);
	if (asked.order)
		findings_note_scripts(&asked, findings);
}

static enum run_cap cap(const struct gate_question *question)
{
	return runs_as_follow(question) ? RUN_CAP_FOLLOWS : RUN_CAP_NONE;
}

static void pass_lines_at_once(struct permit_terms *terms)
{
	struct buf script = SECRET_BUF;

	script_line_add(&script, by_line_text);
	script.data[script.len - 1] = ' ';
	buf_adds(&script, terms->script);
	free_wiped(terms->script);
	terms->script = buf_take(&script);
}

void command_write_terms(const struct order *order, struct permit_terms *terms)
{
	terms->script = xstrdup(order->text);
	terms->output_of_command = xstrdup(order->text);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct judgement *judgement = gate_judgement(question);

	command_write_terms(question->order, terms);
	/* Not every sh hands a function the variables that are set before its name. */
	if (runs_as_follow(question) && is_proven_read(question) && terms->dialect == DIALECT_BASH)
		pass_lines_at_once(terms);
	script_check_first(question, terms);
	/* Neither the VM's sudo password nor its packages are any business of a sandbox. */
	if (question->box_target.host) {
		inside_wrap_command(question->box_target.box, terms);
		return;
	}
	terms->escalates = judgement->escalates;
	terms->tools = install_candidates(judgement);
	terms->guarded = runs_guarded(question);
	if (!terms->guarded)
		return;
	free_wiped(terms->script);
	terms->script = judgement_guarded_line(judgement, question->order->text, terms->dialect);
}

const struct run_kind command_kind = {
	.name = "command",
	.parse = command_parse,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.judge = command_judge,
	.waits = true,
	.repeats = true,
	.tries_guard = true,
	.may_follow = true,
	.check_kind = &check_kind,
	.cap = cap,
	.note_target = note_target,
	.complete_terms = complete_terms,
	.take_trailer = script_check_conclude,
	.most_stored = MAX_STORED_STDOUT,
	.lacks_tool = install_for,
	.free_state = install_free_state,
};

/* It waits only as part of its command's request. */
const struct run_kind check_kind = {
	.name = "check",
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide_on_line,
	.judge = command_judge,
	.waits = true,
	.tries_guard = true,
	.complete_terms = complete_terms,
	.take_trailer = script_check_conclude,
	.most_stored = MAX_STORED_STDOUT,
	.lacks_tool = install_for,
	.free_state = install_free_state,
};
