#include "core/policy/gate.h"

#include <stdlib.h>

#include "core/policy/checks.h"
#include "core/policy/enter.h"
#include "core/policy/run_kind.h"
#include "protocol/directory.h"

static bool may_wait(const struct gate_question *question, struct error *why)
{
	if (question_is_read_only(question))
		return failure(why, REASON_READ_ONLY,
		               "Rejected without approval, since a read-only context can't ask for "
		               "one: %s.",
		               why->message);
	if (question->rights.nobody && !question->order->break_glass)
		return failure(why, REASON_PERMISSION_DENIED,
		               "This needs approval (%s), and on a shared service %s is nobody in "
		               "particular and can't ask for it. Use your own login.",
		               why->message, question->rights.actor->user);
	if (!question->order->kind->waits)
		return failure(why, REASON_FORBIDDEN,
		               "This needs approval (%s), and such a run can't wait for it.",
		               why->message);
	return true;
}

static bool admits(const struct gate_question *question, struct error *why)
{
	const struct order *order = question->order;

	if (!order->kind->may_ask(question, why))
		return false;
	if (question->chat_stopped)
		return failure(why, REASON_CHAT_STOPPED,
		               "An administrator stopped this chat, so it can run nothing more. "
		               "Tell the person you are working for.");
	if (!question->tools_enabled && !order->kind->ignores_kill_switch)
		return refuse_tools_are_off(why);
	if (!order->kind->check_target(question, why))
		return false;
	/* If the judge gives no verdict, the order has a refusal after this. */
	gate_judgement(question);
	if (order->refusal) {
		*why = *order->refusal;
		return false;
	}
	return true;
}

static enum gate_action decide_admitted(const struct gate_question *question, struct error *why)
{
	enum gate_action action = question->order->kind->decide(question, why);

	if (action != GATE_REFUSE && question->held_because) {
		error_set(why, REASON_NEEDS_APPROVAL, "%s", question->held_because);
		action = GATE_HOLD;
	}
	if (action != GATE_HOLD)
		return action;
	if (!may_wait(question, why))
		return GATE_REFUSE;
	return question->approved ? GATE_RUN : GATE_HOLD;
}

enum gate_action gate_decide(const struct gate_question *question, struct error *why)
{
	return admits(question, why) ? decide_admitted(question, why) : GATE_REFUSE;
}

/* Only this file can make a permit, or change one. */
struct permit {
	struct permit_terms terms;
};

/* A secret's file may be known by its directory alone. */
static void locate_output(struct permit_terms *terms)
{
	char *command = terms->output_of_command, *file = terms->output_of_file;

	if (command)
		terms->output_of_command = directory_before_line(terms->cwd, command);
	if (file)
		terms->output_of_file = directory_resolve(terms->cwd, file);
	free_wiped(command);
	free(file);
}

static void write_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct order *order = question->order;
	const struct route *route = &question->route;

	terms->timeout_seconds = gate_timeout_seconds(question);
	if (question->scope)
		terms->scope = scope_copy(question->scope);
	if (order->kind->perform)
		return;
	terms->route_len = route->len;
	terms->route = xcalloc(route->len, sizeof(*terms->route));
	for (size_t i = 0; i < route->len; i++)
		terms->route[i] = vm_copy(route->hops[i]);
	terms->script = xstrdup(order->script);
	terms->dialect = vm_dialect(route_target(route));
	terms->input = SECRET_BUF;
	buf_add(&terms->input, order->input.data, order->input.len);
	terms->streamed = order->streamed;
	terms->cwd = xstrdup(order_cwd(order, question->target));
	if (terms->cwd)
		trailer_draw_mark(terms);
	if (order->kind->complete_terms)
		order->kind->complete_terms(question, terms);
	if (!question->box_target.host)
		enter_first(terms);
	if (terms->cwd)
		locate_output(terms);
}

struct permit *gate_permit(const struct gate_question *question, struct error *why)
{
	/* There are no terms for a target that isn't there. */
	if (!admits(question, why))
		return NULL;

	struct permit *permit = xcalloc(1, sizeof(*permit));

	write_terms(question, &permit->terms);
	if (decide_admitted(question, why) == GATE_RUN)
		return permit;
	permit_free(permit);
	return NULL;
}

const struct permit_terms *permit_terms(const struct permit *permit)
{
	return &permit->terms;
}

void permit_free(struct permit *permit)
{
	if (!permit)
		return;
	for (size_t i = 0; i < permit->terms.route_len; i++)
		vm_free(permit->terms.route[i]);
	free(permit->terms.route);
	scope_free(permit->terms.scope);
	free_wiped(permit->terms.script);
	free(permit->terms.cwd);
	free(permit->terms.resize_script);
	free(permit->terms.stop_script);
	free(permit->terms.pty_type);
	buf_free(&permit->terms.input);
	strlist_free(&permit->terms.tools);
	free_wiped(permit->terms.output_of_command);
	free(permit->terms.output_of_file);
	free(permit);
}
