#include "kinds/pull/kind.h"

#include "core/policy/checks.h"
#include "kinds/common/state.h"
#include "kinds/pull/publish.h"
#include "kinds/pull/pulls.h"
#include "kinds/pull/terms.h"
#include "kinds/workspace/workspace.h"

ORDER_LAYOUT(pull_order, PULL_ORDER_FIELDS);

struct order *pull_order_new(json_t *terms)
{
	struct order *order = order_new(&pull_kind, FORGE_SECONDS);
	struct pull_order *pull = order->own;

	pull->terms = json_incref(terms);
	order->text = terms_describe(terms);
	return order;
}

const json_t *pull_order_terms(const struct order *order)
{
	const struct pull_order *pull = order->own;

	return order->kind == &pull_kind ? pull->terms : NULL;
}

/* What can't be shown can't be approved. */
static void describe(struct kind_state *state, const struct order *order, json_t *request)
{
	struct error missing;
	json_t *proposal = terms_present(pull_order_terms(order), state->pulls->spool, &missing);

	if (proposal) {
		json_object_set_new(request, "pull_request", proposal);
		return;
	}
	set_bool(request, "can_decide", false);
	set_text(request, "cannot_decide", missing.message);
}

/* Requests may expire while the service starts. */
static void tidy(struct kind_state *state)
{
	if (state->pulls)
		pulls_tidy(state->pulls);
}

const struct run_kind pull_kind = {
	.name = "pull_request",
	.own = &pull_order_layout,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = workspace_decide_release,
	.fixed = {VERDICT_DESTRUCTIVE, "nothing leaves a workspace until a person has seen it"},
	.waits = true,
	.describe = describe,
	.no_retry = "was for a pull request, whose commits are not kept. Have the agent propose it "
		    "again.",
	.after_expiry = "nothing was sent. Propose it again.",
	.perform = publish_perform,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = publish_prepare,
	.free_state = publish_free_state,
	.digest = publish_digest,
	.after_crash = "The service stopped while it spoke to the forge. Ask again: that finishes "
		       "this, and makes no second pull request.",
	.tidy = tidy,
};
