#include "core/store/drift.h"

#include "base/clock.h"
#include "core/store/reader.h"

/*
 * Each query names rows that differ from their latest entry, and entries whose row is gone. A row
 * without any entry counts only if its parameter says that retention has deleted none.
 */
static const char *const queries[] = {
	"WITH latest AS (SELECT max(id) AS id, target, new FROM audit WHERE action GLOB 'vm.*' "
	"AND action != 'vm.test' GROUP BY target), "
	"pins AS (SELECT max(id) AS id, target, new FROM audit WHERE action GLOB 'vm.*' AND "
	"(action != 'vm.test' OR json_extract(new, '$.result') = 'ok') GROUP BY target) "
	"SELECT 'VM ' || name FROM vms LEFT JOIN latest ON latest.target = name "
	"LEFT JOIN pins ON pins.target = name WHERE "
	"(pins.id AND json_extract(pins.new, '$.fingerprint') IS NOT fingerprint) OR "
	"CASE WHEN latest.id IS NULL THEN ?1 ELSE json_extract(latest.new, '$.host', '$.port', "
	"'$.user', '$.via', '$.tags', '$.policy', '$.approvers', '$.strict_off_until') IS NOT "
	"json_array(host, port, user, via, json(tags), policy, approvers, strict_off_until) OR "
	"json_extract(latest.new, '$.strict') IS NOT strict OR "
	"json_extract(latest.new, '$.allow_sudo') IS NOT allow_sudo OR "
	"json_extract(latest.new, '$.disabled') IS NOT disabled END "
	"UNION SELECT 'VM ' || target FROM latest WHERE new IS NOT NULL AND "
	"target NOT IN (SELECT name FROM vms)",

	"WITH latest AS (SELECT max(id) AS id, target, new, "
	"json_extract(coalesce(new, old), '$.role') AS kind FROM audit "
	"WHERE action IN ('role.grant', 'role.revoke', 'role.restore') GROUP BY target, kind) "
	"SELECT 'role ' || role || ' of ' || subject FROM grants "
	"LEFT JOIN latest ON target = subject AND kind = role WHERE "
	"CASE WHEN id IS NULL THEN ?1 ELSE json_extract(new, '$.tags') IS NOT json(tags) OR "
	"coalesce(json_extract(new, '$.policy'), 'open') IS NOT policy OR "
	"json_extract(new, '$.read_only') IS NOT read_only END "
	"UNION SELECT 'role ' || kind || ' of ' || target FROM latest WHERE new IS NOT NULL AND "
	"NOT EXISTS (SELECT 1 FROM grants WHERE subject = target AND role = kind)",

	"WITH latest AS (SELECT max(id) AS id, target, action, new FROM audit "
	"WHERE action IN ('settings.set', 'settings.unset', 'settings.restore') GROUP BY target) "
	"SELECT 'setting ' || name, value, json_extract(new, '$.value') "
	"FROM settings LEFT JOIN latest ON target = name WHERE "
	"CASE WHEN id IS NULL THEN ?1 ELSE action = 'settings.unset' OR new IS NULL OR "
	"CASE json_type(new, '$.value') "
	"WHEN 'true' THEN lower(value) NOT IN ('true', 'on', 'yes', '1') "
	"WHEN 'false' THEN lower(value) NOT IN ('false', 'off', 'no', '0') "
	"WHEN 'integer' THEN json_extract(new, '$.value') != CAST(value AS INTEGER) "
	"ELSE json_extract(new, '$.value') != value END END "
	"UNION SELECT 'setting ' || target, '', 0 FROM latest WHERE action != 'settings.unset' AND "
	"new IS NOT NULL AND target NOT IN (SELECT name FROM settings)",

	"WITH latest AS (SELECT max(id) AS id, target, new FROM audit "
	"WHERE action GLOB 'credential.*' GROUP BY target) "
	"SELECT 'credential ' || name FROM credentials LEFT JOIN latest ON target = name WHERE "
	"CASE WHEN latest.id IS NULL THEN ?1 ELSE "
	"json_extract(new, '$.kind', '$.forge', '$.host', '$.tenant', '$.granted') IS NOT "
	"json_array(kind, forge, host, tenant, json(granted)) END "
	"UNION SELECT 'credential ' || target FROM latest WHERE new IS NOT NULL AND "
	"target NOT IN (SELECT name FROM credentials)",
};

/* A setting is stored as it was typed, such as 2h, and audited in seconds. */
static bool is_same_duration(sqlite3_stmt *row)
{
	struct error ignored;
	int64_t ms;

	return sqlite3_column_count(row) > 1 && sqlite3_column_type(row, 2) == SQLITE_INTEGER &&
	       duration_parse(db_column_text(row, 1), &ms, &ignored) &&
	       ms / 1000 == sqlite3_column_int64(row, 2);
}

bool store_find_drift(struct store *store, struct strlist *names, struct error *err)
{
	struct reader *reader = reader_take(store, NULL);
	struct db *db = &reader->db;
	struct db_value complete = db_number(chain_retained_through(db) == 0);

	for (size_t i = 0; i < ARRAY_LEN(queries); i++)
		for (sqlite3_stmt *query = db_query(db, queries[i], complete); db_next(db, query);)
			if (!is_same_duration(query))
				strlist_add(names, db_column_text(query, 0));
	return reader_return(reader, err);
}

/* What the queries compare, in the form in which the audit log has it. */
#define STATES \
	"SELECT 'vm.restore' AS action, name AS target, '' AS role, json_object('name', name, " \
	"'host', host, 'port', port, 'user', user, 'via', via, 'tags', json(tags), " \
	"'policy', policy, 'approvers', approvers, 'strict_off_until', strict_off_until, " \
	"'fingerprint', fingerprint, 'strict', json(iif(strict, 'true', 'false')), " \
	"'allow_sudo', json(iif(allow_sudo, 'true', 'false')), " \
	"'disabled', json(iif(disabled, 'true', 'false'))) AS state " \
	"FROM vms " \
	"UNION ALL SELECT 'role.restore', subject, role, json_object('subject', subject, " \
	"'role', role, 'tags', json(tags), 'policy', nullif(policy, 'open'), " \
	"'read_only', json(iif(read_only, 'true', 'false'))) FROM grants " \
	"UNION ALL SELECT 'settings.restore', name, '', json_object('value', value) " \
	"FROM settings " \
	"UNION ALL SELECT 'credential.restore', name, '', json_object('name', name, " \
	"'kind', kind, 'forge', forge, 'host', host, 'tenant', tenant, " \
	"'granted', json(granted)) FROM credentials"

void drift_begin_restore(struct store *store)
{
	db_script(&store->db, "CREATE TEMP TABLE backed_up AS " STATES);
}

void drift_end_restore(struct store *store, const char *user)
{
	struct db *db = &store->db;
	struct error ignored; /* the transaction has it */
	sqlite3_stmt *query = db_query(
		db, "SELECT action, target, max(old), max(new) FROM ("
		    "  SELECT action, target, role, state AS old, NULL AS new FROM backed_up"
		    "  UNION ALL SELECT action, target, role, NULL, state FROM (" STATES ")"
		    ") GROUP BY action, target, role HAVING max(old) IS NOT max(new)");

	while (db_next(db, query))
		store_audit_add(store, user, db_column_text(query, 0), db_column_text(query, 1),
		                json_loads(db_column_text(query, 2), 0, NULL),
		                json_loads(db_column_text(query, 3), 0, NULL), &ignored);
	db_script(db, "DROP TABLE backed_up");
}
