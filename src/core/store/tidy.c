#include "core/store/tidy.h"

#include <stdlib.h>

#include "base/clock.h"
#include "core/store/files.h"
#include "core/store/index.h"
#include "core/store/reader.h"

enum {
	/* An index that fails twice in a row is probably what fills the disk. */
	PAUSE_AFTER_FAILURES_MS = 5 * 60 * 1000,
};

struct tidy {
	struct store *store;
	struct path index_path;
	/* Opened when first needed. No other connection writes or checkpoints the index. */
	struct db index;
	unsigned editions;
	bool index_log_is_dirty;
	int failures;
	int64_t paused_until;
};

static void open_index(struct tidy *tidy)
{
	db_open(&tidy->index, tidy->index_path.text, SQLITE_OPEN_READWRITE);
	/* A new file is made to shrink whenever blocks are dropped. */
	if (!db_get(&tidy->index, "PRAGMA page_count"))
		db_script(&tidy->index, "PRAGMA auto_vacuum = FULL");
	db_prepare_to_write(&tidy->index);
	db_script(&tidy->index, "PRAGMA synchronous = NORMAL");
}

static void discard_index(struct tidy *tidy)
{
	tidy->store->index_edition = 0;
	db_close(&tidy->index);
	file_remove_database(tidy->index_path.text);
	tidy->index_log_is_dirty = false;
}

static void create_index(struct tidy *tidy)
{
	const char *dir = tidy->store->dir;

	/* SQLite would make it readable by others. */
	if (!file_write(dir, INDEX_FILE, "", 0, &tidy->index.error))
		return;
	open_index(tidy);
	index_create(&tidy->index);
	if (!db_failed(&tidy->index))
		tidy->store->index_edition = ++tidy->editions;
}

struct tidy *tidy_new(struct store *store)
{
	struct tidy *tidy = xcalloc(1, sizeof(*tidy));
	struct error ignored;

	tidy->store = store;
	tidy->index_path = path_in(store->dir, INDEX_FILE);
	tidy->index_log_is_dirty = true;
	open_index(tidy);
	if (index_matches(&tidy->index, &store->db))
		store->index_edition = ++tidy->editions;
	else
		discard_index(tidy);
	db_check(&store->db, &ignored);
	return tidy;
}

void tidy_free(struct tidy *tidy)
{
	if (!tidy)
		return;
	readers_close(tidy->store);
	db_close(&tidy->index);
	free(tidy);
}

static void checkpoint(struct store *store)
{
	struct db *db = &store->checkpointer;

	pthread_mutex_lock(&store->log_lock);
	if (!db->handle) {
		db_open(db, store->db.path, SQLITE_OPEN_READWRITE);
		db_script(db, "PRAGMA synchronous = FULL; PRAGMA journal_mode");
	}
	if (db_failed(db))
		db_close(db);
	else
		sqlite3_wal_checkpoint_v2(db->handle, "main", SQLITE_CHECKPOINT_PASSIVE, NULL,
		                          NULL);
	pthread_mutex_unlock(&store->log_lock);
}

static bool empty_log(struct db *db)
{
	sqlite3_busy_timeout(db->handle, 0);

	int code = sqlite3_wal_checkpoint_v2(db->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL,
	                                     NULL);

	sqlite3_busy_timeout(db->handle, DB_LOCK_WAIT_MS);
	/* Cached pages were not cleaned as the file's were, and would go into the next log. */
	sqlite3_db_release_memory(db->handle);
	return code == SQLITE_OK;
}

static void update_index(struct tidy *tidy, struct db *store, bool extend, bool *more)
{
	struct db *index = &tidy->index;

	if (!index->handle) {
		if (!extend || clock_steady_ms() < tidy->paused_until || !index_is_needed(store))
			return;
		create_index(tidy);
	}
	db_run(index, "BEGIN");

	bool erased = index_follow_erasures(index, store);

	/* Someone may be waiting for an erasure, so that gets a step to itself. */
	if (extend && !erased)
		index_extend(index, store);
	*more = extend && index_is_behind(index, store);
	if (!db_failed(store))
		db_run(index, "COMMIT");
	db_rollback(index);
	tidy->index_log_is_dirty |= erased;
}

void tidy_step(struct tidy *tidy, bool extend, const atomic_bool *stop,
               struct tidy_outcome *outcome)
{
	*outcome = (struct tidy_outcome){0};
	checkpoint(tidy->store);
	if (atomic_exchange(&tidy->store->index_damaged, false))
		discard_index(tidy);

	struct reader *reader = reader_take(tidy->store, stop);

	update_index(tidy, &reader->db, extend, &outcome->more);
	if (!reader_return(reader, &outcome->error)) {
		outcome->more = false;
		return;
	}
	if (!db_check(&tidy->index, &outcome->error)) {
		discard_index(tidy);
		outcome->more = ++tidy->failures == 1;
		if (!outcome->more)
			tidy->paused_until = clock_steady_ms() + PAUSE_AFTER_FAILURES_MS;
	} else if (tidy->index.handle && extend && !outcome->more) {
		tidy->failures = 0;
	}
	if (tidy->index_log_is_dirty)
		tidy->index_log_is_dirty = !empty_log(&tidy->index);
	outcome->index_is_clean = !tidy->index_log_is_dirty;
}

bool store_scrub(struct store *store)
{
	pthread_mutex_lock(&store->log_lock);

	bool emptied = empty_log(&store->db);

	pthread_mutex_unlock(&store->log_lock);
	return emptied;
}

bool store_check(struct store *store, struct error *err)
{
	struct reader *reader = reader_take(store, NULL);

	db_check_structure(&reader->db);
	return reader_return(reader, err);
}
