/* From an agent's request to the order that waits for approval. Nothing is changed on the way. */
#pragma once

#include "kinds/pull/pulls.h"

struct proposal;

struct proposer {
	/* These three are copied. params are those of pulls.propose or pulls.update. */
	const struct actor *actor;
	json_t *params;
	const char *workspace; /* as a target */
	bool is_update;
	/*
	 * Called once, never from within proposal_start. It takes over order, which has a refusal
	 * if the proposal is rejected, and is NULL with err if it could not be looked into. If
	 * params' patience_ms runs out, that is busy: the work goes on, for the same call to
	 * collect.
	 */
	void (*done)(void *context, const char *workspace, struct order *order,
	             const struct error *err);
	void *context;
};

/* visibility is the proposer's, for the runs that it says it fixes. */
struct proposal *proposal_start(struct pulls *pulls, const struct proposer *proposer,
                                const struct visibility *visibility, struct error *err);
/* done follows soon. */
void proposal_cancel(struct proposal *proposal);
void proposals_cancel_all(struct pulls *pulls);
