/* Which runs and requests one caller may see. It owns its contents, for use on any thread. */
#pragma once

#include "core/store/approval.h"
#include "core/store/run.h"

struct visibility {
	bool everything;
	/* Takes from everything the runs with a negative vm_id, whose targets are granted by name.
	 */
	bool except_ungranted;
	int64_t *vm_ids; /* anyone's records on these VMs */
	size_t vm_count;
	char *user; /* and this account's own, unless NULL */
	/* An agent's own are only those that an agent made for the same person. */
	bool agent;
	char *on_behalf_of;
	char *chat;        /* of the runs in workspaces, an agent sees only this chat's */
	bool chat_stopped; /* it then sees no other chat's run at all */
};

bool visibility_has_run(const struct visibility *visibility, const struct run *run);
/* One's own, or with every target among vm_ids. */
bool visibility_has_approval(const struct visibility *visibility, const struct approval *approval);
void visibility_clear(struct visibility *visibility);
