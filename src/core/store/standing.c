#include "core/store/standing.h"

#include "base/json.h"
#include "core/store/state.h"

#define KEPT \
	"standing IS NOT NULL AND (standing = 'active' OR runbook IS NOT NULL AND standing IN " \
	"('revoked', 'void'))"

bool store_standing_load(struct store *store,
                         void (*take)(void *context, struct approval *approval), void *context,
                         struct error *err)
{
	/* A row that was put back to an earlier version has a link that a later one replaces. */
	sqlite3_stmt *query = db_query(
		&store->db,
		"SELECT id FROM approvals WHERE " KEPT " AND link NOT IN ("
		"  SELECT replaces FROM chain WHERE kind = 'approval' AND replaces AND id > ("
		"    SELECT min(link) FROM approvals WHERE " KEPT ")) ORDER BY number");
	struct strlist ids = {0};

	while (db_next(&store->db, query))
		strlist_add(&ids, db_column_text(query, 0));

	bool ok = store_check_reads(store, err);

	for (size_t i = 0; ok && i < ids.len; i++) {
		struct approval *approval = store_approval_load(store, ids.items[i], err);

		if (approval)
			take(context, approval);
		else
			ok = err->reason != REASON_STORE_FAILED;
	}
	strlist_free(&ids);
	return ok;
}

/* It has no command or pattern, so nothing to redact. */
static json_t *audit_details(const struct approval *approval)
{
	json_t *details = json_object(), *vms = json_array();
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target)
		json_array_append(vms, json_object_get(target, "name"));
	set_text(details, "approval", approval->id);
	set_text(details, "requested_by", approval->requested_by);
	json_object_set_new(details, "vms", vms);
	if (approval->runbook)
		json_object_set_new(details, "to",
		                    json_deep_copy(json_object_get(approval->runbook_terms, "to")));
	else
		set_time(details, "until", approval->standing_until);
	if (field_bool(approval->runbook_terms, "agents"))
		set_bool(details, "agents", true);
	if (approval->standing_message)
		set_text(details, "message", approval->standing_message);
	return details;
}

bool store_standing_audit(struct store *store, const struct approval *approval, const char *user,
                          struct error *err)
{
	static const struct {
		const char *of_repeat, *of_runbook;
	} actions[] = {
		[STANDING_ACTIVE] = {"standing.grant", "runbook.grant"},
		[STANDING_EXPIRED] = {"standing.expire", NULL},
		[STANDING_REVOKED] = {"standing.revoke", "runbook.revoke"},
		[STANDING_REPLACED] = {NULL, "runbook.replace"},
		[STANDING_REMOVED] = {NULL, "runbook.remove"},
		[STANDING_VOID] = {"standing.void", "runbook.void"},
	};
	const char *action = actions[approval->standing].of_repeat, *target = approval->id;

	if (approval->runbook) {
		action = actions[approval->standing].of_runbook;
		target = approval->runbook;
	}
	return store_audit_add(store, user ? user : "(service)", action, target, NULL,
	                       audit_details(approval), err);
}

bool store_standing_end(struct store *store, struct approval *approval, enum standing end,
                        const char *user, const char *message, struct error *err)
{
	approval->standing = end;
	replace_string(&approval->standing_message, message);
	/* After any other end, its text serves to ask again. */
	if (end == STANDING_REPLACED || end == STANDING_REMOVED) {
		json_decref(approval->exact);
		approval->exact = NULL;
	}

	bool ok = store_begin(store, err);

	if (ok)
		ok = store_approval_save(store, approval, err);
	if (ok)
		ok = store_standing_audit(store, approval, user, err);
	return store_end(store, ok, err);
}
