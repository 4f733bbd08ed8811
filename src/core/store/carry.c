#include "core/store/carry.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "core/policy/keyring.h"
#include "core/store/carry_rules.h"
#include "core/store/drift.h"
#include "core/store/erase.h"
#include "core/store/files.h"
#include "core/store/schema.h"

/* A store that the backup replaces, now or at an earlier restore. Any part may be damaged. */
struct source {
	struct store *store; /* the restored one */
	struct carry *carry;
	struct db db;
	bool is_open;
	bool is_sequel;           /* it went on from the backup */
	int64_t last_shared_link; /* of one that didn't; 0 if it is another store altogether */
	struct strlist copied;    /* tables that were read whole */
	struct strlist unread;
};

static bool was_read(struct source *source, const char *table)
{
	struct error ignored;

	if (db_check(&source->db, &ignored))
		return true;
	strlist_add_once(&source->unread, table);
	return false;
}

/* The items that both lists cover, sorted. */
static void common(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	struct strlist lists[2] = {0}, shared = {0};
	struct buf text = {0};

	for (size_t side = 0; side < 2; side++)
		list_read(&lists[side], (const char *)sqlite3_value_text(arguments[side]));
	for (size_t side = 0; side < 2; side++) {
		const struct strlist *one = &lists[side], *other = &lists[!side];

		for (size_t i = 0; i < one->len; i++)
			if (strlist_has(other, one->items[i]) || strlist_has(other, EVERYONE))
				strlist_add_once(&shared, one->items[i]);
	}
	strlist_sort(&shared);

	json_t *array = json_list(&shared);

	json_append(&text, array);
	sqlite3_result_text(context, text.data, -1, SQLITE_TRANSIENT);
	buf_free(&text);
	json_decref(array);
	strlist_free(&shared);
	strlist_free(&lists[0]);
	strlist_free(&lists[1]);
}

static bool shares_link(struct source *source, int64_t id)
{
	struct link ours, theirs;

	return link_load(&source->store->db, id, &ours) && link_load(&source->db, id, &theirs) &&
	       memcmp(ours.hash, theirs.hash, HASH_BYTES) == 0;
}

/* Finds how far its history agrees with the backup's. */
static void compare_chains(struct source *source)
{
	int64_t shared = 0, unshared = source->carry->head.id;

	source->is_sequel = shares_link(source, unshared);
	while (!source->is_sequel && unshared - shared > 1) {
		int64_t middle = shared + (unshared - shared) / 2;

		if (shares_link(source, middle))
			shared = middle;
		else
			unshared = middle;
	}
	source->last_shared_link = shared;
	if (!was_read(source, "chain")) {
		source->is_sequel = chain_opens(&source->db, &source->store->master);
		was_read(source, "secrets");
	}
}

static void copy_row(struct db *db, const char *table, sqlite3_stmt *row)
{
	int count = sqlite3_column_count(row);
	struct db_value *values = xcalloc((size_t)count + 1, sizeof(*values));
	struct buf sql = {0};

	buf_addf(&sql, "INSERT INTO later_%s VALUES (", table);
	for (int i = 0; i < count; i++) {
		buf_adds(&sql, i ? ", ?" : "?");
		values[i] = db_column(row, i);
	}
	buf_addc(&sql, ')');
	db_first(db, db_query_values(db, sql.data, values));
	buf_free(&sql);
	free(values);
}

static void copy_table(struct source *source, const char *table)
{
	struct db *db = &source->store->db;
	sqlite3_stmt *columns =
		db_query(db, "SELECT name FROM pragma_table_info(?) ORDER BY cid", db_text(table));
	struct buf sql = {0};

	while (db_next(db, columns))
		buf_addf(&sql, "%s \"%s\"", sql.len ? "," : "SELECT", db_column_text(columns, 0));
	buf_addf(&sql, " FROM %s", table);
	db_scriptf(db, "CREATE TEMP TABLE later_%s AS %s LIMIT 0", table, sql.data);
	for (sqlite3_stmt *row = db_query(&source->db, sql.data); db_next(&source->db, row);)
		copy_row(db, table, row);
	if (strcmp(table, "secrets") == 0 && !chain_opens(&source->db, &source->store->master))
		db_fail(&source->db, REASON_STORE_FAILED, "It is under another key.");
	if (was_read(source, table))
		strlist_add(&source->copied, table);
	else
		db_scriptf(db, "DELETE FROM later_%s", table);
	buf_free(&sql);
}

/*
 * A store that parted from the backup's history is no later than the backup, except in what its
 * audit log says was changed after they parted.
 */
static void list_changes(struct source *source)
{
	struct db *db = &source->store->db;

	db_script(db, "CREATE TEMP TABLE changed (target TEXT PRIMARY KEY)");
	if (source->is_sequel)
		return;

	sqlite3_stmt *query =
		db_query(&source->db, "SELECT target FROM audit WHERE link > ? AND target NOT NULL",
	                 db_number(source->last_shared_link));

	while (db_next(&source->db, query))
		db_run(db, "REPLACE INTO changed VALUES (?)", db_column(query, 0));
	was_read(source, "audit");
}

static const struct carried_table *table_of(const struct carry_rule *rule)
{
	const struct carried_table *table = carried_tables;
	const char *name = rule->table;

	if (text_starts_with(name, "later_"))
		name += strlen("later_");
	while (strcmp(table->name, name) != 0)
		table++;
	return table;
}

static void audit_rule(struct source *source, const struct carry_rule *rule, const char *rows)
{
	const struct carried_table *table = table_of(rule);
	struct db *db = &source->store->db;
	bool is_asset = strcmp(table->name, "box_assets") == 0;
	char *sql = xasprintf("SELECT %s, %s, %s FROM %s", rule->action, table->target,
	                      is_asset ? "name" : table->target, rows);
	struct error ignored;

	for (sqlite3_stmt *query = db_query(db, sql); db_next(db, query);) {
		json_t *details = json_object();

		set_text(details, "table", table->name);
		set_text(details, "name", db_column_text(query, 2));
		set_text(details, "message", rule->message);
		store_audit_add(source->store, source->carry->user, db_column_text(query, 0),
		                db_column_text(query, 1), NULL, details, &ignored);
		source->carry->entries++;
	}
	free(sql);
}

static void move_secrets(struct source *source, const struct carry_rule *rule, const char *rows)
{
	struct db *db = &source->store->db;
	const struct carried_table *table = table_of(rule);
	bool copies = rule->verb == CARRY_COPY || text_equal(rule->needs, "secrets");
	bool drops = rule->verb == CARRY_DELETE && strcmp(rule->table, table->name) == 0;

	copies &= strlist_has(&source->copied, "secrets");
	if (table->owner && (copies || drops))
		db_scriptf(db, "DELETE FROM secrets WHERE owner IN (SELECT %s FROM %s)",
		           table->owner, rows);
	if (table->owner && copies)
		db_scriptf(db,
		           "INSERT INTO secrets SELECT * FROM later_secrets "
		           "WHERE owner IN (SELECT %s FROM %s)",
		           table->owner, rows);
}

static void apply_rule(struct source *source, const struct carry_rule *rule)
{
	const struct carried_table *table = table_of(rule);
	struct db *db = &source->store->db;
	struct buf where = {0};

	if (!strlist_has(&source->copied, table->name) ||
	    (rule->needs && !strlist_has(&source->copied, rule->needs)))
		return;
	buf_addf(&where, "(%s)", rule->where);
	if (!source->is_sequel && table->target)
		buf_addf(&where, " AND %s IN changed", table->target);

	char *rows = xasprintf("%s%s AS this WHERE %s", rule->verb == CARRY_COPY ? "later_" : "",
	                       rule->table, where.data);

	if (rule->action)
		audit_rule(source, rule, rows);
	move_secrets(source, rule, rows);
	if (rule->verb == CARRY_UPDATE)
		db_scriptf(db, "UPDATE %s AS this SET %s WHERE %s", rule->table, rule->set,
		           where.data);
	else if (rule->verb == CARRY_DELETE)
		db_scriptf(db, "DELETE FROM %s", rows);
	else
		db_scriptf(db, "REPLACE INTO %s SELECT * FROM %s", rule->table, rows);
	free(rows);
	buf_free(&where);
}

static void apply_rules(struct source *source)
{
	struct db *db = &source->store->db;

	for (const struct carried_table *table = carried_tables; table->name; table++)
		copy_table(source, table->name);
	list_changes(source);
	for (const struct carry_rule *rule = carry_rules; rule->table; rule++)
		apply_rule(source, rule);
	db_script(db, "DELETE FROM boxes WHERE group_id NOT IN (SELECT id FROM box_groups);"
	              "DELETE FROM box_assets WHERE group_id NOT IN (SELECT id FROM box_groups);"
	              "DROP TABLE changed");
	for (const struct carried_table *table = carried_tables; table->name; table++)
		db_scriptf(db, "DROP TABLE later_%s", table->name);
}

static void skip_used_ids(struct source *source)
{
	struct db *db = &source->store->db;
	sqlite3_stmt *query = db_query(&source->db, "SELECT name, seq FROM sqlite_sequence");

	while (db_next(&source->db, query)) {
		struct db_value name = db_column(query, 0), used = db_column(query, 1);

		db_run(db,
		       "INSERT INTO sqlite_sequence SELECT ?1, 0 "
		       "WHERE ?1 NOT IN (SELECT name FROM sqlite_sequence)",
		       name);
		db_run(db, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", used,
		       name);
	}
	was_read(source, "sqlite_sequence");
}

/* One that is kept needs its text, to be asked for again. */
static void take_version(struct store *store, struct approval *later)
{
	struct error ignored;
	struct approval *ours = store_approval_load(store, later->id, &ignored);

	if (ours && approval_is_kept(later))
		later->exact = json_incref(ours->exact);
	store_approval_save(store, later, &ignored);
	approval_free(ours);
}

static void take_decision(struct source *source, struct chain *chain, const char *id)
{
	struct approval *later = approval_new();
	bool found = record_load(&source->db, &approval_table, db_text(id), false, later);

	if (found && !approval_is_open(later) &&
	    chain_is_intact(chain, &source->db, &approval_table, db_text(id)))
		take_version(source->store, later);
	was_read(source, "approvals");
	approval_free(later);
}

static void take_decisions(struct source *source)
{
	struct db *db = &source->store->db;
	struct chain *chain = chain_load(&source->db, &source->store->master);
	sqlite3_stmt *query =
		db_query(db, "SELECT id FROM approvals WHERE state = 'pending' OR needs_review OR "
	                     "standing IN ('active', 'revoked', 'void')");
	struct strlist ids = {0};

	while (db_next(db, query))
		strlist_add(&ids, db_column_text(query, 0));
	was_read(source, "secrets");
	for (size_t i = 0; chain && i < ids.len; i++)
		take_decision(source, chain, ids.items[i]);
	strlist_free(&ids);
	chain_free(chain);
}

/* The other runs of a request lose only their command, and follow from the one that lost all. */
static void redact_again(struct source *source)
{
	struct db *db = &source->store->db;
	sqlite3_stmt *query =
		db_query(&source->db, "SELECT id, created_at FROM runs WHERE redacted AND "
	                              "coalesce(length(stdout), 0) = 0 AND "
	                              "coalesce(length(stderr), 0) = 0");
	struct error ignored;

	while (db_next(&source->db, query)) {
		int64_t id = sqlite3_column_int64(query, 0);

		/* A store that parted from the backup may have given the number to another run. */
		if (db_get(db,
		           "SELECT 1 FROM runs WHERE id = ? AND created_at = ? "
		           "AND (NOT redacted OR length(stdout) OR length(stderr)) "
		           "AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = runs.approval "
		           "AND (state = 'pending' OR needs_review))",
		           db_number(id), db_column(query, 1))) {
			json_decref(store_redact(source->store, id, source->carry->user,
			                         "It was redacted after the backup.", &ignored));
			source->carry->entries++;
		}
	}
	was_read(source, "runs");
}

/* Its format is brought up to date in a transaction that is never committed. */
static void open_source(struct source *source, const char *path)
{
	struct db *db = &source->db;
	struct error ignored;

	if (file_size(path) < 0)
		return;
	db_open(db, path, SQLITE_OPEN_READWRITE);
	if (!db_failed(db))
		sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	db_script(db, "PRAGMA cache_spill = OFF; BEGIN");
	schema_check(db);
	source->is_open = was_read(source, "all of it");
	if (!source->is_open)
		return;
	schema_migrate(db);
	/* The tables that the later formats left alone can be read all the same. */
	if (!db_check(db, &ignored))
		db_rollback(db);
	compare_chains(source);
}

static void close_source(struct source *source)
{
	db_rollback(&source->db);
	db_close(&source->db);
	strlist_free(&source->copied);
	strlist_free(&source->unread);
}

static void carry_from(struct source *source)
{
	if (source->is_sequel || source->last_shared_link) {
		source->carry->found_sequel |= source->is_sequel;
		skip_used_ids(source);
		take_decisions(source);
		redact_again(source);
		apply_rules(source);
	}
	for (size_t i = 0; i < source->unread.len; i++)
		strlist_add_once(&source->carry->unread, source->unread.items[i]);
}

static void count_left(struct source *source, const char *table, struct left_rows *left)
{
	int64_t shared = source->is_sequel ? source->carry->head.id : source->last_shared_link;
	char *later = xasprintf("SELECT id, created_at FROM %s WHERE link > ? ORDER BY id", table);
	char *kept = xasprintf("SELECT 1 FROM %s WHERE id = ? AND created_at = ?", table);
	sqlite3_stmt *row = db_query(&source->db, later, db_number(shared));

	while (db_next(&source->db, row)) {
		/* A run that ended or was redacted after the backup has a later link too. */
		if (db_get(&source->store->db, kept, db_column(row, 0), db_column(row, 1)))
			continue;
		left->last = sqlite3_column_int64(row, 0);
		if (!left->count++)
			left->first = left->last;
	}
	was_read(source, table);
	free(later);
	free(kept);
}

/* If an older backup was restored first, what went on from this one was set aside then. */
static void carry_from_set_aside(struct store *store, struct carry *carry)
{
	glob_t found = {0};

	glob(path_in(store->dir, REPLACED_PREFIX "*/" STORE_FILE).text, 0, NULL, &found);
	for (size_t i = found.gl_pathc; i-- && !carry->found_sequel;) {
		struct source source = {.store = store, .carry = carry};

		open_source(&source, found.gl_pathv[i]);
		if (source.is_sequel)
			carry_from(&source);
		close_source(&source);
	}
	globfree(&found);
}

void carry_over(struct store *store, struct carry *carry)
{
	struct source replaced = {.store = store, .carry = carry};
	/* An interrupted restore had already carried everything over. */
	bool was_interrupted = file_size(path_in(store->dir, STORE_FILE).text) < 0;

	open_source(&replaced,
	            path_in(store->dir, was_interrupted ? RESTORING_FILE : STORE_FILE).text);
	if (replaced.is_open && !was_interrupted) {
		count_left(&replaced, "runs", &carry->left_runs);
		count_left(&replaced, "audit", &carry->left_audit);
	}
	db_note(&store->db, sqlite3_create_function(store->db.handle, "common", 2, SQLITE_UTF8,
	                                            NULL, common, NULL, NULL));
	drift_begin_restore(store);
	if (!replaced.is_sequel)
		carry_from_set_aside(store, carry);
	carry_from(&replaced);
	close_source(&replaced);
	drift_end_restore(store, carry->user);
}
