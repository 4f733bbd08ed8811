#include "core/policy/verdicts.h"

#include <string.h>

#include "core/policy/checks.h"
#include "core/policy/run_kind.h"

static bool is_contained(const struct gate_question *question)
{
	return question->box_target.host && !question->box_target.exposure;
}

bool check_verdict(const struct gate_question *question, struct error *why)
{
	const struct judgement *judgement = gate_judgement(question);
	const struct vm *vm = route_target(&question->route);
	const struct order *order = question->order;

	if (judgement->escalates && !vm->allow_sudo && !is_contained(question))
		return failure(why, REASON_SUDO_NOT_ALLOWED,
		               "The command escalates privileges, and allow_sudo is off on %s. Run "
		               "it without sudo, su, doas, pkexec or run0.",
		               vm->name);
	if (judgement->site == SITE_FORBID)
		return failure(why, REASON_FORBIDDEN,
		               "Forbidden here, and no approval can change that: %s",
		               judgement->site_why);
	if (question_policy(question) == POLICY_CATALOG)
		return failure(why, REASON_CATALOG_ONLY,
		               "Policy catalog is in force on %s, which takes no commands and no "
		               "file access. `sandboxvm catalog list` shows what can run there.",
		               vm->name);
	if (order->timeout_asked && order->timeout_seconds > question->max_timeout_seconds)
		return failure(why, REASON_INVALID,
		               "The time limit can be at most %d s "
		               "(sandbox_command_timeout_max_seconds). Ask for less.",
		               question->max_timeout_seconds);
	if (question_is_read_only(question) && judgement->verdict != VERDICT_READ_ONLY)
		return failure(why, REASON_READ_ONLY,
		               "Rejected without approval, since this context is read-only: %s. "
		               "Use a command that only reads.",
		               judgement->why);
	return true;
}

static bool needs_guard(const struct gate_question *question)
{
	if (!gate_judgement(question)->guarded || is_contained(question))
		return false;
	return vm_is_strict(route_target(&question->route), question->now_ms);
}

bool runs_guarded(const struct gate_question *question)
{
	return needs_guard(question) && !question->approved;
}

bool target_lacks_guard(const struct gate_question *question)
{
	const char *why;

	if (!question->order->kind->tries_guard || question->box_target.host)
		return false;
	if (!needs_guard(question) || question_policy(question) != POLICY_OPEN)
		return false;
	return vm_guard(route_target(&question->route), &why) == GUARD_ABSENT;
}

bool hold_for_lack_of_guard(const char *unproven, const char *vm, const char *sentence,
                            struct error *why)
{
	size_t len = strlen(sentence);

	/* A cause has no full stop of its own. */
	if (len && sentence[len - 1] == '.')
		len--;
	return failure(why, REASON_NEEDS_APPROVAL, "%s, and %s has no guard: %.*s", unproven, vm,
	               (int)len, sentence);
}

static bool may_try_under_guard(const struct gate_question *question, struct error *why)
{
	const struct vm *vm = route_target(&question->route);
	const struct order *order = question->order;
	const char *unproven = gate_judgement(question)->why, *absent;

	if (!order->kind->tries_guard || order->break_glass)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", unproven);
	if (question->box_target.host)
		return failure(why, REASON_NEEDS_APPROVAL, "%s, and a sandbox has no guard",
		               unproven);
	if (vm_guard(vm, &absent) == GUARD_ABSENT)
		return hold_for_lack_of_guard(unproven, vm->name, absent, why);
	if (order->held_because)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", order->held_because);
	if (order->skips_guard)
		return failure(why, REASON_NEEDS_APPROVAL, "%s, and it is to run without the guard",
		               unproven);
	return true;
}

/* The most time that it gets on a strict VM without approval. */
static int unapproved_seconds(const struct gate_question *question)
{
	if (!is_proven_read(question))
		return question->usual_timeout_seconds;
	if (runs_as_follow(question))
		return question->max_timeout_seconds;
	if (question->read_timeout_seconds > question->usual_timeout_seconds)
		return question->read_timeout_seconds;
	return question->usual_timeout_seconds;
}

static bool asks_for_more_time(const struct gate_question *question)
{
	if (!question->order->timeout_asked && !question->order->follow)
		return false;
	return gate_timeout_seconds(question) > unapproved_seconds(question);
}

/* Once approved it runs as written, so the approver must hear of what is not proven. */
static bool hold_for_time(const struct gate_question *question, struct error *why)
{
	error_set(why, REASON_NEEDS_APPROVAL, "it asks for %d s, more than the usual limit of %d s",
	          gate_timeout_seconds(question), unapproved_seconds(question));
	if (needs_guard(question))
		error_set(why, why->reason, "%s, and %s", gate_judgement(question)->why,
		          why->message);
	return false;
}

static bool runs_unasked(const struct gate_question *question, struct error *why)
{
	const struct judgement *judgement = gate_judgement(question);
	const struct vm *vm = route_target(&question->route);
	bool strict = vm_is_strict(vm, question->now_ms);

	if (judgement->site == SITE_HOLD)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", judgement->site_why);
	if (question->among_workspaces)
		return failure(
			why, REASON_NEEDS_APPROVAL,
			"%s holds the workspaces, so it could read another chat's files or a "
			"credential in use",
			vm->name);
	if (judgement->verdict == VERDICT_DESTRUCTIVE && strict && !judgement->guarded)
		return failure(why, REASON_NEEDS_APPROVAL, "%s", judgement->why);
	if (judgement->verdict != VERDICT_READ_ONLY && question_policy(question) != POLICY_OPEN)
		return failure(why, REASON_NEEDS_APPROVAL, "%s, and the policy is reviewed",
		               judgement->why);
	if (strict && judgement->beyond_guard)
		return failure(why, REASON_NEEDS_APPROVAL,
		               "%s, and the guard can't confine it there", judgement->why);
	if (strict && asks_for_more_time(question))
		return hold_for_time(question, why);
	return !needs_guard(question) || may_try_under_guard(question, why);
}

enum gate_action hold_unless_contained(const struct gate_question *question, struct error *why)
{
	if (is_contained(question))
		return GATE_RUN;
	if (question->box_target.host)
		error_set(why, why->reason, "%s (the sandbox takes its VM's gate: %s)",
		          why->message, question->box_target.exposure);
	return GATE_HOLD;
}

enum gate_action decide_by_verdict(const struct gate_question *question, struct error *why)
{
	if (!check_verdict(question, why))
		return GATE_REFUSE;
	if (is_contained(question) || runs_unasked(question, why))
		return GATE_RUN;
	return hold_unless_contained(question, why);
}

enum gate_action decide_to_run(const struct gate_question *question UNUSED,
                               struct error *why UNUSED)
{
	return GATE_RUN;
}
