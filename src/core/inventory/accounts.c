#include "core/inventory/accounts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	REFUSALS_A_MINUTE = 120,
	REFUSED_BYTES_A_MINUTE = 4 * 1024 * 1024,
	/* Some name services say "no such user" while they restart. */
	ABSENCE_GRACE_MS = 30 * 1000,
};

static struct account *find_by_name(const struct inventory *inventory, const char *name)
{
	struct account *account;

	LIST_FOREACH (account, &inventory->accounts, link)
		if (name && strcmp(account->name, name) == 0)
			return account;
	return NULL;
}

static struct account *find_by_uid(const struct inventory *inventory, uid_t uid)
{
	struct account *account;

	LIST_FOREACH (account, &inventory->accounts, link)
		if (account->has_uid && account->uid == uid)
			return account;
	return NULL;
}

struct account *accounts_get(struct inventory *inventory, const char *name)
{
	struct account *account = find_by_name(inventory, name);

	if (account)
		return account;
	account = xcalloc(1, sizeof(*account));
	account->name = xstrdup(name);
	LIST_INSERT_HEAD(&inventory->accounts, account, link);
	return account;
}

void accounts_clear(struct inventory *inventory)
{
	for (struct account *account = LIST_FIRST(&inventory->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		free(account->name);
		strlist_free(&account->groups);
		strlist_free(&account->likely_groups);
		free(account);
	}
	LIST_INIT(&inventory->accounts);
}

static struct rights own_rights(const struct inventory *inventory, const struct account *account,
                                const struct actor *actor, enum membership membership)
{
	struct rights rights = {
		.actor = actor,
		.grants = &inventory->grants,
		.groups = membership == MEMBERSHIP_LIKELY ? &account->likely_groups
	                                                  : &account->groups,
		.built_in_admin = account->built_in_admin,
		.nobody = account->built_in_admin && inventory->shared,
	};

	rights_settle(&rights);
	return rights;
}

/* A person needs no login here, since a role can be granted to any name. */
static bool holds_some_role(const struct inventory *inventory, char *name,
                            enum membership membership)
{
	static const struct account without_login;
	const struct account *account = find_by_name(inventory, name);
	const struct actor person = {.user = name};
	struct rights rights =
		own_rights(inventory, account ? account : &without_login, &person, membership);

	return rights_anywhere(&rights) != 0;
}

struct rights accounts_rights_by(struct inventory *inventory, const struct actor *actor,
                                 enum membership membership)
{
	struct rights rights =
		own_rights(inventory, accounts_get(inventory, actor->user), actor, membership);

	if (inventory->shared && actor->on_behalf_of)
		rights.person_lacks_role =
			!holds_some_role(inventory, actor->on_behalf_of, membership);
	return rights;
}

struct rights accounts_rights(struct inventory *inventory, const struct actor *actor)
{
	return accounts_rights_by(inventory, actor, MEMBERSHIP_CONFIRMED);
}

struct user_entry accounts_entry_by_name(const struct inventory *inventory, const char *name)
{
	const struct account *account = find_by_name(inventory, name);
	struct user_entry entry = {.name = xstrdup(name)};

	if (account)
		entry.earlier_groups = strlist_copy(&account->likely_groups);
	return entry;
}

struct user_entry accounts_entry_by_uid(const struct inventory *inventory, uid_t uid)
{
	const struct account *account = find_by_uid(inventory, uid);
	struct user_entry entry = {.uid = uid};

	if (account)
		entry.earlier_groups = strlist_copy(&account->likely_groups);
	return entry;
}

/* NULL for a name that is nobody's login, of which an agent could make up any number. */
static struct account *account_of(struct inventory *inventory, const struct user_entry *entry)
{
	if (entry->outcome == USER_FOUND)
		return accounts_get(inventory, entry->name);
	if (entry->name)
		return find_by_name(inventory, entry->name);

	struct account *account =
		entry->outcome == USER_UNKNOWN ? find_by_uid(inventory, entry->uid) : NULL;

	if (account)
		return account;

	char *number = xasprintf("#%u", entry->uid);

	account = accounts_get(inventory, number);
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

struct account *accounts_update(struct inventory *inventory, struct user_entry *entry,
                                bool *changed)
{
	struct account *account = account_of(inventory, entry);

	if (entry->outcome == USER_FOUND) {
		struct account *earlier_owner = find_by_uid(inventory, entry->uid);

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
	return account;
}

static struct account *look_up_now(struct inventory *inventory, struct user_entry entry)
{
	bool changed = false;

	user_entry_read(&entry);
	return accounts_update(inventory, &entry, &changed);
}

void accounts_look_up_now(struct inventory *inventory, const char *name)
{
	look_up_now(inventory, accounts_entry_by_name(inventory, name));
}

struct account *accounts_owner(struct inventory *inventory)
{
	return look_up_now(inventory, accounts_entry_by_uid(inventory, geteuid()));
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
