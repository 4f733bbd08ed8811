#include "core/approvals/runbooks.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/approvals/standing.h"

struct approval *runbook_pending(const struct approvals *approvals, const char *name)
{
	for (size_t i = 0; i < approvals->open_count; i++)
		if (approvals->open[i]->runbook && text_equal(approvals->open[i]->runbook, name))
			return approvals->open[i];
	return NULL;
}

/* An agent's account may be in a group of people, so a group counts only if it is one of agents. */
static bool names(const char *subject, bool with_agents, const struct rights *rights)
{
	if (!rights_match_subject(rights, subject))
		return false;
	if (!rights->agent || with_agents)
		return true;
	if (subject[0] == '%')
		return grants_find(rights->grants, subject, ROLE_AGENT) != NULL;
	return rights->agent_account;
}

bool runbook_is_granted(const struct approval *runbook, const struct rights *rights)
{
	bool with_agents = field_bool(runbook->runbook_terms, "agents");
	const json_t *subject;
	size_t i;

	json_array_foreach (json_object_get(runbook->runbook_terms, "to"), i, subject)
		if (names(json_string_value(subject), with_agents, rights))
			return true;
	return false;
}

/* version may be NULL. */
static bool may_change(const struct approvals *approvals, const struct rights *rights,
                       const struct approval *version, unsigned permissions)
{
	if (!version || decision_is_requester(rights, version))
		return true;
	return decision_permissions(approvals->inventory, rights, version) & permissions;
}

/* The author of the approved version keeps the name, whoever has asked to change it. */
static const struct approval *owning_version(const struct approvals *approvals, const char *name)
{
	const struct approval *kept = standing_find_runbook(approvals, name);

	return kept ? kept : runbook_pending(approvals, name);
}

bool runbook_may_ask(const struct approvals *approvals, const struct rights *rights,
                     const char *name, struct error *err)
{
	const struct approval *version = owning_version(approvals, name);

	if (may_change(approvals, rights, version, PERM_ADMIN))
		return true;
	return failure(
		err, REASON_PERMISSION_DENIED,
		"There is a runbook %s, which only %s or an admin can change. Choose another "
		"name.",
		name, version->requested_by);
}

static void audit_request(struct approvals *approvals, const struct approval *request)
{
	const struct approval *kept = standing_find_runbook(approvals, request->runbook);
	struct error unsaved; /* the request itself is on record */

	store_audit_add(approvals->store, request->requested_by,
	                kept ? "runbook.edit" : "runbook.add", request->runbook,
	                kept ? json_pack("{ss}", "approval", kept->id) : NULL,
	                json_pack("{ss}", "approval", request->id), &unsaved);
}

void runbook_note_request(struct approvals *approvals, const struct approval *request)
{
	const struct approval *oldest = runbook_pending(approvals, request->runbook);
	struct error unsaved; /* then the later approval replaces the earlier */

	audit_request(approvals, request);
	if (oldest == request)
		return;

	char *message = xasprintf("Replaced by %s.", request->id);

	approvals_close(approvals, oldest->id, APPROVAL_WITHDRAWN, message, &unsaved);
	free(message);
}

bool runbook_refuse_unknown(const char *name, struct error *err)
{
	return failure(err, REASON_NOT_FOUND,
	               "There is no runbook %s. `sandboxvm runbook list` shows them.",
	               clip(name, 80));
}

static bool check_granted(const struct approval *runbook, const struct rights *rights,
                          struct error *err)
{
	if (runbook_is_granted(runbook, rights))
		return true;
	if (rights->agent)
		return failure(err, REASON_PERMISSION_DENIED,
		               "The runbook %s is not granted to this agent. Its author, %s, can "
		               "ask for that, with --agents or by naming the agent's own account.",
		               runbook->runbook, runbook->requested_by);
	return failure(err, REASON_PERMISSION_DENIED,
	               "The runbook %s is not granted to %s. Its author, %s, can ask for that.",
	               runbook->runbook, rights->actor->user, runbook->requested_by);
}

static bool check_in_force(struct approvals *approvals, const struct rights *rights,
                           struct approval *kept, const char *name, struct error *err)
{
	const struct approval *pending = runbook_pending(approvals, name);

	if (!kept && !pending)
		return runbook_refuse_unknown(name, err);
	if (!check_granted(kept ? kept : pending, rights, err))
		return false;
	if (pending)
		return failure(err, REASON_FORBIDDEN,
		               "The runbook %s can't run while request %s waits to %s it. Ask an "
		               "approver to decide that.",
		               name, pending->id, kept ? "change" : "add");
	if (standing_is_usable(approvals, kept, err))
		return true;
	if (kept->standing == STANDING_ACTIVE)
		return false;
	return failure(
		err, REASON_FORBIDDEN,
		"The runbook %s has ended. %s %s can ask again: sandboxvm approvals retry %s", name,
		kept->standing_message, kept->requested_by, kept->id);
}

struct approval *runbook_to_run(struct approvals *approvals, const struct rights *rights,
                                const char *name, struct error *err)
{
	struct approval *kept = standing_find_runbook(approvals, name);

	return check_in_force(approvals, rights, kept, name, err) ? kept : NULL;
}

static bool withdraw(struct approvals *approvals, const struct approval *pending, const char *user,
                     const char *message, struct error *err)
{
	if (!store_audit_add(approvals->store, user, "approval.withdraw", pending->id,
	                     json_pack("{ss}", "state", approval_state_names[APPROVAL_PENDING]),
	                     json_pack("{ss}", "state", approval_state_names[APPROVAL_WITHDRAWN]),
	                     err))
		return false;
	return approvals_close(approvals, pending->id, APPROVAL_WITHDRAWN, message, err);
}

bool runbook_remove(struct approvals *approvals, const struct rights *rights, const char *name,
                    struct error *err)
{
	const struct approval *version = owning_version(approvals, name);
	const char *user = rights->actor->user;

	if (!version)
		return runbook_refuse_unknown(name, err);
	if (!may_change(approvals, rights, version, PERM_APPROVE))
		return failure(err, REASON_PERMISSION_DENIED,
		               "Only %s, an approver or an admin can remove the runbook %s.",
		               version->requested_by, name);

	struct approval *kept = standing_find_runbook(approvals, name);
	const struct approval *pending = runbook_pending(approvals, name);
	char *message = xasprintf("Removed by %s.", user);
	bool ok = true;

	if (kept)
		ok = standing_end(approvals, kept, STANDING_REMOVED, user, message, err);
	if (ok && pending)
		ok = withdraw(approvals, pending, user, message, err);
	free(message);
	return ok;
}
