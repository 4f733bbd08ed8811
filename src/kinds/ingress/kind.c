#include "kinds/ingress/kind.h"

#include "core/policy/checks.h"
#include "kinds/box/operation.h"
#include "kinds/box/target.h"

/* Nobody can judge or approve what visitors ask of a sandbox that reaches beyond itself. */
static enum gate_action decide(const struct gate_question *question, struct error *why)
{
	const char *exposure = question->box_target.exposure;

	if (!check_is_free_person(question, "expose a port", why))
		return GATE_REFUSE;
	if (!check_policy_allows_boxes(question, why))
		return GATE_REFUSE;
	if (!exposure ||
	    (rights_on(&question->rights, route_target(&question->route)) & PERM_ADMIN))
		return GATE_RUN;
	error_set(why, REASON_PERMISSION_DENIED,
	          "Only an administrator can expose a port of %s, since %s. Ask one.",
	          question->target, exposure);
	return GATE_REFUSE;
}

const struct run_kind ingress_kind = {
	.name = "ingress",
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide,
	.complete_terms = box_complete_terms,
	.interactive = true,
	.for_visitor = true,
	.most_stored = 0, /* what visitors are sent is not recorded */
};
