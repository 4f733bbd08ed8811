/* The local users whom the service has met: their groups, and their share of its limits. */
#pragma once

#include <sys/types.h>

#include "executor/executor.h"

struct account {
	LIST_ENTRY(account) link;
	char *name;
	bool built_in_admin;
	struct strlist groups;
	size_t connections, sessions, queued;
	size_t agents;       /* open chats, under this login or for this person */
	size_t exposures;    /* ports of sandboxes that are served with its rights */
	uint64_t last_start; /* for taking turns */
	int64_t refusals_since;
	unsigned refusals;
};

/* Accounts last as long as the executor. One that was never looked up has no groups. */
struct account *accounts_get(struct executor *executor, const char *name);
void accounts_clear(struct executor *executor);
struct rights accounts_rights(struct executor *executor, const struct actor *actor);

/* Blocks on the name service, so it is for start-up. */
struct account *accounts_look_up_now(struct executor *executor, const char *name);
/* The service's own account. */
struct account *accounts_owner(struct executor *executor);
/*
 * Asks the name service on a worker about uid, and with requesters also about everyone who has a
 * request or a run waiting. Then calls found on the main loop.
 */
void accounts_look_up(struct executor *executor, uid_t uid, bool requesters,
                      void (*found)(void *context, struct account *account), void *context);
/* If grants depend on groups, starts a fresh look at those of active users, and returns true. */
bool accounts_watch_groups(struct executor *executor);

/* Whether one more refusal may be recorded; anyone can connect, and must not fill the disk. */
bool account_may_record_refusal(struct account *account);
