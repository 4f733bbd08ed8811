#include "core/approvals/retry.h"

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/store/unstarted.h"

/* Its commits leave the spool when it closes. */
static bool is_for_pull(const struct approval *approval)
{
	return text_equal(approval->kind, run_kind_names[KIND_PULL]);
}

bool retry_needs_text(const struct approval *approval)
{
	if (is_for_pull(approval))
		return false;
	if (approval->state == APPROVAL_APPROVED)
		return !approval->break_glass && !field_bool(approval->exact, "streamed");
	return approval->state == APPROVAL_EXPIRED;
}

static bool can_be_repeated(const struct approval *approval, struct error *err)
{
	if (is_for_pull(approval))
		return failure(
			err, REASON_INVALID,
			"Request %s was for a pull request, whose commits are not kept. Have "
			"the agent propose it again.",
			approval->id);
	if (field_bool(approval->exact, "streamed"))
		return failure(
			err, REASON_INVALID,
			"Request %s needs its terminal or its file, so it can't be retried. Run "
			"the command again.",
			approval->id);
	return true;
}

bool retry_targets(struct approvals *approvals, const struct approval *approval,
                   struct strlist *targets, struct error *err)
{
	bool expired = approval->state == APPROVAL_EXPIRED;
	struct strlist unstarted = {0};
	const json_t *target;
	size_t i;

	if (!can_be_repeated(approval, err))
		return false;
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
	if (approval->state == APPROVAL_APPROVED)
		store_drop_request_text(approvals->store, approval->id);
}
