#include "core/approvals/retry.h"

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/store/unstarted.h"

bool retry_needs_text(const struct approvals *approvals, const struct approval *approval)
{
	const struct run_kind *kind = approvals_kind(approvals, approval);

	if (!kind || kind->no_retry)
		return false;
	if (approval->standing)
		return true;
	if (approval->state == APPROVAL_APPROVED)
		return !approval->break_glass;
	return approval->state == APPROVAL_EXPIRED;
}

bool retry_targets(struct approvals *approvals, const struct approval *approval,
                   struct strlist *targets, struct error *err)
{
	const struct run_kind *kind = approvals_kind(approvals, approval);
	bool expired = approval->state == APPROVAL_EXPIRED || approval->standing;
	struct strlist unstarted = {0};
	const json_t *target;
	size_t i;

	if (kind && kind->no_retry)
		return failure(err, REASON_INVALID, "Request %s %s", approval->id, kind->no_retry);
	if (approval->standing == STANDING_ACTIVE)
		return failure(err, REASON_INVALID, "Request %s still stands, so just run it.",
		               approval->id);
	if (approval->state == APPROVAL_APPROVED &&
	    !store_unstarted_targets(approvals->store, approval->id, &unstarted, err)) {
		strlist_free(&unstarted);
		return false;
	}
	json_array_foreach (approval->targets, i, target)
		if (expired || strlist_has(&unstarted, field_text(target, "name")))
			strlist_add(targets, field_text(target, "name"));
	strlist_free(&unstarted);
	if (!targets->len)
		return failure(err, REASON_INVALID,
		               "Request %s is %s. Only one that expired, or ended with runs that "
		               "never started, can be retried; otherwise run the command again.",
		               approval->id, approval_state_names[approval->state]);
	if (approval->exact)
		return true;
	strlist_free(targets);
	return failure(err, REASON_INVALID,
	               "Request %s was retried already, or its text is not kept. `sandboxvm "
	               "approvals list --all` shows later requests.",
	               approval->id);
}

bool retry_is_allowed(const struct rights *rights, const struct approval *approval,
                      struct error *err)
{
	if (decision_is_requester(rights, approval) &&
	    text_equal(approval->requested_by, rights->actor->user))
		return true;
	return failure(err, REASON_PERMISSION_DENIED, "Only its requester can ask for %s again.",
	               approval->id);
}

/* A second retry would name VMs on which the first has run since. */
void retry_note_made(struct approvals *approvals, const struct approval *approval)
{
	if (approval->state == APPROVAL_APPROVED && !approval->standing)
		store_drop_request_text(approvals->store, approval->id);
}
