/* Writing and reading back what the chain covers: runs, approvals and audit entries. */
#include "core/store/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/policy/run_kind.h"
#include "core/store/recordings.h"

#define EXACT_FIELD "request"

enum {
	SHORTEST_ID = 4,
	LONGEST_ID = 16,
};

#define MEMBER(member) .name = #member, .offset = offsetof(struct audit_entry, member)

static const struct field audit_fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(action), .type = FIELD_TEXT},
	{MEMBER(user), .type = FIELD_TEXT},
	{MEMBER(target), .type = FIELD_TEXT},
	{MEMBER(old), .type = FIELD_JSON},
	{MEMBER(new), .type = FIELD_JSON},
	{MEMBER(created_at), .type = FIELD_TIME},
};

const struct table audit_table = {"audit", "audit entry", audit_fields, ARRAY_LEN(audit_fields)};

bool store_audit_add(struct store *store, const char *user, const char *action, const char *target,
                     json_t *old, json_t *new, struct error *err)
{
	struct audit_entry entry = {.action = xstrdup(action),
	                            .user = xstrdup(user),
	                            .target = xstrdup(target),
	                            .old = old,
	                            .new = new,
	                            .created_at = clock_wall_ms()};

	entry.id = chain_save(store->chain, store_enter(store), &audit_table, &entry, true);
	json_array_append_new(store->new_entries, record_to_json(&audit_table, &entry, false));
	record_clear(&audit_table, &entry);
	return store_leave(store, err);
}

bool store_run_save(struct store *store, struct run *run, struct error *err)
{
	int64_t id = chain_save(store->chain, store_enter(store), &run_table, run, run->id == 0);

	return store_leave_with_id(store, &run->id, id, err);
}

/* The folder of the replaced store that has this run, or NULL. The caller frees it. */
static char *find_left_run(struct db *db, int64_t id)
{
	char *folder = NULL;

	/* Spares a mistyped number the search of the audit log. */
	if (id > db_get(db, "SELECT seq FROM sqlite_sequence WHERE name = 'runs'"))
		return NULL;

	sqlite3_stmt *query = db_query(db,
	                               "SELECT json_extract(new, '$.replaced') FROM audit "
	                               "WHERE action = 'store.restore' AND ? BETWEEN "
	                               "json_extract(new, '$.left_runs.first') AND "
	                               "json_extract(new, '$.left_runs.last')",
	                               db_number(id));

	while (db_next(db, query))
		replace_string(&folder, db_column_text(query, 0));
	return folder;
}

static void explain_missing_run(struct store *store, int64_t id, struct error *err)
{
	char *folder = find_left_run(&store->db, id);

	if (folder)
		error_set(err, REASON_NOT_FOUND,
		          "Run %lld came after the backup that was restored. An administrator can "
		          "find it in the replaced store, in %s.",
		          (long long)id, folder);
	else
		error_set(err, REASON_NOT_FOUND,
		          "There is no run %lld. `sandboxvm runs list` shows the history.",
		          (long long)id);
	free(folder);
}

struct run *store_run_load(struct store *store, int64_t id, struct error *err)
{
	struct run *run = run_new();

	if (record_load(&store->db, &run_table, db_number(id), true, run))
		return run;
	run_free(run);
	explain_missing_run(store, id, err);
	/* A failed read is the better explanation. */
	store_check_reads(store, err);
	return NULL;
}

static void interrupt(struct run *run, bool is_current, const char *after_crash)
{
	bool was_running = run->status == RUN_RUNNING;

	if (!run->stopped)
		run->may_be_running = was_running && !after_crash;
	if (run->stopped)
		replace_string(&run->message,
		               "The guard stopped this, and the service stopped before it could "
		               "ask for approval. Run it again to ask.");
	else if (was_running && after_crash)
		replace_string(&run->message, after_crash);
	else if (was_running)
		replace_string(&run->message,
		               "The service stopped while this ran, so its result is unknown. It "
		               "may still be running: check the VM before running it again.");
	else if (is_current)
		run_set_never_started(run);
	else
		replace_string(&run->message,
		               "This was waiting when the backup was made, and may have run since. "
		               "Check the VM before running it again.");
	run->status = RUN_FAILED;
	run->reason = REASON_INTERRUPTED;
	run->exit_code = -1;
	run->finished_at = clock_wall_ms();
}

/* A terminal's transcript was saved with its recording. */
static void recover_transcript(struct store *store, struct run *run)
{
	if (!parts_read_text(store, run->id, &run->output[STREAM_OUT]))
		return;

	char *message =
		xasprintf("%s The last few seconds of its recording may be missing.", run->message);

	free(run->message);
	run->message = message;
	run->output_bytes[STREAM_OUT] = (int64_t)run->output[STREAM_OUT].len;
}

void store_interrupt_runs(struct store *store, const struct kinds *kinds)
{
	struct db *db = &store->db;

	for (int64_t id = 0; (id = db_get(db,
	                                  "SELECT id FROM runs INDEXED BY runs_unfinished WHERE "
	                                  "status IN ('queued', 'running') AND id > ? ORDER BY id",
	                                  db_number(id)));) {
		struct run *run = run_new();

		record_load(db, &run_table, db_number(id), true, run);
		interrupt(run, store->is_current, kinds_after_crash(kinds, run->kind));
		recover_transcript(store, run);
		if (chain_is_intact(store->chain, db, &run_table, db_number(id))) {
			chain_save(store->chain, db, &run_table, run, false);
		} else {
			/* Not our writing: it gets no new link, so verification still names it. */
			record_write(db, &run_table, run, false,
			             chain_link_of(db, &run_table, db_number(id)));
		}
		run_free(run);
	}
}

char *approval_owner(const char *id)
{
	return xasprintf("approval:%s", id);
}

/* Short enough to read out, without look-alikes, and longer when short ones get scarce. */
static char *draw_approval_id(struct db *db)
{
	static const char alphabet[] = "23456789abcdefghjkmnpqrstuvwxyz";
	char id[sizeof("a-") + LONGEST_ID] = "a-";
	unsigned char dice[LONGEST_ID];
	size_t attempts = 0;

	do {
		size_t len = SHORTEST_ID + attempts++ / 2;

		random_bytes(dice, sizeof(dice));
		for (size_t i = 0; i < len && i < LONGEST_ID; i++)
			id[strlen("a-") + i] = alphabet[dice[i] % strlen(alphabet)];
	} while (db_get(db,
	                "SELECT 1 FROM approvals WHERE id = ?1 "
	                "UNION ALL SELECT 1 FROM runs WHERE approval = ?1",
	                db_text(id)));
	return xstrdup(id);
}

bool store_approval_save(struct store *store, struct approval *approval, struct error *err)
{
	struct db *db = store_enter(store);
	bool insert = !approval->id;

	if (insert)
		approval->id = draw_approval_id(db);

	char *owner = approval_owner(approval->id);
	struct buf exact = SECRET_BUF;

	chain_save(store->chain, db, &approval_table, approval, insert);
	if (approval->exact) {
		json_append(&exact, approval->exact);
		vault_put(db, &store->master, owner, EXACT_FIELD, &exact);
	} else {
		vault_drop(db, owner);
	}
	buf_free(&exact);
	free(owner);
	if (store_leave(store, err))
		return true;
	if (insert)
		replace_string(&approval->id, NULL);
	return false;
}

struct approval *store_approval_load(struct store *store, const char *id, struct error *err)
{
	struct db *db = &store->db;
	struct approval *approval = approval_new();
	struct buf exact = SECRET_BUF;
	char *owner = approval_owner(id);
	bool found = record_load(db, &approval_table, db_text(id), false, approval);
	bool intact = found && chain_is_intact(store->chain, db, &approval_table, db_text(id));

	if (intact && vault_opens(db, &store->master, owner, EXACT_FIELD) &&
	    vault_get(db, &store->master, owner, EXACT_FIELD, &exact))
		approval->exact = json_loadb(exact.data, exact.len, JSON_ALLOW_NUL, NULL);
	else if (db_get(db, "SELECT 1 FROM secrets WHERE owner = ?", db_text(owner)))
		intact = false;
	buf_free(&exact);
	free(owner);
	if (!store_check_reads(store, err))
		goto failed;
	if (intact)
		return approval;
	if (found)
		error_set(err, REASON_CHAIN_BROKEN,
		          "Request %s was altered outside the service, and can't be used. Run "
		          "`sandboxvm audit verify`.",
		          id);
	else
		error_set(err, REASON_NOT_FOUND,
		          "There is no request %s. `sandboxvm approvals list --all` shows them.",
		          clip(id, 64));
failed:
	approval_free(approval);
	return NULL;
}

bool store_approvals_load_open(struct store *store,
                               void (*take)(void *context, struct approval *approval),
                               void *context, struct error *err)
{
	sqlite3_stmt *query =
		db_query(&store->db, "SELECT id FROM approvals WHERE state = 'pending' "
	                             "OR needs_review ORDER BY number");
	struct strlist ids = {0};

	while (db_next(&store->db, query))
		strlist_add(&ids, db_column_text(query, 0));

	bool ok = store_check_reads(store, err);

	for (size_t i = 0; ok && i < ids.len; i++) {
		struct approval *approval = store_approval_load(store, ids.items[i], err);

		/* One that was tampered with must not run, nor keep the service from starting. */
		if (approval)
			take(context, approval);
		else
			ok = err->reason != REASON_STORE_FAILED;
	}
	strlist_free(&ids);
	return ok;
}
