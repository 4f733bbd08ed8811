#include "core/inventory/name_service.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum {
	ENTRY_BYTES = 1024 * 1024,
	MAX_GROUPS = 4096,
};

static void read_groups(struct user_entry *entry, gid_t primary, char *scratch)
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

/* getgrouplist reports no failure, so a group that it left out is asked about by itself. */
static bool has_left(const struct user_entry *entry, const char *name, char *scratch)
{
	struct group group, *found = NULL;

	if (getgrnam_r(name, &group, scratch, ENTRY_BYTES, &found) != 0)
		return false;
	/* It was deleted, unless no group can be found at all. */
	if (!found)
		return entry->groups.len > 0;
	for (char **member = found->gr_mem; *member; member++)
		if (strcmp(*member, entry->name) == 0)
			return false;
	return true;
}

static void find_unconfirmed(struct user_entry *entry, char *scratch)
{
	for (size_t i = 0; i < entry->earlier_groups.len; i++) {
		const char *name = entry->earlier_groups.items[i];

		if (!strlist_has(&entry->groups, name) && !has_left(entry, name, scratch))
			strlist_add(&entry->unconfirmed, name);
	}
}

void user_entry_read(struct user_entry *entry)
{
	char *scratch = xmalloc(ENTRY_BYTES);
	struct passwd user, *found = NULL;
	int failed = entry->name ? getpwnam_r(entry->name, &user, scratch, ENTRY_BYTES, &found)
	                         : getpwuid_r(entry->uid, &user, scratch, ENTRY_BYTES, &found);

	if (found) {
		entry->outcome = USER_FOUND;
		entry->uid = found->pw_uid;
		if (!entry->name)
			entry->name = xstrdup(found->pw_name);
		read_groups(entry, found->pw_gid, scratch);
		find_unconfirmed(entry, scratch);
	} else {
		entry->outcome = failed ? USER_UNKNOWN : USER_ABSENT;
		entry->unconfirmed = strlist_copy(&entry->earlier_groups);
	}
	free(scratch);
}

void user_entry_clear(struct user_entry *entry)
{
	free(entry->name);
	strlist_free(&entry->earlier_groups);
	strlist_free(&entry->groups);
	strlist_free(&entry->unconfirmed);
}
