/* Showing and deciding one request. */
#include <stdlib.h>
#include <string.h>

#include "core/approvals/decisions.h"
#include "core/approvals/retry.h"
#include "core/inventory/question.h"
#include "core/policy/order_parse.h"
#include "core/policy/order_stored.h"
#include "service/handlers.h"
#include "service/session.h"

/* Whoever decides must see exactly what would run, so nothing here is masked. */
static void add_exact(json_t *object, struct service *service, const struct approval *approval)
{
	struct actor requester = order_load_actor(approval->exact);
	struct order *order = approvals_order(service->approvals, approval);
	const char *first = field_text(json_array_get(approval->targets, 0), "name");
	struct gate_question question =
		inventory_question(service->inventory, &requester, order, first);
	struct error why;

	set_text(object, "command", order->text);
	set_bytes(object, "exact_command", order->text, strlen(order->text));
	json_object_set_new(object, "marks", marks_to_json(gate_judgement(&question)));
	if (gate_decide(&question, &why) == GATE_HOLD)
		set_text(object, "why", why.message);
	if (order->has_input)
		set_bytes(object, "input", order->input.data, order->input.len);
	if (order->kind->describe)
		order->kind->describe(service->kinds, order, object);
	order_free(order);
	actor_clear(&requester);
}

static void add_retry(json_t *object, struct approvals *approvals, const struct rights *rights,
                      const struct approval *approval)
{
	struct strlist targets = {0};
	struct error why_not;
	bool is_possible = retry_targets(approvals, approval, &targets, &why_not);

	set_list(object, "retry_targets", &targets);
	set_bool(object, "can_retry", is_possible && retry_is_allowed(rights, approval, &why_not));
	strlist_free(&targets);
}

static json_t *describe(const struct call *call, const struct approval *approval, struct error *err)
{
	struct rights rights = call_rights(call);
	struct visibility visibility;

	call_visibility(call, &visibility);

	bool visible = visibility_has_approval(&visibility, approval);

	visibility_clear(&visibility);
	if (!visible) {
		error_set(err, REASON_PERMISSION_DENIED,
		          "Request %s is not one that you may see. `sandboxvm approvals list` "
		          "shows those.",
		          approval->id);
		return NULL;
	}

	json_t *object = approval_to_json(approval);
	struct error why_not;
	bool can_decide = decision_is_allowed(
		call->service->approvals, &rights, approval,
		approval->needs_review ? DECISION_REVIEW : DECISION_APPROVE, &why_not);
	bool is_approver =
		decision_permissions(call->service->inventory, &rights, approval) & PERM_APPROVE;

	/* Whoever only looks has been refused nothing. */
	if (!is_approver)
		error_set(&why_not, REASON_PERMISSION_DENIED, "Only an approver can %s it.",
		          approval->needs_review ? "review" : "decide");
	set_bool(object, "can_decide", can_decide);
	set_text(object, "cannot_decide", can_decide ? NULL : why_not.message);
	add_retry(object, call->service->approvals, &rights, approval);
	if (approval->state != APPROVAL_PENDING || !approval->exact || rights.agent ||
	    !(is_approver || decision_is_requester(&rights, approval)))
		return object;
	add_exact(object, call->service, approval);
	return object;
}

void handle_approvals_get(struct call *call)
{
	struct error err;
	struct approval *approval =
		approvals_get(call->service->approvals, field_text(call->params, "id"), &err);

	call_end(call, approval ? describe(call, approval, &err) : NULL, &err);
	approval_free(approval);
}

static void decide(struct call *call, enum decision decision)
{
	json_t *result = NULL;
	char *note = NULL;
	struct error err;

	if (note_parse(call->params, "note", &note, &err))
		result = decision_make(call->service->approvals, &call->session->actor,
		                       field_text(call->params, "id"), decision, note, &err);
	call_end(call, result, &err);
	free(note);
}

void handle_approvals_approve(struct call *call)
{
	decide(call, DECISION_APPROVE);
}

void handle_approvals_deny(struct call *call)
{
	decide(call, DECISION_DENY);
}

void handle_approvals_review(struct call *call)
{
	decide(call, DECISION_REVIEW);
}

void handle_approvals_withdraw(struct call *call)
{
	decide(call, DECISION_WITHDRAW);
}
