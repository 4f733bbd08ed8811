#include "core/store/held.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/store/state.h"

const char *const held_status_names[6] = {"held",    "approved",  "denied",
                                          "expired", "withdrawn", "void"};

/* The run that took the held one's place, or 0. One of another kind only looked into the request.
 */
static int64_t find_approved(struct db *db, const json_t *run, const char *id)
{
	return db_get(db,
	              "SELECT min(id) FROM runs WHERE approval = ? AND id > ? "
	              "AND vm = ? AND kind = ? AND reason IS NOT 'needs_approval' "
	              "AND (? OR NOT never_started)",
	              db_text(id), db_number(field_int(run, "id", 0)),
	              db_text(field_text(run, "vm")), db_text(field_text(run, "kind")),
	              db_number(field_is(run, "approval_state", "approved")));
}

static void add_approved(struct db *db, json_t *run, const char *id)
{
	int64_t started = find_approved(db, run, id);

	set_text(run, "reason", "approved");
	if (field_is(run, "kind", "runbook")) {
		json_object_set_new(
			run, "message",
			json_sprintf("Request %s was approved, which ran nothing.", id));
		return;
	}
	/* A restore keeps the decision, but not the runs made since the backup. */
	if (!started) {
		json_object_set_new(
			run, "message",
			json_sprintf(
				"Request %s was approved, but its result is not in the history.",
				id));
		return;
	}
	set_int(run, "approved_run", started);
	json_object_set_new(run, "message",
	                    json_sprintf("Request %s was approved. Run %lld has the result.", id,
	                                 (long long)started));
}

static void add_refused(json_t *run, const char *id, enum approval_state state, const char *why)
{
	/* As told to those who waited for the decision. */
	static const struct {
		enum reason reason;
		const char *words;
	} ends[] = {
		[APPROVAL_DENIED] = {REASON_DENIED, "was denied"},
		[APPROVAL_EXPIRED] = {REASON_EXPIRED, "expired"},
		[APPROVAL_WITHDRAWN] = {REASON_CANCELLED, "was withdrawn"},
		[APPROVAL_VOID] = {REASON_VM_CHANGED, "is void"},
	};
	const char *result = field_bool(run, "guarded") ? "nothing was changed" : "nothing ran";
	char *message = xasprintf("Request %s %s, and %s.%s%s", id, ends[state].words, result,
	                          *why ? " " : "", why);

	set_text(run, "reason", reason_name(ends[state].reason));
	set_text(run, "message", message);
	free(message);
}

void held_add_fields(json_t *run)
{
	json_object_update_missing_new(run, json_pack("{sn sn}", "approval_state", "approved_run"));
}

void held_add_outcome(struct db *db, json_t *run)
{
	const char *id = field_text(run, "approval");

	held_add_fields(run);
	if (!id || !field_is(run, "reason", reason_name(REASON_NEEDS_APPROVAL)))
		return;

	sqlite3_stmt *query =
		db_query(db, "SELECT state, message FROM approvals WHERE id = ?", db_text(id));

	if (!db_next(db, query))
		return;

	int state = text_index(db_column_text(query, 0), approval_state_names,
	                       ARRAY_LEN(approval_state_names));

	set_text(run, "approval_state", db_column_text(query, 0));
	if (state > APPROVAL_APPROVED)
		add_refused(run, id, (enum approval_state)state, db_column_text(query, 1));
	db_finish(query);
	/* A request may become void when it has run on some of its targets. */
	if (state == APPROVAL_APPROVED || (state == APPROVAL_VOID && find_approved(db, run, id)))
		add_approved(db, run, id);
}

void store_add_outcome(struct store *store, json_t *run)
{
	struct error unread;

	held_add_outcome(&store->db, run);
	store_check_reads(store, &unread);
}

void store_each_held_run(struct store *store, const char *approval,
                         void (*take)(void *context, const struct run *run), void *context)
{
	struct db *db = &store->db;
	struct run *run = run_new();
	struct error unread;

	while (record_load(db, &run_table,
	                   db_number(db_get(db,
	                                    "SELECT min(id) FROM runs WHERE approval = ? AND "
	                                    "id > ? AND reason = 'needs_approval'",
	                                    db_text(approval), db_number(run->id))),
	                   false, run))
		take(context, run);
	run_free(run);
	store_check_reads(store, &unread);
}

int64_t store_count_vms_about(struct store *store, const char *approval, const char *kind)
{
	struct error unread;
	int64_t count =
		db_get(&store->db,
	               "SELECT count(DISTINCT vm) FROM runs WHERE approval = ? AND kind = ? "
	               "AND finished_at IS NOT NULL AND NOT never_started",
	               db_text(approval), db_text(kind));

	return store_check_reads(store, &unread) ? count : 0;
}

struct run *store_latest_run_about(struct store *store, const char *approval, const char *kind)
{
	struct error unread;
	int64_t id = db_get(&store->db,
	                    "SELECT max(id) FROM runs WHERE approval = ? AND kind = ? "
	                    "AND finished_at IS NOT NULL AND NOT never_started",
	                    db_text(approval), db_text(kind));

	if (!store_check_reads(store, &unread) || !id)
		return NULL;
	return store_run_load(store, id, &unread);
}
