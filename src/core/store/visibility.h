/* Which runs and requests one caller may see. It owns its contents, for use on any thread. */
#pragma once

#include "core/store/approval.h"
#include "core/store/run.h"

struct visibility {
	bool everything;
	bool except_ungranted;  /* takes from everything the targets that are granted by name */
	struct target *targets; /* anyone's records on these */
	size_t target_count;
	char *user; /* and this account's own, unless NULL */
	/* An agent's own are only those that an agent made for the same person. */
	bool agent;
	char *on_behalf_of;
	char *chat;        /* of the runs in workspaces, an agent sees only this chat's */
	bool chat_stopped; /* it then sees no other chat's run at all */
};

void visibility_add(struct visibility *visibility, struct target target);
bool visibility_equal(const struct visibility *a, const struct visibility *b);
bool visibility_has_run(const struct visibility *visibility, const struct run *run);
/* One's own, or with every target among targets. */
bool visibility_has_approval(const struct visibility *visibility, const struct approval *approval);
void visibility_clear(struct visibility *visibility);
