/* Who someone is, and what their grants let them do. */
#pragma once

#include "protocol/permission.h"
#include "protocol/scope.h"
#include "protocol/vm.h"

enum role {
	ROLE_ADMIN,
	ROLE_OPERATOR,
	ROLE_APPROVER,
	ROLE_AUDITOR,
	ROLE_AGENT,
	ROLE_COUNT,
};

enum trigger {
	TRIGGER_MANUAL,
	TRIGGER_CHAT,
	TRIGGER_INVESTIGATION,
};

extern const char *const role_names[ROLE_COUNT];
extern const char *const trigger_names[3];

struct grant {
	char *subject; /* a login name, or %group */
	enum role role;
	struct strlist tags;   /* none means every VM */
	enum vm_policy policy; /* an agent's VMs count as at least this strict */
	bool read_only;        /* an agent is always in a read-only context */
};

struct grants {
	struct grant *items;
	size_t len;
};

/* Takes over the contents of grant, replacing any with the same subject and role. */
void grants_put(struct grants *grants, struct grant *grant);
struct grant *grants_find(const struct grants *grants, const char *subject, enum role role);
void grants_remove(struct grants *grants, struct grant *grant);
void grants_free(struct grants *grants);
void grant_clear(struct grant *grant);
json_t *grant_to_json(const struct grant *grant);

/* Who asks. The kernel names the user; an agent's connection adds the rest, once. */
struct actor {
	char *user;
	char *on_behalf_of;
	char *chat;
	char *scope; /* the one VM, @tag or cloud scope that a chat may use */
	enum trigger trigger;
	bool read_only;
};

struct actor actor_copy(const struct actor *actor);
void actor_clear(struct actor *actor);

/* An actor's standing at one moment. It borrows everything, so make it anew for each decision. */
struct rights {
	const struct actor *actor;
	const struct grants *grants;
	const struct strlist *groups;
	bool built_in_admin;    /* root, or the service's own account */
	bool nobody;            /* such an account on a shared service: no part in approvals */
	bool person_lacks_role; /* the one whom it acts for, so it holds no permission either */
	/* Set by rights_settle. */
	bool agent_account; /* it holds the agent role */
	bool agent;         /* by that role, or by its connection */
	bool read_only;
	enum vm_policy policy;
};

void rights_settle(struct rights *rights);
/* A subject is a login name, or %group. */
bool subject_check(const char *subject, struct error *err);
bool rights_match_subject(const struct rights *rights, const char *subject);
/* Each gives a mask of permissions: on one VM, on at least one, or without any limit. */
unsigned rights_on(const struct rights *rights, const struct vm *vm);
unsigned rights_anywhere(const struct rights *rights);
unsigned rights_everywhere(const struct rights *rights);
/* In a cloud scope: an admin's, an auditor's, and sandbox.exec for those it is granted to. */
unsigned rights_in(const struct rights *rights, const struct scope *scope);
bool rights_hold_role(const struct rights *rights, enum role role);
/* Fills err with permission_denied and who can remedy it. object may be NULL. Returns false. */
bool rights_refuse(const struct rights *rights, enum permission missing, const char *object,
                   struct error *err);
