/* A target that lies within a VM: a sandbox (box:NAME) or a group of them (group:NAME). */
#pragma once

#include "core/policy/order.h"
#include "core/policy/permit.h"
#include "protocol/target.h"

/* As seen by one actor at one moment. It borrows everything. */
struct box_target {
	const struct vm *host; /* NULL if the target is no box target */
	const char *group;
	int64_t id, revision; /* what an approval binds to; id is 0 for a group */
	struct target target; /* what its runs are recorded under */
	bool granted;         /* of a workspace: to suspend or delete it, not to enter it */
	/* For a member of its group: the creator of a private sandbox. Else NULL. */
	const char *private_to;
	bool workspace;
	bool own; /* the workspace of this chat, or of a chat for this person */
	/* Why a command in it could harm more than itself, as in "it has ..."; else NULL. */
	const char *exposure;
	/* Why nothing can run inside it now, as in "it is ..."; else NULL. */
	const char *unusable;
	enum dialect dialect;

	/* Rewrites terms so that their script runs inside. */
	void (*wrap)(const struct box_target *box_target, const struct order *order,
	             struct permit_terms *terms);
	const void *subject; /* for wrap */
};
