#include "core/approvals/comments.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "core/approvals/decisions.h"

enum {
	/* For each person, so that neither side can silence the other. */
	MOST_COMMENTS = 20
};

static size_t count_by(const struct approval *approval, const char *user)
{
	const json_t *comment;
	size_t i, count = 0;

	json_array_foreach (approval->comments, i, comment)
		count += field_is(comment, "user", user);
	return count;
}

bool comment_is_allowed(const struct approvals *approvals, const struct rights *rights,
                        const struct approval *approval, struct error *err)
{
	unsigned held = decision_permissions(approvals->inventory, rights, approval);

	if (rights->agent)
		return failure(err, REASON_PERMISSION_DENIED,
		               "An agent can't comment. Ask the person you are working for.");
	if (!(held & PERM_APPROVE) && !decision_is_requester(rights, approval))
		return failure(err, REASON_PERMISSION_DENIED,
		               "Only its requester and its approvers can comment on %s.",
		               approval->id);
	if (!approval_is_open(approval)) {
		approvals_explain_end(approvals, approval, err);
		err->reason = REASON_NOT_PENDING;
		return false;
	}
	if (count_by(approval, rights->actor->user) >= MOST_COMMENTS)
		return failure(
			err, REASON_TOO_LARGE,
			"You have made %d comments on %s, which is the limit. A decision can "
			"still have a note.",
			MOST_COMMENTS, approval->id);
	return true;
}

/* The audit entry has no text, so none to redact. */
static bool save_comment(struct store *store, struct approval *approval, const char *user,
                         const char *masked, struct error *err)
{
	json_t *comment = json_object();

	set_text(comment, "user", user);
	set_time(comment, "time", clock_wall_ms());
	set_text(comment, "text", masked);
	if (!approval->comments)
		approval->comments = json_array();
	json_array_append_new(approval->comments, comment);

	bool ok = store_begin(store, err);

	if (ok)
		ok = store_approval_save(store, approval, err);
	if (ok)
		ok = store_audit_add(store, user, "approval.comment", approval->id, NULL, NULL,
		                     err);
	return store_end(store, ok, err);
}

json_t *comment_add(struct approvals *approvals, const struct rights *rights, const char *id,
                    const char *text, struct error *err)
{
	struct approval *approval = approvals_get(approvals, id, err);
	json_t *result = NULL;
	char *masked = NULL;

	if (!approval)
		return NULL;
	if (!comment_is_allowed(approvals, rights, approval, err))
		goto out;
	if (!masks_apply(approvals->inventory->masks, text, &masked, err))
		goto out;
	if (!save_comment(approvals->store, approval, rights->actor->user, masked, err))
		goto out;
	result = approval_to_json(approval);
	approvals->listener.commented(approvals->listener.context, approval);
	approvals_adopt(approvals, approval);
	approval = NULL;
out:
	approval_free(approval);
	free(masked);
	return result;
}
