#include "kinds/box/operation.h"

#include "base/text.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"

static const char name[] = "container";

bool order_is_box_operation(const struct order *order)
{
	return text_equal(order->kind->name, name);
}

/* A workspace's person, or its group's administrator, may suspend or delete it. */
static bool may_operate(const struct gate_question *question, struct error *why)
{
	if (question->box_target.workspace && question->box_target.granted)
		return check_knows_workspaces(question, why);
	return check_may_use(question, why);
}

/* One that is yet to be made is asked of its group. */
static bool may_change_workspace(const struct gate_question *question, struct error *why)
{
	if (!question->box_target.workspace)
		return check_may_have_workspace(question, why);
	return check_owns_workspace(question, why);
}

static bool check_is_box(const struct gate_question *question, struct error *why)
{
	if (!question->box_target.host)
		return failure(why, REASON_INVALID, "%s is not a sandbox or a group.",
		               question->target);
	return true;
}

static bool check_target(const struct gate_question *question, struct error *why)
{
	if (!check_route(question, why))
		return false;
	return check_is_box(question, why);
}

/* Its VM may be disabled: that is one of the causes for a halt. */
static bool check_halt_target(const struct gate_question *question, struct error *why)
{
	if (!check_jump_hosts(question, why))
		return false;
	if (!check_pinned(question, why))
		return false;
	return check_is_box(question, why);
}

bool check_policy_allows_boxes(const struct gate_question *question, struct error *why)
{
	if (question_policy(question) == POLICY_CATALOG)
		return failure(why, REASON_CATALOG_ONLY,
		               "Policy catalog is in force on %s, which allows no sandboxes. Use "
		               "another VM, or ask an administrator.",
		               route_target(&question->route)->name);
	return true;
}

static enum gate_action decide_look(const struct gate_question *question, struct error *why)
{
	if (!check_policy_allows_boxes(question, why))
		return GATE_REFUSE;
	return GATE_RUN;
}

static enum gate_action decide_change(const struct gate_question *question, struct error *why)
{
	if (!check_policy_allows_boxes(question, why))
		return GATE_REFUSE;
	if (!question_is_read_only(question))
		return GATE_RUN;
	error_set(why, REASON_READ_ONLY, "Rejected, since this context is read-only and would %s.",
	          question->order->text);
	return GATE_REFUSE;
}

const struct run_kind box_look_kind = {
	.name = name,
	.may_ask = may_operate,
	.check_target = check_target,
	.decide = decide_look,
	.most_stored = MAX_STORED_STDOUT,
};

const struct run_kind box_change_kind = {
	.name = name,
	.may_ask = may_operate,
	.check_target = check_target,
	.decide = decide_change,
	.destructive = true,
	.most_stored = MAX_STORED_STDOUT,
};

const struct run_kind box_halt_kind = {
	.name = name,
	.may_ask = may_operate,
	.check_target = check_halt_target,
	.decide = decide_to_run,
	.ignores_kill_switch = true,
	.destructive = true,
	.most_stored = MAX_STORED_STDOUT,
};

const struct run_kind workspace_change_kind = {
	.name = name,
	.may_ask = may_change_workspace,
	.check_target = check_target,
	.decide = decide_change,
	.destructive = true,
	.most_stored = MAX_STORED_STDOUT,
};
