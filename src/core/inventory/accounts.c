#include "core/inventory/accounts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/inventory/name_service.h"
#include "core/scheduler/job.h"

enum {
	REFUSALS_A_MINUTE = 120,
	REFUSED_BYTES_A_MINUTE = 4 * 1024 * 1024,
	/* Some name services say "no such user" while they restart. */
	ABSENCE_GRACE_MS = 30 * 1000,
};

struct lookup {
	struct executor *executor;
	struct user_entry *entries;
	size_t count;
	void (*found)(void *context, struct account *account);
	void *context;
};

static struct account *find_by_name(const struct executor *executor, const char *name)
{
	struct account *account;

	LIST_FOREACH (account, &executor->accounts, link)
		if (name && strcmp(account->name, name) == 0)
			return account;
	return NULL;
}

static struct account *find_by_uid(const struct executor *executor, uid_t uid)
{
	struct account *account;

	LIST_FOREACH (account, &executor->accounts, link)
		if (account->has_uid && account->uid == uid)
			return account;
	return NULL;
}

struct account *accounts_get(struct executor *executor, const char *name)
{
	struct account *account = find_by_name(executor, name);

	if (account)
		return account;
	account = xcalloc(1, sizeof(*account));
	account->name = xstrdup(name);
	LIST_INSERT_HEAD(&executor->accounts, account, link);
	return account;
}

void accounts_clear(struct executor *executor)
{
	for (struct account *account = LIST_FIRST(&executor->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		free(account->name);
		strlist_free(&account->groups);
		strlist_free(&account->likely_groups);
		free(account);
	}
	LIST_INIT(&executor->accounts);
}

static struct rights own_rights(const struct executor *executor, const struct account *account,
                                const struct actor *actor)
{
	struct rights rights = {
		.actor = actor,
		.grants = &executor->grants,
		.groups =
			executor->doubts_name_service ? &account->likely_groups : &account->groups,
		.built_in_admin = account->built_in_admin,
		.nobody = account->built_in_admin && executor->shared,
	};

	rights_settle(&rights);
	return rights;
}

/* A person needs no login here, since a role can be granted to any name. */
static bool holds_some_role(const struct executor *executor, char *name)
{
	static const struct account without_login;
	const struct account *account = find_by_name(executor, name);
	const struct actor person = {.user = name};
	struct rights rights = own_rights(executor, account ? account : &without_login, &person);

	return rights_anywhere(&rights) != 0;
}

struct rights accounts_rights(struct executor *executor, const struct actor *actor)
{
	struct rights rights = own_rights(executor, accounts_get(executor, actor->user), actor);

	if (executor->shared && actor->on_behalf_of)
		rights.person_lacks_role = !holds_some_role(executor, actor->on_behalf_of);
	return rights;
}

static struct user_entry entry_by_name(const struct executor *executor, const char *name)
{
	const struct account *account = find_by_name(executor, name);
	struct user_entry entry = {.name = xstrdup(name)};

	if (account)
		entry.earlier_groups = strlist_copy(&account->likely_groups);
	return entry;
}

static struct user_entry entry_by_uid(const struct executor *executor, uid_t uid)
{
	const struct account *account = find_by_uid(executor, uid);
	struct user_entry entry = {.uid = uid};

	if (account)
		entry.earlier_groups = strlist_copy(&account->likely_groups);
	return entry;
}

/* NULL for a name that is nobody's login, of which an agent could make up any number. */
static struct account *account_of(struct executor *executor, const struct user_entry *entry)
{
	if (entry->outcome == USER_FOUND)
		return accounts_get(executor, entry->name);
	if (entry->name)
		return find_by_name(executor, entry->name);

	struct account *account =
		entry->outcome == USER_UNKNOWN ? find_by_uid(executor, entry->uid) : NULL;

	if (account)
		return account;

	char *number = xasprintf("#%u", entry->uid);

	account = accounts_get(executor, number);
	account->built_in_admin = entry->uid == 0 || entry->uid == geteuid();
	free(number);
	return account;
}

static bool lacks_any(const struct strlist *list, const struct strlist *wanted)
{
	for (size_t i = 0; i < wanted->len; i++)
		if (!strlist_has(list, wanted->items[i]))
			return true;
	return false;
}

static bool is_gone_for_good(struct account *account, const struct user_entry *entry)
{
	int64_t now = clock_steady_ms();

	if (entry->outcome != USER_ABSENT)
		account->absent_since = 0;
	else if (!account->absent_since)
		account->absent_since = now;
	return account->absent_since && now - account->absent_since >= ABSENCE_GRACE_MS;
}

/* Returns whether the account has gained a group, or is known to have lost one. */
static bool update_groups(struct account *account, const struct user_entry *entry)
{
	struct strlist likely = strlist_copy(&entry->groups);
	bool gone = is_gone_for_good(account, entry);

	for (size_t i = 0; !gone && i < entry->unconfirmed.len; i++)
		if (strlist_has(&account->likely_groups, entry->unconfirmed.items[i]))
			strlist_add(&likely, entry->unconfirmed.items[i]);

	bool changed = lacks_any(&account->groups, &entry->groups) ||
	               lacks_any(&likely, &account->likely_groups);

	strlist_free(&account->groups);
	strlist_free(&account->likely_groups);
	account->groups = strlist_copy(&entry->groups);
	account->likely_groups = likely;
	return changed;
}

/* Uses up entry. Sets *changed if the account's groups were others before. */
static struct account *absorb(struct executor *executor, struct user_entry *entry, bool *changed)
{
	struct account *account = account_of(executor, entry);

	if (entry->outcome == USER_FOUND) {
		struct account *earlier_owner = find_by_uid(executor, entry->uid);

		if (earlier_owner)
			earlier_owner->has_uid = false;
		account->uid = entry->uid;
		account->has_uid = true;
		account->built_in_admin |= entry->uid == 0 || entry->uid == geteuid();
	}
	if (account && !account->built_in_admin) {
		*changed |= update_groups(account, entry) && account->looked_up;
		account->looked_up = true;
	}
	user_entry_clear(entry);
	/* Watching groups rests while nobody is active. */
	if (executor->shared && executor->tick && !evtimer_pending(executor->tick, NULL))
		executor_review_timers(executor);
	return account;
}

static struct account *look_up_now(struct executor *executor, struct user_entry entry)
{
	bool changed = false;

	user_entry_read(&entry);
	return absorb(executor, &entry, &changed);
}

void accounts_look_up_now(struct executor *executor, const char *name)
{
	look_up_now(executor, entry_by_name(executor, name));
}

struct account *accounts_owner(struct executor *executor)
{
	return look_up_now(executor, entry_by_uid(executor, geteuid()));
}

static void read_entries(void *argument)
{
	struct lookup *lookup = argument;

	for (size_t i = 0; i < lookup->count; i++)
		user_entry_read(&lookup->entries[i]);
}

static void absorb_entries(void *argument)
{
	struct lookup *lookup = argument;
	struct executor *executor = lookup->executor;
	struct account *last = NULL;
	bool changed = false;

	for (size_t i = 0; i < lookup->count; i++)
		last = absorb(executor, &lookup->entries[i], &changed);
	if (changed)
		executor_rights_changed(executor);
	lookup->found(lookup->context, last);
	free(lookup->entries);
	free(lookup);
}

static void add_entry(struct lookup *lookup, struct user_entry entry)
{
	lookup->entries = xreallocarray(lookup->entries, lookup->count + 1, sizeof(entry));
	lookup->entries[lookup->count++] = entry;
}

static void add_name(struct strlist *names, const char *name)
{
	if (name)
		strlist_add_once(names, name);
}

/* Everyone with a run or a request open, and the people whom they act for. */
static void list_requesters(const struct executor *executor, struct strlist *names)
{
	const struct job *job;

	TAILQ_FOREACH (job, &executor->jobs, link) {
		add_name(names, job->batch->actor.user);
		add_name(names, job->batch->actor.on_behalf_of);
	}
	for (size_t i = 0; i < executor->open_count; i++) {
		const struct approval *approval = executor->open_approvals[i];

		if (approval->state != APPROVAL_PENDING)
			continue;
		add_name(names, approval->requested_by);
		add_name(names, approval->on_behalf_of);
	}
}

static struct lookup *lookup_new(struct executor *executor, bool requesters, bool connected)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	struct strlist names = {0};
	struct account *account;

	lookup->executor = executor;
	if (requesters)
		list_requesters(executor, &names);
	LIST_FOREACH (account, &executor->accounts, link) {
		bool is_connected = account->connections || account->exposures || account->agents;

		if (!account->built_in_admin &&
		    ((connected && is_connected) || strlist_has(&names, account->name)))
			add_entry(lookup, entry_by_name(executor, account->name));
	}
	strlist_free(&names);
	return lookup;
}

static void start(struct lookup *lookup, void (*found)(void *context, struct account *account),
                  void *context)
{
	lookup->found = found;
	lookup->context = context;
	work_start(lookup->executor->work, read_entries, absorb_entries, lookup);
}

void accounts_look_up(struct executor *executor, uid_t uid, bool requesters,
                      void (*found)(void *context, struct account *account), void *context)
{
	struct lookup *lookup = lookup_new(executor, requesters, false);

	add_entry(lookup, entry_by_uid(executor, uid));
	start(lookup, found, context);
}

void accounts_look_up_name(struct executor *executor, const char *name,
                           void (*found)(void *context, struct account *account), void *context)
{
	struct lookup *lookup = lookup_new(executor, false, false);

	add_entry(lookup, entry_by_name(executor, name));
	start(lookup, found, context);
}

static void end_refresh(void *argument, struct account *last UNUSED)
{
	struct executor *executor = argument;

	executor->refreshing_accounts = false;
}

bool accounts_watch_groups(struct executor *executor)
{
	if (!executor->shared)
		return false;
	if (executor->refreshing_accounts)
		return true;

	struct lookup *lookup = lookup_new(executor, true, true);

	if (!lookup->count) {
		free(lookup);
		return false;
	}
	executor->refreshing_accounts = true;
	start(lookup, end_refresh, executor);
	return true;
}

static void renew_allowance(struct account *account)
{
	int64_t now = clock_steady_ms();

	if (now - account->refusals_since < 60000)
		return;
	account->refusals_since = now;
	account->refusals = 0;
	account->refused_bytes = 0;
}

bool account_may_record_refusal(struct account *account)
{
	renew_allowance(account);
	return account->refusals++ < REFUSALS_A_MINUTE;
}

bool account_may_record_refused_runs(struct account *account, size_t bytes)
{
	renew_allowance(account);
	if (account->refused_bytes >= REFUSED_BYTES_A_MINUTE)
		return false;
	account->refused_bytes += bytes;
	return true;
}
