#include "core/store/verify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "core/store/reader.h"

enum {
	LINKS_BETWEEN_REPORTS = 20000
};

struct table_walk {
	const struct table *table;
	int64_t intact;
	int64_t last_created; /* in a table whose ids count up */
};

struct walk {
	struct verification *result;
	struct db *db;
	struct chain *chain;
	int64_t retained_through;
	struct table_walk tables[4];
	struct link previous;
	bool head_found;
};

static void report(struct walk *walk, const char *kind, const char *record, const char *finding)
{
	if (db_failed(walk->db))
		return;

	/* A part of a recording is known by its run. */
	bool is_part = text_equal(kind, recording_table.kind);

	if (is_part)
		snprintf(walk->result->record, sizeof(walk->result->record), "%s %.*s",
		         run_table.kind, (int)strcspn(record, "/"), record);
	else
		snprintf(walk->result->record, sizeof(walk->result->record), "%s %s", kind, record);
	db_fail(walk->db, REASON_CHAIN_BROKEN,
	        "The chain is broken: %s%s %s. Keep a copy of the store as evidence, and compare "
	        "it "
	        "with a backup or the event log.",
	        is_part ? "the recording of " : "", walk->result->record, finding);
}

static void report_number(struct walk *walk, const char *kind, int64_t number, const char *finding)
{
	char *record = xasprintf("%lld", (long long)number);

	report(walk, kind, record, finding);
	free(record);
}

static void report_first_row(struct walk *walk, const struct table *table, const char *condition,
                             struct db_value value, const char *finding)
{
	char *sql =
		xasprintf("SELECT id FROM %s AS t WHERE %s ORDER BY rowid", table->name, condition);
	sqlite3_stmt *query = db_query(walk->db, sql, value);

	if (db_next(walk->db, query))
		report(walk, table->kind, db_column_text(query, 0), finding);
	db_finish(query);
	free(sql);
}

/* The links after the previous one are gone, so work out from the rest whose they were. */
static void report_gap(struct walk *walk)
{
	int64_t missing = walk->previous.id + 1;

	for (size_t i = 0; i < ARRAY_LEN(walk->tables); i++)
		report_first_row(walk, walk->tables[i].table, "link = ?", db_number(missing),
		                 "has had its link removed");
	for (size_t i = 0; missing > walk->retained_through && i < ARRAY_LEN(walk->tables); i++) {
		const struct table *table = walk->tables[i].table;
		int64_t next = walk->tables[i].last_created + 1;

		if (db_get(walk->db, "SELECT seq >= ? FROM sqlite_sequence WHERE name = ?",
		           db_number(next), db_text(table->name)) &&
		    chain_link_of(walk->db, table, db_number(next)) < 0)
			report_number(walk, table->kind, next, "was removed");
	}
	report_number(walk, "link", missing, "was removed");
}

/* Whether the versions of a record lead from its latest link back to this one. */
static bool leads_back(struct walk *walk, int64_t latest, const struct link *link)
{
	struct link later;
	int64_t at = latest;

	while (at > link->id && link_load(walk->db, at, &later) && later.replaces < at &&
	       text_equal(later.kind, link->kind) && text_equal(later.record, link->record))
		at = later.replaces;
	return at == link->id;
}

static void check_record(struct walk *walk, struct table_walk *table, const struct link *link)
{
	int64_t latest = chain_link_of(walk->db, table->table, db_text(link->record));

	if (!link->replaces)
		text_to_int(link->record, 1, INT64_MAX - 1, &table->last_created);
	if (latest < 0) {
		if (link->id > walk->retained_through)
			report(walk, link->kind, link->record, "was removed");
	} else if (latest != link->id) {
		if (!leads_back(walk, latest, link))
			report(walk, link->kind, link->record, "was altered");
	} else if (chain_link_covers(walk->chain, walk->db, link)) {
		table->intact++;
		walk->result->records++;
	} else {
		report(walk, link->kind, link->record, "was altered");
	}
}

static void note_head(struct walk *walk, const struct link *link)
{
	if (!walk->head_found)
		walk->head_found = strcasecmp(link_head(link).text, walk->result->known_head) == 0;
}

static void check_link(struct walk *walk, const struct link *link)
{
	if (link->id > walk->previous.id + 1)
		report_gap(walk);
	else if (!chain_link_follows(walk->chain, &walk->previous, link))
		report(walk, link->kind, link->record, "has a link that was altered or inserted");
	for (size_t i = 0; i < ARRAY_LEN(walk->tables); i++)
		if (walk->tables[i].table == link_table(link))
			check_record(walk, &walk->tables[i], link);
	note_head(walk, link);
	walk->previous = *link;
}

static void check_for_strays(struct walk *walk, const struct table_walk *table)
{
	char *sql = xasprintf("SELECT count(*) FROM %s", table->table->name);

	if (db_get(walk->db, sql) != table->intact) {
		report_first_row(walk, table->table,
		                 "NOT EXISTS (SELECT 1 FROM chain WHERE chain.id = t.link AND "
		                 "chain.kind = ? AND chain.record = CAST(t.id AS TEXT))",
		                 db_text(table->table->kind),
		                 "was inserted, or its link was cut off the end");
		report(walk, "table", table->table->name, "has rows that were inserted");
	}
	free(sql);
}

static void walk_chain(struct walk *walk)
{
	struct verification *result = walk->result;
	struct link link, last;

	link_load_last(walk->db, &last);
	memcpy(result->head, link_head(&last).text, sizeof(result->head));
	/* Only a link can say so, and the walk checks that link like any other. */
	walk->retained_through = chain_retained_through(walk->db);
	note_head(walk, &walk->previous);
	for (sqlite3_stmt *query = db_query(walk->db, LINK_SELECT "ORDER BY id");
	     db_next(walk->db, query);) {
		link_read(&link, query);
		check_link(walk, &link);
		if (result->progress && link.id % LINKS_BETWEEN_REPORTS == 0)
			result->progress(result->context, link.id, last.id);
	}
	for (size_t i = 0; i < ARRAY_LEN(walk->tables); i++)
		check_for_strays(walk, &walk->tables[i]);
	if (!db_failed(walk->db) && chain_latest_key_start(walk->chain) - 1 > last.id)
		report_gap(walk);
	if (!walk->head_found)
		db_fail(walk->db, REASON_CHAIN_BROKEN,
		        "The head %s is not in the chain: the latest records were cut off, an "
		        "older backup was restored, or that head is another store's. Compare the "
		        "store with a backup or the event log.",
		        result->known_head);
}

bool store_verify(struct store *store, struct verification *verification, struct error *err)
{
	const char *head = verification->known_head;
	const size_t digits = 2 * HASH_BYTES;

	if (head && (strlen(head) != digits || strspn(head, "0123456789abcdefABCDEF") != digits))
		return failure(err, REASON_INVALID,
		               "'%s' is not a head. Give the 64 hex digits that `sandboxvm audit "
		               "verify` printed.",
		               clip(head, 80));

	struct reader *reader = reader_take(store, verification->stop);
	struct walk walk = {.result = verification,
	                    .db = &reader->db,
	                    .tables = {{.table = &run_table},
	                               {.table = &approval_table},
	                               {.table = &audit_table},
	                               {.table = &recording_table}},
	                    .head_found = !head};

	verification->records = 0;
	verification->head[0] = verification->record[0] = '\0';
	pthread_mutex_lock(&store->master_lock);
	walk.chain = chain_load(walk.db, &store->master);
	pthread_mutex_unlock(&store->master_lock);
	if (walk.chain)
		walk_chain(&walk);
	chain_free(walk.chain);
	return reader_return(reader, err);
}
