#include "core/approvals/decisions.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/standing.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "core/policy/checks.h"
#include "core/policy/order_stored.h"
#include "core/store/fleet.h"

static const struct {
	const char *name, *action;
} decisions[] = {
	[DECISION_APPROVE] = {"approve", "approval.approve"},
	[DECISION_DENY] = {"deny", "approval.deny"},
	[DECISION_REVIEW] = {"review", "approval.review"},
	[DECISION_WITHDRAW] = {"withdraw", "approval.withdraw"},
};

bool decision_is_requester(const struct rights *rights, const struct approval *approval)
{
	const struct actor *actor = rights->actor;
	bool same_account = text_equal(actor->user, approval->requested_by);

	if (rights->agent)
		return same_account && text_equal(actor->on_behalf_of, approval->on_behalf_of) &&
		       !text_equal(approval->trigger, trigger_names[TRIGGER_MANUAL]);
	return same_account || text_equal(actor->user, approval->on_behalf_of);
}

/* The VM that the item's name leads to, unless that name has since been given to another. */
static const struct vm *host_of(const struct inventory *inventory, const json_t *item)
{
	const char *name = field_text(item, "name");
	struct target then = approval_target(item);

	if (text_starts_with(name, BOX_PREFIX)) {
		const struct kinds *kinds = &inventory->kinds;
		struct box_target box = kinds->box_targets->find(kinds->state, NULL, name, NULL);

		return target_equal(box.target, then) ? box.host : NULL;
	}

	const struct vm *vm = registry_find(&inventory->registry, name);

	return target_equal(vm_target(vm), then) ? vm : NULL;
}

unsigned decision_permissions(const struct inventory *inventory, const struct rights *rights,
                              const struct approval *approval)
{
	unsigned permissions = rights_anywhere(rights);
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target) {
		const struct vm *vm = host_of(inventory, target);

		permissions &= vm ? rights_on(rights, vm) : rights_everywhere(rights);
	}
	return permissions;
}

bool decision_is_theirs(const struct approvals *approvals, const struct rights *rights,
                        const struct approval *approval)
{
	if (!(decision_permissions(approvals->inventory, rights, approval) & PERM_APPROVE))
		return false;
	return !decision_is_requester(rights, approval) ||
	       config_bool(approvals->config, SETTING_ALLOW_SELF_APPROVAL);
}

static bool is_open_to(const struct approvals *approvals, const struct approval *approval,
                       enum decision decision, struct error *err)
{
	if (decision == DECISION_REVIEW && approval->needs_review)
		return true;
	if (decision == DECISION_REVIEW)
		return failure(err, REASON_NOT_PENDING,
		               "Request %s is not a break-glass run that waits for review.",
		               approval->id);
	if (approval->state == APPROVAL_PENDING && approval->expires_at > clock_wall_ms())
		return true;

	struct approval ended = *approval;

	if (ended.state == APPROVAL_PENDING)
		ended.state = APPROVAL_EXPIRED;
	approvals_explain_end(approvals, &ended, err);
	if (err->reason != REASON_EXPIRED)
		err->reason = REASON_NOT_PENDING;
	return false;
}

static bool has_approved(const struct approval *approval, const char *user)
{
	const json_t *entry;
	size_t i;

	json_array_foreach (approval->decisions, i, entry)
		if (field_is(entry, "user", user) && field_is(entry, "decision", "approve"))
			return true;
	return false;
}

static bool is_second_person(const struct approvals *approvals, const struct rights *rights,
                             const struct approval *approval, struct error *err)
{
	const char *user = rights->actor->user;

	if (rights->nobody)
		return failure(err, REASON_PERMISSION_DENIED,
		               "On a shared service %s is nobody in particular, and can't give "
		               "approval. Use your own login.",
		               user);
	if (decision_is_requester(rights, approval) &&
	    !config_bool(approvals->config, SETTING_ALLOW_SELF_APPROVAL))
		return failure(err, REASON_SELF_APPROVAL,
		               "Request %s is your own, so someone else must decide it.",
		               approval->id);
	if (has_approved(approval, user))
		return failure(
			err, REASON_SELF_APPROVAL,
			"You have approved %s already. It needs another person's approval too.",
			approval->id);
	return true;
}

bool decision_is_allowed(struct approvals *approvals, const struct rights *rights,
                         const struct approval *approval, enum decision decision, struct error *err)
{
	bool may_decide =
		decision_permissions(approvals->inventory, rights, approval) & PERM_APPROVE;

	if (decision == DECISION_WITHDRAW) {
		if (!decision_is_requester(rights, approval))
			return failure(
				err, REASON_PERMISSION_DENIED,
				"Only its requester can withdraw %s. An approver can deny it.",
				approval->id);
		return is_open_to(approvals, approval, decision, err);
	}
	if (!may_decide)
		return rights_refuse(rights, PERM_APPROVE, approval->id, err);
	if (!is_open_to(approvals, approval, decision, err))
		return false;
	if (decision == DECISION_DENY)
		return true;
	if (!is_second_person(approvals, rights, approval, err))
		return false;
	if (decision == DECISION_REVIEW || config_bool(approvals->config, SETTING_TOOLS_ENABLED))
		return true;
	return refuse_tools_are_off(err);
}

json_t *decision_describe(struct approvals *approvals, const struct rights *rights,
                          const struct approval *approval)
{
	json_t *object = approval_to_json(approval);

	set_bool(object, "can_decide", decision_is_awaited(approvals, rights, approval));
	return object;
}

bool decision_is_awaited(struct approvals *approvals, const struct rights *rights,
                         const struct approval *approval)
{
	struct error unused;

	if (approval->needs_review)
		return decision_is_allowed(approvals, rights, approval, DECISION_REVIEW, &unused);
	if (approval->state != APPROVAL_PENDING)
		return false;
	return decision_is_allowed(approvals, rights, approval, DECISION_APPROVE, &unused);
}

/* An earlier approval counts only while the person who gave it may still approve. */
static struct strlist standing_approvers(struct approvals *approvals,
                                         const struct approval *approval)
{
	struct strlist approvers = {0};
	const json_t *entry;
	size_t i;

	json_array_foreach (approval->decisions, i, entry) {
		struct actor approver = {.user = xstrdup(field_text(entry, "user"))};
		struct rights rights = accounts_rights(approvals->inventory, &approver);

		if (decision_permissions(approvals->inventory, &rights, approval) & PERM_APPROVE)
			strlist_add(&approvers, approver.user);
		actor_clear(&approver);
	}
	return approvers;
}

/* Leaves submission->batch NULL if more approvals are needed, or if nothing is to run. */
static bool submit_if_approved(struct approvals *approvals, struct approval *approval,
                               struct order **judged, struct submission *submission,
                               struct error *err)
{
	struct strlist approvers = standing_approvers(approvals, approval);

	if (approvers.len < (size_t)approval->required) {
		strlist_free(&approvers);
		return true;
	}
	if (!standing_begin(approvals, approval, &approvers, err)) {
		strlist_free(&approvers);
		return false;
	}
	if (approval->runbook) {
		approvals_set_closed(approvals, approval, APPROVAL_APPROVED, NULL);
		strlist_free(&approvers);
		return true;
	}

	struct actor requester = order_load_actor(approval->exact);
	struct order *order = judged ? *judged : approvals_order(approvals, approval);
	int64_t fleet = store_held_fleet(approvals->store, approval->id);
	const json_t *target;
	size_t i;

	if (judged)
		*judged = NULL;
	*submission = submission_new(approvals->scheduler, &requester, order);
	actor_clear(&requester);
	json_array_foreach (approval->targets, i, target) {
		struct job *job = submission_add(submission, field_text(target, "name"));

		approvals_authorise(approval, i, job);
		job->run->fleet = fleet;
		job->run->approved_by = strlist_copy(&approvers);
	}
	strlist_free(&approvers);
	if (!submission_save(submission, err))
		return false;
	for (i = 0; i < submission->len; i++)
		json_array_append_new(approval->runs, json_integer(submission->jobs[i]->run->id));
	approvals_set_closed(approvals, approval, APPROVAL_APPROVED, NULL);
	submission->batch->keeps_request_text = approval->exact != NULL;
	return true;
}

static void apply(const struct approvals *approvals, struct approval *approval, const char *user,
                  enum decision decision, const char *note, int64_t for_seconds)
{
	char *message =
		xasprintf("%s by %s%s%s", decision == DECISION_DENY ? "Denied" : "Withdrawn", user,
	                  note ? ": " : ".", note ? note : "");

	if (decision != DECISION_WITHDRAW) {
		json_t *entry = json_object();

		set_text(entry, "user", user);
		set_text(entry, "decision", decisions[decision].name);
		set_time(entry, "time", clock_wall_ms());
		set_text(entry, "note", note);
		if (for_seconds)
			set_int(entry, "for_seconds", for_seconds);
		json_array_append_new(approval->decisions, entry);
	}
	if (decision == DECISION_DENY || decision == DECISION_WITHDRAW)
		approvals_set_closed(
			approvals, approval,
			decision == DECISION_DENY ? APPROVAL_DENIED : APPROVAL_WITHDRAWN, message);
	approval->needs_review = false;
	free(message);
}

/* Takes over approval. */
static json_t *commit(struct approvals *approvals, struct approval *approval, const char *user,
                      enum decision decision, const char *note, int64_t for_seconds,
                      struct order **judged, struct error *err)
{
	struct store *store = approvals->store;
	const char *before = approval_state_names[approval->state];
	struct submission submission = {0};
	json_t *result = NULL;

	apply(approvals, approval, user, decision, note, for_seconds);

	bool ok = store_begin(store, err);

	if (ok && decision == DECISION_APPROVE)
		ok = submit_if_approved(approvals, approval, judged, &submission, err);
	if (ok)
		ok = store_approval_save(store, approval, err);
	if (ok)
		ok = store_audit_add(store, user, decisions[decision].action, approval->id,
		                     json_pack("{ss}", "state", before),
		                     json_pack("{ss so}", "state",
		                               approval_state_names[approval->state], "note",
		                               json_text(note)),
		                     err);
	if (store_end(store, ok, err)) {
		result = approval_to_json(approval);
		approvals_adopt(approvals, approval);
	} else {
		approval_free(approval);
	}
	if (submission.batch && result)
		submission_release(&submission);
	else if (submission.batch)
		submission_discard(&submission);
	return result;
}

static void audit_refusal(struct approvals *approvals, const char *user, const char *id,
                          enum decision decision, const struct error *why)
{
	struct error unsaved;

	if ((why->reason == REASON_SELF_APPROVAL || why->reason == REASON_PERMISSION_DENIED) &&
	    account_may_record_refusal(accounts_get(approvals->inventory, user)))
		store_audit_add(approvals->store, user, "approval.refused", id, NULL,
		                json_pack("{ss ss}", "decision", decisions[decision].name, "reason",
		                          reason_name(why->reason)),
		                &unsaved);
}

json_t *decision_make(struct approvals *approvals, const struct actor *actor, const char *id,
                      enum decision decision, const char *note, int64_t for_seconds,
                      struct order **judged, struct error *err)
{
	struct approval *approval = approvals_get(approvals, id, err);
	struct rights rights = accounts_rights(approvals->inventory, actor);
	struct error unsaved;
	char *masked_note;

	if (!approval)
		return NULL;
	if (!decision_is_allowed(approvals, &rights, approval, decision, err)) {
		audit_refusal(approvals, actor->user, approval->id, decision, err);
	} else if (decision == DECISION_APPROVE &&
	           !approvals_still_hold(approvals, approval, MEMBERSHIP_CONFIRMED, err)) {
		approvals_close(approvals, approval->id, APPROVAL_VOID, err->message, &unsaved);
		error_set(err, REASON_NOT_PENDING, "Request %s is void, and nothing ran. %s",
		          approval->id, err->message);
	} else if (masks_apply(approvals->inventory->masks, note, &masked_note, err)) {
		json_t *result = commit(approvals, approval, actor->user, decision, masked_note,
		                        for_seconds, judged, err);

		free(masked_note);
		return result;
	}
	approval_free(approval);
	return NULL;
}
