#include "core/policy/gate_question.h"

#include "core/policy/run_kind.h"

const struct vm *route_target(const struct route *route)
{
	return route->len ? route->hops[route->len - 1] : NULL;
}

bool question_is_read_only(const struct gate_question *question)
{
	return question->rights.read_only || question->order->read_only;
}

enum vm_policy question_policy(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);

	return question->rights.policy > vm->policy ? question->rights.policy : vm->policy;
}

enum dialect gate_dialect(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);

	if (question->box_target.host)
		return question->box_target.dialect;
	return vm ? vm_dialect(vm) : DIALECT_BASH;
}

const struct judgement *gate_judgement(const struct gate_question *question)
{
	return order_judge(question->order, gate_dialect(question), question->rules);
}

bool is_proven_read(const struct gate_question *question)
{
	const struct judgement *judgement = gate_judgement(question);

	return judgement && judgement->verdict == VERDICT_READ_ONLY;
}

bool runs_as_follow(const struct gate_question *question)
{
	const struct order *order = question->order;

	/* Targets that take turns can't all go on for ever. */
	if (!order->kind->may_follow || order->parallel)
		return false;
	if (question->rights.agent || question->rights.actor->trigger != TRIGGER_MANUAL)
		return false;

	const struct judgement *judgement = gate_judgement(question);

	/* What the guard may stop has to be able to wait for a request with the others. */
	if (!judgement || judgement->guarded)
		return false;
	return order->follow || (judgement->goes_on && is_proven_read(question));
}

bool asks_for_long_read(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);
	int seconds = question->order->timeout_seconds;

	if (!question->order->timeout_asked || !is_proven_read(question))
		return false;
	if (!vm || question->box_target.host || !vm_is_strict(vm, question->now_ms))
		return false;
	return seconds > question->usual_timeout_seconds &&
	       seconds <= question->read_timeout_seconds;
}

int gate_timeout_seconds(const struct gate_question *question)
{
	const struct order *order = question->order;

	if (!order->timeout_asked && (order->follow || runs_as_follow(question)))
		return question->max_timeout_seconds;
	return order->timeout_seconds;
}
