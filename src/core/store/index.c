#include "core/store/index.h"

#include <stdlib.h>
#include <string.h>

#include "core/store/chain.h"
#include "core/store/fold.h"
#include "core/store/run.h"

enum {
	/* Raise it with any change to terms or text: an index of another is made again. */
	FORMAT = 4,
	/* A smaller bitmap is stored as a list of 16-bit offsets. */
	DENSE_RUNS = 1024,
	/* Less than this is quicker to read through than to index. */
	BEHIND_RUNS = 128,
	BEHIND_BYTES = 1024 * 1024,
	BATCH_RUNS = 4096,
	BATCH_BYTES = 4 * 1024 * 1024,
};

void bitmap_set(struct bitmap *bitmap, int64_t id)
{
	bitmap->zones[id % BLOCK_RUNS / ZONE_RUNS] |= UINT64_C(1) << id % ZONE_RUNS;
}

bool bitmap_is_empty(const struct bitmap *bitmap)
{
	static const struct bitmap empty;

	return memcmp(bitmap, &empty, sizeof(empty)) == 0;
}

/* Stops once the list has max offsets. */
static void list_offsets(struct buf *list, const struct bitmap *bitmap, size_t max)
{
	for (int zone = 0; zone < BLOCK_ZONES; zone++) {
		for (uint64_t rest = bitmap->zones[zone]; rest; rest &= rest - 1) {
			uint16_t offset = (uint16_t)(zone * ZONE_RUNS + __builtin_ctzll(rest));

			if (list->len == max * sizeof(offset))
				return;
			buf_add(list, &offset, sizeof(offset));
		}
	}
}

static uint16_t offset_at(const void *list, size_t byte)
{
	uint16_t offset;

	memcpy(&offset, (const char *)list + byte, sizeof(offset));
	return offset;
}

static struct db_value encode(struct buf *room, const struct bitmap *bitmap)
{
	list_offsets(room, bitmap, DENSE_RUNS);
	if (room->len < DENSE_RUNS * sizeof(uint16_t))
		return db_blob(room->data, room->len);
	return db_blob(bitmap, sizeof(*bitmap));
}

static void add_encoded(struct bitmap *bitmap, struct db_value value)
{
	struct bitmap dense;

	if (value.len == sizeof(dense)) {
		memcpy(&dense, value.data, sizeof(dense));
		for (int zone = 0; zone < BLOCK_ZONES; zone++)
			bitmap->zones[zone] |= dense.zones[zone];
		return;
	}
	for (size_t at = 0; at + 1 < value.len; at += sizeof(uint16_t))
		bitmap_set(bitmap, offset_at(value.data, at));
}

void term_format(struct buf *term, const char *column, const char *value)
{
	buf_truncate(term, 0);
	buf_adds(term, column);
	buf_addc(term, '=');
	buf_adds(term, value ? value : "");
}

void term_format_folded(struct buf *term, const char *column, const char *value)
{
	term_format(term, column, value);
	for (char *at = term->data; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
}

void index_find_term(struct db *index, int64_t block, const char *term, struct bitmap *runs)
{
	sqlite3_stmt *query = db_query(index, "SELECT runs FROM terms WHERE block = ? AND term = ?",
	                               db_number(block), db_text(term));

	if (db_next(index, query))
		add_encoded(runs, db_column(query, 0));
	db_finish(query);
}

void index_load_block(struct db *index, int64_t number, bool with_times, struct block *block)
{
	sqlite3_stmt *query = db_query(
		index,
		with_times ? "SELECT through, unfinished, finished, times FROM blocks WHERE id = ?"
			   : "SELECT through, unfinished, finished FROM blocks WHERE id = ?",
		db_number(number));

	*block = (struct block){.number = number};
	if (!db_next(index, query))
		return;
	block->through = sqlite3_column_int64(query, 0);
	add_encoded(&block->unfinished, db_column(query, 1));
	add_encoded(&block->finished, db_column(query, 2));
	if (with_times && db_column(query, 3).len == sizeof(block->times))
		memcpy(block->times, db_column(query, 3).data, sizeof(block->times));
	db_finish(query);
}

void index_create(struct db *index)
{
	db_script(index, "CREATE TABLE state (format, link, hash, erasure);"
	                 "CREATE TABLE blocks (id INTEGER PRIMARY KEY, through, unfinished, "
	                 "finished, times);"
	                 "CREATE TABLE terms (block, term, runs, UNIQUE (block, term))");
	db_run(index, "INSERT INTO state VALUES (?, 0, zeroblob(?), 0)", db_number(FORMAT),
	       db_number(HASH_BYTES));
}

bool index_matches(struct db *index, struct db *store)
{
	struct link link;

	link_load(store, db_get(index, "SELECT link FROM state"), &link);
	return db_get(index, "SELECT 1 FROM state WHERE format = ? AND hash = ?", db_number(FORMAT),
	              db_blob(link.hash, HASH_BYTES));
}

static void mark_progress(struct db *index, struct db *store)
{
	struct link last;

	link_load_last(store, &last);
	db_run(index, "UPDATE state SET link = ?, hash = ?", db_number(last.id),
	       db_blob(last.hash, HASH_BYTES));
}

static void drop_blocks(struct db *index, int64_t first, int64_t last)
{
	sqlite3_stmt *query;

	while (db_next(index,
	               query = db_query(index, "SELECT id FROM blocks WHERE id BETWEEN ? AND ?",
	                                db_number(first), db_number(last)))) {
		int64_t block = sqlite3_column_int64(query, 0);

		db_finish(query);
		db_scriptf(index, "DROP TABLE text_%lld", (long long)block);
		db_run(index, "DELETE FROM terms WHERE block = ?", db_number(block));
		db_run(index, "DELETE FROM blocks WHERE id = ?", db_number(block));
	}
}

bool index_follow_erasures(struct db *index, struct db *store)
{
	int64_t followed = db_get(index, "SELECT erasure FROM state"), latest = followed;
	sqlite3_stmt *query = db_query(
		store, "SELECT id, first_run, last_run FROM erasures WHERE id > ? ORDER BY id",
		db_number(followed));

	while (db_next(store, query)) {
		latest = sqlite3_column_int64(query, 0);
		drop_blocks(index, sqlite3_column_int64(query, 1) / BLOCK_RUNS,
		            sqlite3_column_int64(query, 2) / BLOCK_RUNS);
	}
	if (latest == followed)
		return false;
	db_run(index, "UPDATE state SET erasure = ?", db_number(latest));
	mark_progress(index, store);
	return true;
}

static bool is_much_after(struct db *store, int64_t id)
{
	return db_get(store,
	              "SELECT count(*) >= ?1 OR total(stdout_bytes) >= ?2 "
	              "FROM (SELECT stdout_bytes FROM runs WHERE id > ?3 LIMIT ?1)",
	              db_number(BEHIND_RUNS), db_number(BEHIND_BYTES), db_number(id));
}

bool index_is_needed(struct db *store)
{
	return is_much_after(store, 0);
}

/* The last run of the newest block that lacks enough of its runs, or 0. */
static int64_t find_backlog(struct db *index, struct db *store)
{
	int64_t newest = db_get(store, "SELECT max(id) FROM runs");

	for (int64_t last = newest; last > 0;) {
		int64_t start = last - last % BLOCK_RUNS;
		int64_t through = db_get(index, "SELECT through FROM blocks WHERE id = ?",
		                         db_number(last / BLOCK_RUNS));

		if (through < start)
			through = start - 1;
		if (through < last && (last != newest || is_much_after(store, through)))
			return last;
		last = db_get(store, "SELECT max(id) FROM runs WHERE id < ?", db_number(start));
	}
	return 0;
}

bool index_is_behind(struct db *index, struct db *store)
{
	return find_backlog(index, store) > 0;
}

struct batch {
	struct db *index, *store;
	struct block block;
	char *insert_sql;
	json_t *terms; /* for each, an array of offsets into the block */
	struct buf scratch;
	size_t runs, bytes;
};

static void add_to_scratch_term(struct batch *batch, int64_t id)
{
	json_t *offsets = json_object_get(batch->terms, batch->scratch.data);

	if (!offsets)
		json_object_set_new_nocheck(batch->terms, batch->scratch.data,
		                            offsets = json_array());
	json_array_append_new(offsets, json_integer(id % BLOCK_RUNS));
}

static void add_term(struct batch *batch, int64_t id, const char *column, const char *value)
{
	term_format(&batch->scratch, column, value);
	add_to_scratch_term(batch, id);
}

static void add_name(struct batch *batch, int64_t id, const char *column, const char *value)
{
	term_format_folded(&batch->scratch, column, value);
	add_to_scratch_term(batch, id);
}

static void add_target(struct batch *batch, int64_t id, struct target target)
{
	add_term(batch, id, "target", target_format(target).text);
	if (target_needs_grant(target))
		add_term(batch, id, "needs_grant", NULL);
	if (!target.person)
		return;
	target.person = 0;
	add_term(batch, id, "target", target_format(target).text);
}

static void add_terms(struct batch *batch, const struct run *run)
{
	const char *const terms[][2] = {
		{"vm", run->vm},
		{"user", run->user},
		{"on_behalf_of", run->on_behalf_of},
		{"status", run_status_names[run->status]},
		{"trigger", run->trigger},
		{"verdict", run->verdict},
		{"kind", run->kind},
	};

	for (size_t i = 0; i < ARRAY_LEN(terms); i++)
		add_term(batch, run->id, terms[i][0], terms[i][1]);
	add_name(batch, run->id, "chat", run->chat);
	add_name(batch, run->id, "runbook", run->runbook);
	add_name(batch, run->id, "approval", run->approval);
	if (run->ticket)
		add_name(batch, run->id, "ticket", run->ticket);
	add_name(batch, run->id, "person", run->user);
	add_name(batch, run->id, "person", run->on_behalf_of);
	if (run->reason == REASON_NEEDS_APPROVAL)
		add_term(batch, run->id, "held", NULL);
	if (run->guarded)
		add_term(batch, run->id, "guarded", NULL);
	if (!run->redacted && (run->truncated[STREAM_OUT] || run->truncated[STREAM_ERR]))
		add_term(batch, run->id, "cut", NULL);
	for (size_t i = 0; i < run->approved_by.len; i++)
		add_name(batch, run->id, "approved_by", run->approved_by.items[i]);
	add_target(batch, run->id, run->target);
}

static void add_text(struct batch *batch, const struct run *run)
{
	struct buf *text = &batch->scratch;
	const char *const fields[] = {run->command, run->justification, run->message,
	                              run->cwd,     run->ticket,        run->diff};

	buf_truncate(text, 0);
	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		buf_addc(text, '\n');
		if (fields[i])
			fold_text(text, fields[i], strlen(fields[i]));
	}
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		buf_addc(text, '\n');
		fold_text(text, buf_str(&run->output[i]), run->output[i].len);
	}
	db_run(batch->index, batch->insert_sql, db_number(run->id % BLOCK_RUNS),
	       db_text(text->data));
	batch->bytes += text->len;
}

static void add_run(struct batch *batch, const struct run *run)
{
	struct block *block = &batch->block;
	int64_t zone = run->id % BLOCK_RUNS / ZONE_RUNS;
	struct time_range *times = &block->times[zone];
	bool first_in_zone = !block->finished.zones[zone];

	batch->runs++;
	if (!run_is_over(run)) {
		bitmap_set(&block->unfinished, run->id);
		return;
	}
	if (first_in_zone || run->created_at < times->first)
		times->first = run->created_at;
	if (first_in_zone || run->created_at > times->last)
		times->last = run->created_at;
	bitmap_set(&block->finished, run->id);
	add_terms(batch, run);
	add_text(batch, run);
}

static void start_batch(struct batch *batch, int64_t number)
{
	struct buf again = {0};
	struct run *run = run_new();

	index_load_block(batch->index, number, true, &batch->block);
	batch->terms = json_object();
	batch->insert_sql =
		xasprintf("INSERT INTO text_%lld (rowid, text) VALUES (?, ?)", (long long)number);
	if (!batch->block.through)
		db_scriptf(batch->index,
		           "CREATE VIRTUAL TABLE text_%lld USING fts5 (text, content = '', "
		           "detail = none, columnsize = 0, tokenize = 'trigram case_sensitive 1')",
		           (long long)number);
	list_offsets(&again, &batch->block.unfinished, BLOCK_RUNS);
	batch->block.unfinished = (struct bitmap){0};
	for (size_t at = 0; at < again.len; at += sizeof(uint16_t))
		if (record_load(batch->store, &run_table,
		                db_number(number * BLOCK_RUNS + offset_at(again.data, at)), true,
		                run))
			add_run(batch, run);
	batch->runs = 0;
	run_free(run);
	buf_free(&again);
}

static void save_terms(struct batch *batch)
{
	const char *term;
	json_t *offsets, *offset;
	size_t i;

	json_object_foreach (batch->terms, term, offsets) {
		struct bitmap runs = {0};

		index_find_term(batch->index, batch->block.number, term, &runs);
		json_array_foreach (offsets, i, offset)
			bitmap_set(&runs, json_integer_value(offset));
		buf_truncate(&batch->scratch, 0);
		db_run(batch->index,
		       "INSERT INTO terms VALUES (?1, ?2, ?3) "
		       "ON CONFLICT (block, term) DO UPDATE SET runs = ?3",
		       db_number(batch->block.number), db_text(term),
		       encode(&batch->scratch, &runs));
	}
}

static void finish_batch(struct batch *batch)
{
	const struct block *block = &batch->block;
	struct buf unfinished = {0}, finished = {0};

	save_terms(batch);
	db_run(batch->index, "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", db_number(block->number),
	       db_number(block->through), encode(&unfinished, &block->unfinished),
	       encode(&finished, &block->finished), db_blob(block->times, sizeof(block->times)));
	buf_free(&unfinished);
	buf_free(&finished);
	buf_free(&batch->scratch);
	json_decref(batch->terms);
	free(batch->insert_sql);
}

static void extend_block(struct db *index, struct db *store, int64_t number, int64_t last)
{
	struct batch batch = {.index = index, .store = store};
	struct run *run = run_new();
	struct buf sql = {0};

	start_batch(&batch, number);
	record_select(&sql, &run_table, true);
	buf_adds(&sql, "WHERE id > max(?, 0) AND id <= ? ORDER BY id");

	int64_t start = number * BLOCK_RUNS;
	int64_t after = batch.block.through >= start ? batch.block.through : start - 1;
	sqlite3_stmt *query = db_query(store, sql.data, db_number(after), db_number(last));

	while (db_next(store, query)) {
		record_read(&run_table, query, run);
		add_run(&batch, run);
		batch.block.through = run->id;
		if (batch.runs >= BATCH_RUNS || batch.bytes >= BATCH_BYTES)
			break;
	}
	db_finish(query);
	finish_batch(&batch);
	buf_free(&sql);
	run_free(run);
}

void index_extend(struct db *index, struct db *store)
{
	int64_t last = find_backlog(index, store);

	if (last <= 0)
		return;
	extend_block(index, store, last / BLOCK_RUNS, last);
	mark_progress(index, store);
}
