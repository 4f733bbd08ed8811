#include "core/policy/roles.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum {
	MAX_SUBJECT_BYTES = 128
};

const char *const role_names[ROLE_COUNT] = {"admin", "operator", "approver", "auditor", "agent"};
const char *const trigger_names[3] = {"manual", "chat", "investigation"};

static const unsigned role_permissions[ROLE_COUNT] = {
	[ROLE_ADMIN] = PERM_EXEC | PERM_REGISTER | PERM_APPROVE | PERM_AUDIT | PERM_ADMIN,
	[ROLE_OPERATOR] = PERM_EXEC | PERM_REGISTER,
	[ROLE_APPROVER] = PERM_APPROVE | PERM_AUDIT,
	[ROLE_AUDITOR] = PERM_AUDIT,
	[ROLE_AGENT] = PERM_EXEC,
};

struct grant *grants_find(const struct grants *grants, const char *subject, enum role role)
{
	for (size_t i = 0; i < grants->len; i++)
		if (grants->items[i].role == role && strcmp(grants->items[i].subject, subject) == 0)
			return &grants->items[i];
	return NULL;
}

void grants_put(struct grants *grants, struct grant *grant)
{
	struct grant *slot = grants_find(grants, grant->subject, grant->role);

	if (slot) {
		grant_clear(slot);
	} else {
		grants->items = xreallocarray(grants->items, grants->len + 1, sizeof(*grant));
		slot = &grants->items[grants->len++];
	}
	*slot = *grant;
	*grant = (struct grant){0};
}

void grants_remove(struct grants *grants, struct grant *grant)
{
	grant_clear(grant);
	grants->len--;
	memmove(grant, grant + 1, (size_t)(grants->items + grants->len - grant) * sizeof(*grant));
}

void grants_free(struct grants *grants)
{
	for (size_t i = 0; i < grants->len; i++)
		grant_clear(&grants->items[i]);
	free(grants->items);
	*grants = (struct grants){0};
}

void grant_clear(struct grant *grant)
{
	free(grant->subject);
	strlist_free(&grant->tags);
	*grant = (struct grant){0};
}

json_t *grant_to_json(const struct grant *grant)
{
	json_t *object = json_object();

	set_text(object, "subject", grant->subject);
	set_text(object, "role", role_names[grant->role]);
	set_list(object, "tags", &grant->tags);
	set_text(object, "policy",
	         grant->policy == POLICY_OPEN ? NULL : vm_policy_names[grant->policy]);
	set_bool(object, "read_only", grant->read_only);
	set_bool(object, "built_in", false);
	return object;
}

struct actor actor_copy(const struct actor *actor)
{
	struct actor copy = *actor;

	copy.user = xstrdup(actor->user);
	copy.on_behalf_of = xstrdup(actor->on_behalf_of);
	copy.chat = xstrdup(actor->chat);
	copy.scope = xstrdup(actor->scope);
	return copy;
}

void actor_clear(struct actor *actor)
{
	free(actor->user);
	free(actor->on_behalf_of);
	free(actor->chat);
	free(actor->scope);
	*actor = (struct actor){0};
}

bool subject_check(const char *subject, struct error *err)
{
	const char *name = subject + (subject[0] == '%');

	if (text_is_plain(name, MAX_SUBJECT_BYTES) && !strpbrk(name, ":,%") &&
	    !strchr(" -", name[0]))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a login name or a %%group. Give one of those.",
	               clip(subject, 80));
}

bool rights_match_subject(const struct rights *rights, const char *subject)
{
	if (subject[0] == '%')
		return strlist_has(rights->groups, subject + 1);
	return strcmp(subject, rights->actor->user) == 0;
}

static bool is_theirs(const struct rights *rights, const struct grant *grant)
{
	return !rights->built_in_admin && rights_match_subject(rights, grant->subject);
}

/* An account with the agent role has no other, whatever else it was granted. */
static bool counts(const struct rights *rights, const struct grant *grant)
{
	return is_theirs(rights, grant) && (!rights->agent_account || grant->role == ROLE_AGENT);
}

void rights_settle(struct rights *rights)
{
	rights->agent_account = false;
	rights->read_only = rights->actor->read_only;
	rights->policy = POLICY_OPEN;
	for (size_t i = 0; i < rights->grants->len; i++) {
		const struct grant *grant = &rights->grants->items[i];

		if (grant->role != ROLE_AGENT || !is_theirs(rights, grant))
			continue;
		rights->agent_account = true;
		rights->read_only |= grant->read_only;
		if (grant->policy > rights->policy)
			rights->policy = grant->policy;
	}
	rights->agent = rights->agent_account || rights->actor->trigger != TRIGGER_MANUAL;
}

/* With tags, the grants that cover them count; without, every grant does. */
static unsigned held(const struct rights *rights, const struct strlist *tags)
{
	unsigned permissions = rights->built_in_admin ? role_permissions[ROLE_ADMIN] : 0;

	if (rights->person_lacks_role)
		return 0;
	for (size_t i = 0; i < rights->grants->len; i++) {
		const struct grant *grant = &rights->grants->items[i];

		if (counts(rights, grant) &&
		    (!tags || !grant->tags.len || strlist_overlap(&grant->tags, tags)))
			permissions |= role_permissions[grant->role];
	}
	return rights->agent ? permissions & role_permissions[ROLE_AGENT] : permissions;
}

unsigned rights_on(const struct rights *rights, const struct vm *vm)
{
	const char *scope = rights->actor->scope;

	return scope && !vm_is_target(vm, scope) ? 0 : held(rights, &vm->tags);
}

unsigned rights_anywhere(const struct rights *rights)
{
	return held(rights, NULL);
}

unsigned rights_everywhere(const struct rights *rights)
{
	return rights->actor->scope ? 0 : held(rights, &(struct strlist){0});
}

unsigned rights_in(const struct rights *rights, const struct scope *scope)
{
	const struct strlist no_tags = {0};
	struct rights person = *rights;

	/* What an admin may read, so may an agent that runs under that admin's account. */
	person.agent = false;

	bool granted = held(&person, &no_tags) & PERM_ADMIN;

	if (rights->actor->scope && strcmp(rights->actor->scope, scope->name) != 0)
		return 0;
	for (size_t i = 0; !granted && i < scope->granted.len; i++)
		granted = rights_match_subject(rights, scope->granted.items[i]);
	return (held(rights, &no_tags) & (PERM_APPROVE | PERM_AUDIT | PERM_ADMIN)) |
	       (granted ? held(rights, NULL) & PERM_EXEC : 0);
}

bool rights_hold_role(const struct rights *rights, enum role role)
{
	if (rights->built_in_admin)
		return role == ROLE_ADMIN;
	for (size_t i = 0; i < rights->grants->len; i++)
		if (rights->grants->items[i].role == role &&
		    counts(rights, &rights->grants->items[i]))
			return true;
	return false;
}

bool rights_refuse(const struct rights *rights, enum permission missing, const char *object,
                   struct error *err)
{
	const char *user = rights->actor->user;
	const char *name = permission_names[__builtin_ctz(missing)];
	enum role least = ROLE_AUDITOR;

	if (!object)
		object = "this request";
	while (!(role_permissions[least] & missing))
		least--;
	if (rights->agent && !(missing & PERM_EXEC))
		return failure(err, REASON_PERMISSION_DENIED,
		               "An agent never holds %s, which %s needs. A person must do this.",
		               name, object);
	if (rights->person_lacks_role)
		return failure(
			err, REASON_PERMISSION_DENIED,
			"This agent acts for %s, who holds no role here. Check the name after "
			"--for, or ask an administrator to grant that person one.",
			rights->actor->on_behalf_of);
	if (rights->agent)
		return failure(err, REASON_PERMISSION_DENIED,
		               "This agent (%s) lacks %s for %s. An administrator decides what it "
		               "may reach.",
		               user, name, object);
	/* The command below would lift the limit altogether. */
	if (rights_anywhere(rights) & missing)
		return failure(err, REASON_PERMISSION_DENIED,
		               "%s lacks %s for %s: the grant is limited to other tags. An "
		               "administrator can add one.",
		               user, name, object);
	return failure(
		err, REASON_PERMISSION_DENIED,
		"%s lacks %s for %s. An administrator can grant it: sandboxvm role grant %s %s",
		user, name, object, user, role_names[least]);
}
