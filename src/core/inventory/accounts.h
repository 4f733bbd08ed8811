/* The local users whom the service has met: their groups, and their share of its limits. */
#pragma once

#include <sys/types.h>

#include "core/executor/executor.h"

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

/* Accounts last as long as the executor. One that was never looked up has no groups. */
struct account *accounts_get(struct executor *executor, const char *name);
void accounts_clear(struct executor *executor);
struct rights accounts_rights(struct executor *executor, const struct actor *actor);

/* Blocks on the name service, so it is for start-up. */
void accounts_look_up_now(struct executor *executor, const char *name);
/* The service's own account. */
struct account *accounts_owner(struct executor *executor);
/*
 * Asks the name service on a worker about uid, and with requesters also about everyone who has a
 * request or a run open. Then calls found on the main loop.
 */
void accounts_look_up(struct executor *executor, uid_t uid, bool requesters,
                      void (*found)(void *context, struct account *account), void *context);
/* The same for one name. found gets NULL if it is nobody's login. */
void accounts_look_up_name(struct executor *executor, const char *name,
                           void (*found)(void *context, struct account *account), void *context);
/* Starts a fresh look at the groups of active users. Returns whether there are any. */
bool accounts_watch_groups(struct executor *executor);

/* Whether one more refusal may be recorded; anyone can connect, and must not fill the disk. */
bool account_may_record_refusal(struct account *account);
/* The same for the runs of one order, which would take about that many bytes. */
bool account_may_record_refused_runs(struct account *account, size_t bytes);
