#include "executor/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "executor/approvals.h"

enum {
	ENTRY_BYTES = 1024 * 1024,
	MAX_GROUPS = 4096,
	REFUSALS_A_MINUTE = 120
};

/* What the name service says of one user, found by name if that is set and otherwise by uid. */
struct entry {
	char *name;
	uid_t uid;
	bool built_in_admin;
	struct strlist groups;
};

struct lookup {
	struct executor *executor;
	struct entry *entries;
	size_t count;
	void (*found)(void *context, struct account *account);
	void *context;
};

struct account *accounts_get(struct executor *executor, const char *name)
{
	struct account *account;

	LIST_FOREACH (account, &executor->accounts, link)
		if (strcmp(account->name, name) == 0)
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
		free(account);
	}
	LIST_INIT(&executor->accounts);
}

struct rights accounts_rights(struct executor *executor, const struct actor *actor)
{
	const struct account *account = accounts_get(executor, actor->user);
	struct rights rights = {
		.actor = actor,
		.grants = &executor->grants,
		.groups = &account->groups,
		.built_in_admin = account->built_in_admin,
		.nobody = account->built_in_admin && executor->shared,
	};

	rights_settle(&rights);
	return rights;
}

static void read_groups(struct entry *entry, gid_t primary, char *scratch)
{
	gid_t *ids = xcalloc(MAX_GROUPS, sizeof(*ids));
	int count = MAX_GROUPS;

	getgrouplist(entry->name, primary, ids, &count);
	for (int i = 0; i < count && i < MAX_GROUPS; i++) {
		struct group group, *found = NULL;

		if (getgrgid_r(ids[i], &group, scratch, ENTRY_BYTES, &found) == 0 && found)
			strlist_add(&entry->groups, found->gr_name);
	}
	free(ids);
}

static void read_entry(struct entry *entry)
{
	char *scratch = xmalloc(ENTRY_BYTES);
	struct passwd user, *found = NULL;
	bool by_uid = !entry->name;

	if (by_uid)
		getpwuid_r(entry->uid, &user, scratch, ENTRY_BYTES, &found);
	else
		getpwnam_r(entry->name, &user, scratch, ENTRY_BYTES, &found);
	if (by_uid)
		entry->name = found ? xstrdup(found->pw_name) : xasprintf("#%u", entry->uid);
	else if (found)
		entry->uid = found->pw_uid;
	entry->built_in_admin = (by_uid || found) && (entry->uid == 0 || entry->uid == geteuid());
	if (found && !entry->built_in_admin)
		read_groups(entry, found->pw_gid, scratch);
	free(scratch);
}

/* Uses up entry. Sets *changed if the account's groups were others before. */
static struct account *absorb(struct executor *executor, struct entry *entry, bool *changed)
{
	struct account *account = accounts_get(executor, entry->name);

	*changed |= account->groups.len != entry->groups.len;
	for (size_t i = 0; i < entry->groups.len; i++)
		*changed |= !strlist_has(&account->groups, entry->groups.items[i]);
	strlist_free(&account->groups);
	account->groups = entry->groups;
	account->built_in_admin |= entry->built_in_admin;
	free(entry->name);
	return account;
}

static struct account *look_up_now(struct executor *executor, struct entry entry)
{
	bool changed = false;

	read_entry(&entry);
	return absorb(executor, &entry, &changed);
}

struct account *accounts_look_up_now(struct executor *executor, const char *name)
{
	return look_up_now(executor, (struct entry){.name = xstrdup(name)});
}

struct account *accounts_owner(struct executor *executor)
{
	return look_up_now(executor, (struct entry){.uid = geteuid()});
}

static bool groups_matter(const struct executor *executor)
{
	for (size_t i = 0; i < executor->grants.len; i++)
		if (executor->grants.items[i].subject[0] == '%')
			return true;
	return false;
}

static void read_entries(void *argument)
{
	struct lookup *lookup = argument;

	for (size_t i = 0; i < lookup->count; i++)
		read_entry(&lookup->entries[i]);
}

static void absorb_entries(void *argument)
{
	struct lookup *lookup = argument;
	struct executor *executor = lookup->executor;
	struct account *last = NULL;
	bool changed = false;

	for (size_t i = 0; i < lookup->count; i++)
		last = absorb(executor, &lookup->entries[i], &changed);
	if (changed && groups_matter(executor))
		executor_rights_changed(executor);
	lookup->found(lookup->context, last);
	free(lookup->entries);
	free(lookup);
}

static void add_entry(struct lookup *lookup, struct entry entry)
{
	lookup->entries = xreallocarray(lookup->entries, lookup->count + 1, sizeof(entry));
	lookup->entries[lookup->count++] = entry;
}

static struct lookup *lookup_new(struct executor *executor, bool requesters, bool connected)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	struct account *account;

	lookup->executor = executor;
	LIST_FOREACH (account, &executor->accounts, link)
		if (!account->built_in_admin &&
		    ((connected && (account->connections || account->exposures)) ||
		     (requesters &&
		      (account->queued || approvals_pending_of(executor, account->name)))))
			add_entry(lookup, (struct entry){.name = xstrdup(account->name)});
	return lookup;
}

void accounts_look_up(struct executor *executor, uid_t uid, bool requesters,
                      void (*found)(void *context, struct account *account), void *context)
{
	struct lookup *lookup = lookup_new(executor, requesters && groups_matter(executor), false);

	lookup->found = found;
	lookup->context = context;
	add_entry(lookup, (struct entry){.uid = uid});
	work_start(executor->work, read_entries, absorb_entries, lookup);
}

static void end_refresh(void *argument, struct account *last UNUSED)
{
	struct executor *executor = argument;

	executor->refreshing_accounts = false;
}

bool accounts_watch_groups(struct executor *executor)
{
	if (!executor->shared || !groups_matter(executor))
		return false;
	if (executor->refreshing_accounts)
		return true;

	struct lookup *lookup = lookup_new(executor, true, true);

	lookup->found = end_refresh;
	lookup->context = executor;
	executor->refreshing_accounts = true;
	work_start(executor->work, read_entries, absorb_entries, lookup);
	return true;
}

bool account_may_record_refusal(struct account *account)
{
	int64_t now = clock_steady_ms();

	if (now - account->refusals_since >= 60000) {
		account->refusals_since = now;
		account->refusals = 0;
	}
	return account->refusals++ < REFUSALS_A_MINUTE;
}
