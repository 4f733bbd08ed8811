#include "core/policy/gate_question.h"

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
