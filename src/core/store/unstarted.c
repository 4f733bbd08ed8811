#include "core/store/unstarted.h"

#include <stdlib.h>

#include "core/store/state.h"

/* A run of another kind only looked into the request. */
#define OWN "runs.kind = (SELECT asked.kind FROM approvals AS asked WHERE asked.id = runs.approval)"
/* The runs that were held for the request never started either, but were not meant to. */
#define UNSTARTED "(never_started AND reason IS NOT 'needs_approval' AND " OWN ")"
#define UNFINISHED "(status IN ('queued', 'running') AND " OWN ")"

bool store_unstarted_targets(struct store *store, const char *approval_id, struct strlist *targets,
                             struct error *err)
{
	struct db *db = &store->db;
	sqlite3_stmt *query = db_query(db,
	                               "SELECT vm FROM runs WHERE approval = ?1 AND " UNSTARTED
	                               " AND NOT EXISTS ("
	                               "SELECT 1 FROM runs WHERE approval = ?1 AND " UNFINISHED ")",
	                               db_text(approval_id));

	while (db_next(db, query))
		strlist_add(targets, db_column_text(query, 0));
	return store_check_reads(store, err);
}

void store_drop_spent_texts(struct store *store)
{
	struct db *db = store_enter(store);
	struct error ignored;

	db_run(db, "DELETE FROM secrets WHERE owner GLOB 'approval:*' AND EXISTS ("
	           "  SELECT 1 FROM approvals WHERE approvals.id = substr(owner, "
	           "length('approval:') + 1)"
	           "  AND state = 'approved' AND standing IS NULL AND NOT EXISTS ("
	           "    SELECT 1 FROM runs WHERE approval = approvals.id"
	           "    AND (" UNFINISHED " OR " UNSTARTED ")))");
	store_leave(store, &ignored);
}

void store_drop_request_text(struct store *store, const char *approval_id)
{
	char *owner = approval_owner(approval_id);
	struct error ignored;

	vault_drop(store_enter(store), owner);
	store_leave(store, &ignored);
	free(owner);
}
