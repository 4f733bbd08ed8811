/* The local users whom the service has met: their groups, and their share of its limits. */
#pragma once

#include <sys/types.h>

#include "core/inventory/inventory.h"
#include "core/inventory/name_service.h"

struct account {
	LIST_ENTRY(account) link;
	char *name;
	bool built_in_admin;
	bool looked_up, has_uid;
	uid_t uid;
	struct strlist groups;
	/* Those, and the earlier ones that a failing name service can neither confirm nor deny. */
	struct strlist likely_groups;
	int64_t absent_since; /* from the name service, on the steady clock; 0 if it is not */
	size_t connections, sessions, queued;
	size_t agents;       /* open chats, under this login or for this person */
	size_t exposures;    /* ports of sandboxes that are served with its rights */
	uint64_t last_start; /* for taking turns */
	int64_t refusals_since;
	unsigned refusals;
	size_t refused_bytes;
};

/* Which of an account's Unix groups count. */
enum membership {
	MEMBERSHIP_CONFIRMED, /* for anything new */
	MEMBERSHIP_LIKELY, /* for work under way, which an outage of the name service must not end
	                    */
};

/* Accounts last as long as the inventory. One that was never looked up has no groups. */
struct account *accounts_get(struct inventory *inventory, const char *name);
void accounts_clear(struct inventory *inventory);
struct rights accounts_rights(struct inventory *inventory, const struct actor *actor);
struct rights accounts_rights_by(struct inventory *inventory, const struct actor *actor,
                                 enum membership membership);

/* Blocks on the name service, so it is for start-up. */
void accounts_look_up_now(struct inventory *inventory, const char *name);
/* The service's own account. */
struct account *accounts_owner(struct inventory *inventory);
/* For a look-up on a worker: the question, and taking in the answer, which uses up entry. */
struct user_entry accounts_entry_by_name(const struct inventory *inventory, const char *name);
struct user_entry accounts_entry_by_uid(const struct inventory *inventory, uid_t uid);
/* Sets *changed if the account's groups were others before. NULL if it is nobody's login. */
struct account *accounts_update(struct inventory *inventory, struct user_entry *entry,
                                bool *changed);

/* Whether one more refusal may be recorded; anyone can connect, and must not fill the disk. */
bool account_may_record_refusal(struct account *account);
/* The same for the runs of one order, which would take about that many bytes. */
bool account_may_record_refused_runs(struct account *account, size_t bytes);
