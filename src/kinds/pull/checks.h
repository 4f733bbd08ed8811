/* A proposal in the making, and the checks that settle its terms. For this folder only. */
#pragma once

#include "kinds/pull/clone.h"
#include "kinds/pull/proposal.h"
#include "kinds/pull/spool.h"

struct proposal {
	LIST_ENTRY(proposal) link;
	struct pulls *pulls;
	struct proposer proposer;
	struct actor actor;
	char *workspace;
	struct event *timer; /* until the proposer stops waiting; once parked, until we do */
	bool parked;         /* finished, with nobody waiting */
	int cancel_fd;
	bool cancelled;
	struct job *job; /* the run in the workspace, while there is one */
	void (*next)(struct proposal *proposal);
	struct error error; /* REASON_NONE while all is well */

	json_t *terms;
	struct strlist fixes;
	struct clone clone;
	struct forge_login login;
	struct pull *pull; /* our record of the branch, if any */
	struct forge_pull news;
	char tip[COMMIT_ID_LEN + 1], base_tip[COMMIT_ID_LEN + 1];
	struct buf bundle;
	struct parcel parcel;
	struct mask_spec *masks;
};

static inline const char *term(const struct proposal *proposal, const char *key)
{
	return field_text(proposal->terms, key);
}

static inline const char *param(const struct proposal *proposal, const char *key)
{
	return field_text(proposal->proposer.params, key);
}

/* Each adds to the terms, or fills the proposal's error. */
bool check_request(struct proposal *proposal, const struct visibility *visibility);
/* Once the clone is known: which forge, repository and branch. */
bool check_destination(struct proposal *proposal);
/* Once the forge has answered: whether the branch, or its pull request, is ours to change. */
bool check_branch(struct proposal *proposal);
