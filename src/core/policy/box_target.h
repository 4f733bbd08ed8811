/* A target that lies within a VM: a sandbox (box:NAME) or a group of them (group:NAME). */
#pragma once

#include "core/policy/roles.h"
#include "protocol/dialect.h"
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
	const struct box *box; /* NULL for a group */
};

struct job;
struct kind_state;
struct ssh_result;

/* A type of target that lies within a VM. Every member is required. */
struct target_type {
	/* host is NULL if rights can see none. rights and nearest may be NULL. */
	struct box_target (*find)(struct kind_state *state, const struct rights *rights,
	                          const char *target, const char **nearest);
	/* The name of a group that lives on the VM, or NULL. */
	const char *(*group_on)(struct kind_state *state, const struct vm *vm);
	/* Whether workspaces run under the VM's account. */
	bool (*has_workspaces)(struct kind_state *state, const struct vm *vm);
	/* A job is about to leave for the VM. False parks it until job_launch_parked. */
	bool (*enter)(struct kind_state *state, struct job *job);
	void (*leave)(struct kind_state *state, struct job *job, const struct ssh_result *result);
};
