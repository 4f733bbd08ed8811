#include "core/store/erase.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/store/recordings.h"
#include "core/store/state.h"

enum {
	RETENTION_STEP_MS = 5,
	DAY_MS = 24 * 3600 * 1000,
};

static void note_erasure(struct db *db, int64_t first_run, int64_t last_run)
{
	db_run(db, "INSERT INTO erasures (first_run, last_run) VALUES (?, ?)", db_number(first_run),
	       db_number(last_run));
}

static void drop_exact(struct db *db, const char *approval_id)
{
	char *owner = approval_owner(approval_id);

	vault_drop(db, owner);
	free(owner);
}

static void refuse_if_altered(struct store *store, const struct table *table, const char *id)
{
	if (!chain_is_intact(store->chain, &store->db, table, db_text(id)))
		db_fail(&store->db, REASON_CHAIN_BROKEN,
		        "Nothing was redacted: %s %s was altered outside the service, and "
		        "redacting would hide that. Run `sandboxvm audit verify`.",
		        table->kind, id);
}

static void redact_run(struct store *store, int64_t id, bool with_output)
{
	struct db *db = &store->db;
	struct run *run = run_new();
	char *name = xasprintf("%lld", (long long)id);

	if (record_load(db, &run_table, db_number(id), true, run) && !run_is_over(run))
		db_fail(db, REASON_BUSY,
		        "Run %s hasn't finished. Wait for it, or end it with `sandboxvm runs "
		        "cancel %s`, then redact again.",
		        name, name);
	refuse_if_altered(store, &run_table, name);
	replace_string(&run->command, REDACTED_TEXT);
	replace_string(&run->cwd, NULL);
	replace_string(&run->why, NULL);
	replace_string(&run->message, NULL);
	replace_string(&run->justification, NULL);
	replace_string(&run->input_sha256, NULL);
	replace_string(&run->stdout_sha256, NULL);
	replace_string(&run->diff, NULL);
	if (run->stopped)
		set_text(run->stopped, "target", REDACTED_TEXT);
	for (size_t i = 0; with_output && i < STREAM_COUNT; i++) {
		buf_free(&run->output[i]);
		json_decref(run->cuts[i]);
		run->cuts[i] = NULL;
	}
	if (with_output)
		parts_redact(store, id);
	run->redacted = true;
	chain_save(store->chain, db, &run_table, run, false);
	note_erasure(db, id, id);
	free(name);
	run_free(run);
}

/* Returns whether there was something to erase. */
static bool redact_field(json_t *object, const char *key)
{
	if (!field_given(object, key) || field_is(object, key, REDACTED_TEXT))
		return false;
	set_text(object, key, REDACTED_TEXT);
	return true;
}

/* The entries about a request repeat its break-glass reason, and the notes of its decisions. */
static void redact_entries(struct store *store, const char *approval_id)
{
	struct db *db = &store->db;
	struct audit_entry entry = {0};

	while (record_load(db, &audit_table,
	                   db_number(db_get(db,
	                                    "SELECT id FROM audit WHERE id > ? AND target = ? "
	                                    "AND instr(\"action\", 'approval.') = 1 ORDER BY id",
	                                    db_number(entry.id), db_text(approval_id))),
	                   false, &entry)) {
		if (!redact_field(entry.new, "why") && !redact_field(entry.new, "note"))
			continue;

		char *name = xasprintf("%lld", (long long)entry.id);

		refuse_if_altered(store, &audit_table, name);
		chain_save(store->chain, db, &audit_table, &entry, false);
		free(name);
	}
	record_clear(&audit_table, &entry);
}

static void redact_directories(struct approval *approval)
{
	json_t *target;
	size_t i;

	replace_string(&approval->cwd, NULL);
	json_array_foreach (approval->targets, i, target)
		json_object_del(target, "cwd");
}

/* People quote the command when they say why they refuse it. Returns whether there was a note. */
static bool redact_notes(struct approval *approval)
{
	bool refused = approval->state == APPROVAL_DENIED || approval->state == APPROVAL_WITHDRAWN;
	bool found = refused && approval->message;
	json_t *decision, *comment;
	size_t i;

	if (refused)
		replace_string(&approval->message, NULL);
	json_array_foreach (approval->decisions, i, decision)
		found |= redact_field(decision, "note");
	json_array_foreach (approval->comments, i, comment)
		found |= redact_field(comment, "text");
	return found;
}

static void redact_approval(struct store *store, const char *id)
{
	struct db *db = &store->db;
	struct approval *approval = approval_new();

	/* Retention may have taken it. */
	if (record_load(db, &approval_table, db_text(id), false, approval)) {
		if (approval_is_open(approval))
			db_fail(db, REASON_BUSY,
			        "Request %s still needs its text: it is waiting for %s. Settle it, "
			        "then redact again.",
			        id, approval->needs_review ? "a review" : "a decision");
		if (approval_is_kept(approval))
			db_fail(db, REASON_BUSY,
			        "Request %s still needs its text. End it with `sandboxvm %s %s`, "
			        "then "
			        "redact again.",
			        id, approval->runbook ? "runbook rm" : "approvals revoke",
			        approval->runbook ? approval->runbook : id);
		refuse_if_altered(store, &approval_table, id);

		bool had_notes = redact_notes(approval);

		if (had_notes || approval->break_glass)
			redact_entries(store, id);
		replace_string(&approval->command, REDACTED_TEXT);
		json_object_del(approval->runbook_terms, "params");
		redact_directories(approval);
		if (approval->check_command)
			replace_string(&approval->check_command, REDACTED_TEXT);
		replace_string(&approval->why, NULL);
		replace_string(&approval->input_sha256, NULL);
		replace_string(&approval->diff, NULL);
		replace_string(&approval->justification, NULL);
		/* Each run of a fleet leads here. */
		if (had_notes || !approval->redacted) {
			approval->redacted = true;
			chain_save(store->chain, db, &approval_table, approval, false);
		}
		drop_exact(db, id);
		db_run(db,
		       "UPDATE pulls SET title = ?, redacted = 1 WHERE id IN "
		       "(SELECT pull FROM pull_links WHERE kind = 'approval' AND subject = ?)",
		       db_text(REDACTED_TEXT), db_text(id));
	}
	approval_free(approval);
}

/* Such a try printed the start of what its approved run printed. */
static bool was_guarded_on(struct db *db, int64_t id, const char *vm)
{
	return db_get(db, "SELECT 1 FROM runs WHERE id = ? AND guarded AND vm = ?", db_number(id),
	              db_text(vm));
}

static bool is_runbook(struct db *db, const char *approval_id)
{
	return db_get(db, "SELECT 1 FROM approvals WHERE id = ? AND runbook NOT NULL",
	              db_text(approval_id));
}

json_t *store_redact(struct store *store, int64_t id, const char *user, const char *note,
                     struct error *err)
{
	struct run *run = store_run_load(store, id, err);

	if (!run)
		return NULL;

	struct db *db = store_enter(store);
	json_t *changed = json_pack("[I]", (json_int_t)id), *details = json_object();
	char *target = xasprintf("run %lld", (long long)id);

	/* Each run of a runbook has a line of its own, so the others keep theirs. */
	const char *request = is_runbook(db, run->approval) && run->runbook ? NULL : run->approval;

	redact_run(store, id, true);
	if (request)
		redact_approval(store, request);
	for (int64_t other = 0;
	     (other = db_get(db,
	                     "SELECT id FROM runs WHERE approval = ? AND id > ? "
	                     "AND id != ? AND NOT redacted ORDER BY id",
	                     db_text(request), db_number(other), db_number(id)));) {
		redact_run(store, other, was_guarded_on(db, other, run->vm));
		json_array_append_new(changed, json_integer(other));
	}
	json_object_set_new(details, "runs", json_deep_copy(changed));
	set_text(details, "vm", run->vm);
	set_text(details, "approval", run->approval);
	set_text(details, "note", note);
	store_audit_add(store, user, "run.redact", target, NULL, details, err);
	free(target);
	run_free(run);
	if (store_leave(store, err))
		return changed;
	json_decref(changed);
	return NULL;
}

static int64_t cutoff(const struct retention *retention)
{
	return retention->now - retention->days * DAY_MS;
}

/* A link from when the clock was ahead is as old as the next one that has a believable time. */
static bool is_old(struct db *db, struct retention *retention, const struct link *link)
{
	struct link next;

	if (link->id <= retention->old_through)
		return true;
	if (link->time_ms <= retention->now)
		return link->time_ms < cutoff(retention);

	int64_t id = db_get(db, "SELECT id FROM chain WHERE id > ? AND time_ms <= ? ORDER BY id",
	                    db_number(link->id), db_number(retention->now));

	if (!link_load(db, id, &next) || next.time_ms >= cutoff(retention))
		return false;
	retention->old_through = next.id;
	return true;
}

/* What is still open stays, and gets a new link so that it isn't among those that may be gone. */
static bool keep_if_open(struct store *store, const struct table *table, struct db_value id)
{
	struct db *db = &store->db;
	struct run *run = run_new();
	struct approval *approval = approval_new();
	void *record = table == &run_table ? (void *)run : (void *)approval;
	bool open = false;

	if (table != &audit_table && record_load(db, table, id, false, record))
		open = table == &run_table
		               ? !run_is_over(run)
		               : approval_is_open(approval) || approval_is_kept(approval);
	if (open && chain_is_intact(store->chain, db, table, id)) {
		if (record_load(db, table, id, true, record))
			chain_save(store->chain, db, table, record, false);
	}
	run_free(run);
	approval_free(approval);
	return open;
}

struct run_range {
	int64_t first, last;
};

static void remove_record(struct store *store, struct retention *retention, const struct link *link,
                          struct run_range *removed)
{
	const struct table *table = link_table(link);
	struct db *db = &store->db;
	struct db_value id = db_text(link->record);
	int64_t run_id = 0;

	/* A recording goes with its run, whose last link is later than any of its parts'. */
	if (!table || table == &recording_table || chain_link_of(db, table, id) != link->id)
		return;
	if (keep_if_open(store, table, id))
		return;
	if (table == &run_table) {
		db_run(db, "DELETE FROM runs WHERE id = ?", id);
		text_to_int(link->record, 1, INT64_MAX, &run_id);
		parts_remove(db, run_id);
		removed->first = MIN(run_id, removed->first);
		removed->last = MAX(run_id, removed->last);
		retention->runs++;
	} else if (table == &approval_table) {
		db_run(db, "DELETE FROM approvals WHERE id = ?", id);
		drop_exact(db, link->record);
		retention->approvals++;
	} else {
		db_run(db, "DELETE FROM audit WHERE id = ?", id);
		retention->audit_entries++;
	}
}

static int64_t removed_so_far(const struct retention *retention)
{
	return retention->runs + retention->approvals + retention->audit_entries;
}

static void audit_retention(struct store *store, const struct retention *retention)
{
	json_t *details = json_object();
	struct error ignored;

	set_int(details, "days", retention->days);
	set_time(details, "before", cutoff(retention));
	set_int(details, "runs", retention->runs);
	set_int(details, "approvals", retention->approvals);
	set_int(details, "audit_entries", retention->audit_entries);
	set_bool(details, "complete", retention->done);
	store_audit_add(store, retention->user, "retention.apply", "history", NULL, details,
	                &ignored);
}

bool store_retain(struct store *store, struct retention *retention, struct error *err)
{
	struct db *db = store_enter(store);
	int64_t before = removed_so_far(retention),
		deadline = clock_steady_ms() + RETENTION_STEP_MS;
	struct run_range removed = {.first = INT64_MAX};
	struct link link;

	if (!retention->position)
		retention->position = chain_retained_through(db);
	do {
		int64_t next = db_get(db, "SELECT min(id) FROM chain WHERE id > max(?, 0)",
		                      db_number(retention->position));

		retention->done = !link_load(db, next, &link) || !is_old(db, retention, &link);
		if (retention->done)
			break;
		remove_record(store, retention, &link, &removed);
		retention->position = link.id;
	} while (clock_steady_ms() < deadline);
	if (removed.last)
		note_erasure(db, removed.first, removed.last);
	if (removed_so_far(retention) > before)
		chain_add_retention(store->chain, db, retention->position);
	/* With the first removal, so that a crash leaves none unaudited, and at the end. */
	if (removed_so_far(retention) && (!before || retention->done))
		audit_retention(store, retention);
	return store_leave(store, err);
}
