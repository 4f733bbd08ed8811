/* Showing and deciding one request. */
#include <stdlib.h>
#include <string.h>

#include "core/approvals/comments.h"
#include "core/approvals/decisions.h"
#include "core/approvals/retry.h"
#include "core/approvals/standing.h"
#include "core/inventory/question.h"
#include "core/policy/order_parse.h"
#include "core/policy/order_stored.h"
#include "core/store/held.h"
#include "kinds/common/state.h"
#include "kinds/script/findings.h"
#include "kinds/script/readings.h"
#include "kinds/script/script.h"
#include "kinds/shell/shell.h"
#include "kinds/shell/terms.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/script_checks.h"
#include "service/script_masks.h"
#include "service/script_wait.h"
#include "service/session.h"

static void add_exact_directories(json_t *object, const struct order *order)
{
	json_t *target;
	size_t i;

	set_text(object, "cwd", order->cwd);
	json_array_foreach (json_object_get(object, "target_details"), i, target)
		if (order->cwds)
			set_text(target, "cwd",
			         order_cwd(order, field_text_or(target, "name", "")));
}

static void add_shell_powers(json_t *object, const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);

	if (!vm || question->box_target.host)
		return;

	bool guarded = shell_is_guarded(question);

	set_bool(object, "guarded", guarded);
	set_bool(object, "allow_sudo", vm->allow_sudo && !guarded);
}

/* Whoever decides must see exactly what would run, so nothing here is masked. */
static void add_exact(json_t *object, struct service *service, const struct approval *approval,
                      struct order *order)
{
	struct actor requester = order_load_actor(approval->exact);
	const char *first = field_text(json_array_get(approval->targets, 0), "name");
	struct gate_question question =
		inventory_question(service->inventory, &requester, order, first);
	struct error why;

	set_text(object, "command", order->text);
	add_exact_directories(object, order);
	set_bytes(object, "exact_command", order->text, strlen(order->text));
	json_object_set_new(object, "marks", marks_to_json(gate_judgement(&question)));
	if (gate_decide(&question, &why) == GATE_HOLD)
		set_text(object, "why", why.message);
	if (order->check)
		set_bytes(object, "exact_check", order->check, strlen(order->check));
	if (order->has_input)
		set_bytes(object, "input", order->input.data, order->input.len);
	if (order->kind->describe)
		order->kind->describe(service->kinds, order, object);
	if (order->kind == &shell_kind)
		add_shell_powers(object, &question);
	if (order->judge_failed) {
		set_bool(object, "can_decide", false);
		set_text(object, "cannot_decide", order->refusal->message);
	}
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

/* The caller frees it. */
static struct approval *load_visible(const struct call *call, struct error *err)
{
	struct approval *approval =
		approvals_get(call->service->approvals, field_text(call->params, "id"), err);
	struct visibility visibility;

	if (!approval)
		return NULL;
	call_visibility(call, &visibility);
	if (!visibility_has_approval(&visibility, approval)) {
		error_set(err, REASON_PERMISSION_DENIED,
		          "Request %s is not one that you may see. `sandboxvm approvals list` "
		          "shows those.",
		          approval->id);
		approval_free(approval);
		approval = NULL;
	}
	visibility_clear(&visibility);
	return approval;
}

static bool is_waiting(const struct approval *approval)
{
	return approval->state == APPROVAL_PENDING && approval->exact;
}

static bool may_see_exact(const struct call *call, const struct approval *approval)
{
	struct rights rights = call_rights(call);

	if (!is_waiting(approval) || rights.agent)
		return false;
	if (decision_is_requester(&rights, approval))
		return true;
	return decision_permissions(call->service->inventory, &rights, approval) & PERM_APPROVE;
}

static json_t *describe(const struct call *call, const struct approval *approval)
{
	struct rights rights = call_rights(call);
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
	set_bool(object, "can_repeat",
	         can_decide &&
	                 standing_check_time(call->service->approvals, approval, 1, &why_not));
	set_bool(object, "can_comment",
	         comment_is_allowed(call->service->approvals, &rights, approval, &why_not));
	add_retry(object, call->service->approvals, &rights, approval);
	add_preview(object, call, approval);
	add_rollout(object, rollout_of_request(call->service->scheduler, approval->id));
	set_bool(object, "scripts_recorded",
	         store_count_vms_about(call->service->store, approval->id, script_kind.name));
	return object;
}

static void judge_request(struct call *call, const struct approval *approval,
                          const struct judging_type *type)
{
	struct order *order = approvals_order(call->service->approvals, approval);
	struct strlist targets = {0};

	for (size_t i = 0; i < json_array_size(approval->targets); i++)
		strlist_add(&targets, field_text(json_array_get(approval->targets, i), "name"));
	judging_start(NULL, type, call, order, &targets);
	strlist_free(&targets);
}

/* A line can name any file as its script, so it must not open one to those who can't read it. */
static void reply_with_scripts(struct call *call, json_t *object, const struct approval *approval)
{
	struct rights rights = call_rights(call);
	unsigned held = decision_permissions(call->service->inventory, &rights, approval);
	bool is_being_read = readings_are_under_way(call->service->kinds->readings, approval->id);
	enum script_access access = SCRIPTS_NO_TEXT;

	if (decision_is_theirs(call->service->approvals, &rights, approval))
		access = SCRIPTS_UNLESS_FORBIDDEN;
	else if (held & PERM_EXEC)
		access = SCRIPTS_UNLESS_HELD;
	json_object_set_new(object, "scripts", findings_to_json(approval, access, is_being_read));
	if (findings_of(approval) && !(held & PERM_EXEC))
		call_reply_masking_scripts(call, object);
	else
		call_reply(call, object);
}

static void show_judged(struct judging *judging)
{
	struct call *call = judging->call;
	struct error err;
	struct approval *approval = load_visible(call, &err);

	if (!approval) {
		call_fail(call, &err);
		return;
	}

	json_t *object = describe(call, approval);

	if (may_see_exact(call, approval)) {
		add_exact(object, call->service, approval, judging->order);
		reply_with_scripts(call, object, approval);
	} else {
		call_reply(call, object);
	}
	approval_free(approval);
}

static void show(struct call *call, size_t note UNUSED)
{
	static const struct judging_type type = {.only_judges = true, .judged = show_judged};
	struct error err;
	struct approval *approval = load_visible(call, &err);

	if (!approval)
		call_fail(call, &err);
	else if (may_see_exact(call, approval))
		judge_request(call, approval, &type);
	else
		call_reply(call, describe(call, approval));
	approval_free(approval);
}

/* What could not be read before is tried again for whoever would see it. */
void handle_approvals_get(struct call *call)
{
	struct error err;
	struct approval *approval = load_visible(call, &err);

	if (!approval) {
		call_fail(call, &err);
		return;
	}
	if (may_see_exact(call, approval))
		readings_start(call->service->kinds->readings, approval, READ_WHAT_LACKS);
	if (field_bool(call->params, "wait"))
		call_await_scripts(call, approval->id, SCRIPTS_BRIEF_WAIT_MS, show, 0);
	else
		show(call, 0);
	approval_free(approval);
}

static void decide(struct call *call, enum decision decision, struct order **judged)
{
	json_t *result = NULL;
	char *note = NULL;
	struct error err;

	if (note_parse(call->params, "note", &note, &err))
		result = decision_make(call->service->approvals, &call->session->actor,
		                       field_text(call->params, "id"), decision, note,
		                       field_int(call->params, "for_seconds", 0), judged, &err);
	if (result && decision == DECISION_APPROVE)
		call_reply_once_checked(call, result);
	else if (result)
		call_reply(call, result);
	else
		call_fail(call, &err); /* a refusal has been audited already */
	free(note);
}

/* Without a verdict the request goes on waiting, so that its approval is not spent. */
static void approve_judged(struct judging *judging)
{
	if (judging->order->judge_failed)
		call_fail(judging->call, judging->order->refusal);
	else
		decide(judging->call, DECISION_APPROVE, &judging->order);
}

/* NULL unless the caller may approve it now. decide finds the cause again. The caller frees it. */
static struct approval *load_approvable(const struct call *call)
{
	struct approvals *approvals = call->service->approvals;
	struct rights rights = call_rights(call);
	struct error found_again;
	struct approval *approval =
		approvals_get(approvals, field_text(call->params, "id"), &found_again);

	if (approval && is_waiting(approval) &&
	    decision_is_allowed(approvals, &rights, approval, DECISION_APPROVE, &found_again))
		return approval;
	approval_free(approval);
	return NULL;
}

static void refuse_unseen(struct call *call, const struct approval *approval, bool is_being_read)
{
	bool has_scripts = findings_of(approval);

	if (is_being_read)
		call_failf(call, REASON_BUSY,
		           "The %s of %s %s still being read, so it is not approved. Try again.",
		           has_scripts ? "scripts" : "file", approval->id,
		           has_scripts ? "are" : "is");
	else
		call_failf(call, REASON_BUSY,
		           "%s of %s could be read only now, so it is not approved. Read it "
		           "with `sandboxvm approvals show %s`, and approve again.",
		           has_scripts ? "A script" : "The file", approval->id, approval->id);
}

/* unread counts the targets that had failed to give their files when the approval came. */
static void approve_read(struct call *call, size_t unread)
{
	static const struct judging_type type = {.judged = approve_judged};
	struct approval *approval = load_approvable(call);

	if (!approval)
		decide(call, DECISION_APPROVE, NULL);
	else if (readings_are_under_way(call->service->kinds->readings, approval->id))
		refuse_unseen(call, approval, true);
	else if (readings_count_problems(approval) < unread)
		refuse_unseen(call, approval, false);
	else
		judge_request(call, approval, &type);
	approval_free(approval);
}

/* Its scripts are read again first, so that the approver hears at once if one has changed. */
void handle_approvals_approve(struct call *call)
{
	struct approval *approval = load_approvable(call);
	struct error err;

	if (!approval) {
		decide(call, DECISION_APPROVE, NULL);
		return;
	}
	if (field_given(call->params, "for_seconds") &&
	    !standing_check_time(call->service->approvals, approval,
	                         field_int(call->params, "for_seconds", 0), &err)) {
		call_fail(call, &err);
		approval_free(approval);
		return;
	}
	readings_start(call->service->kinds->readings, approval, READ_ALL_AGAIN);
	call_await_scripts(call, approval->id, SCRIPTS_FULL_WAIT_MS, approve_read,
	                   readings_count_problems(approval));
	approval_free(approval);
}

void handle_approvals_deny(struct call *call)
{
	decide(call, DECISION_DENY, NULL);
}

void handle_approvals_review(struct call *call)
{
	decide(call, DECISION_REVIEW, NULL);
}

void handle_approvals_withdraw(struct call *call)
{
	decide(call, DECISION_WITHDRAW, NULL);
}
