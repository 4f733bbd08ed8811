#include "core/control/access.h"

#include "base/clock.h"
#include "base/json.h"
#include "core/scheduler/queue.h"

static bool is_in_scope(const struct job *job, const void *scope)
{
	return target_equal(job->run->target, scope_target(scope));
}

/* A run must not go on, or start, under a binding other than the one it was asked for. */
static void stop_runs(struct scheduler *scheduler, const struct scope *scope)
{
	struct error why;

	error_set(&why, REASON_CANCELLED, "The scope %s was changed or removed. Ask again.",
	          scope->name);
	queue_stop_matching(scheduler, is_in_scope, scope, &why);
}

static bool store_scope(struct inventory *inventory, struct scope_change change, const char *user,
                        const char *action, struct error *err)
{
	struct scope *scope = change.scope;
	const struct scope *old = scopes_find(&inventory->scopes, scope->name);

	scope->updated_at = clock_wall_ms();
	if (!old)
		scope->created_at = scope->updated_at;
	if (!store_scope_save(inventory->store, scope, change.secret, err))
		return false;

	json_t *new = scope_to_json(scope);

	if (change.secret)
		set_bool(new, "credential_changed", true);
	return store_audit_add(inventory->store, user, action, scope->name,
	                       old ? scope_to_json(old) : NULL, new, err);
}

bool control_save_scope(struct control *control, struct scope_change change, const char *user,
                        const char *action, struct error *err)
{
	struct inventory *inventory = control->inventory;
	bool ok = store_begin(inventory->store, err);

	if (ok)
		ok = store_scope(inventory, change, user, action, err);
	if (!store_end(inventory->store, ok, err)) {
		scope_free(change.scope);
		return false;
	}
	if (change.secret)
		masks_changed(inventory->masks);
	if (change.stops_runs)
		stop_runs(control->scheduler, change.scope);
	scopes_put(&inventory->scopes, change.scope);
	control_rights_changed(control);
	return true;
}

bool control_delete_scope(struct control *control, const struct scope *scope, const char *user,
                          struct error *err)
{
	struct store *store = control->inventory->store;
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_scope_delete(store, scope->id, err);
	if (ok)
		ok = store_audit_add(store, user, "scope.delete", scope->name, scope_to_json(scope),
		                     NULL, err);
	if (!store_end(store, ok, err))
		return false;
	stop_runs(control->scheduler, scope);
	scopes_remove(&control->inventory->scopes, scope->name);
	control_rights_changed(control);
	return true;
}

bool control_save_grant(struct control *control, struct grant *grant, const char *user,
                        struct error *err)
{
	struct store *store = control->inventory->store;
	struct grants *grants = &control->inventory->grants;
	const struct grant *old = grants_find(grants, grant->subject, grant->role);
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_grant_save(store, grant, err);
	if (ok)
		ok = store_audit_add(store, user, "role.grant", grant->subject,
		                     old ? grant_to_json(old) : NULL, grant_to_json(grant), err);
	if (!store_end(store, ok, err))
		return false;
	grants_put(grants, grant);
	control_rights_changed(control);
	return true;
}

bool control_delete_grant(struct control *control, struct grant *grant, const char *user,
                          struct error *err)
{
	struct store *store = control->inventory->store;
	bool ok = store_begin(store, err);

	if (ok)
		ok = store_grant_delete(store, grant, err);
	if (ok)
		ok = store_audit_add(store, user, "role.revoke", grant->subject,
		                     grant_to_json(grant), NULL, err);
	if (!store_end(store, ok, err))
		return false;
	grants_remove(&control->inventory->grants, grant);
	control_rights_changed(control);
	return true;
}
