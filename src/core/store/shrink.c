#include "core/store/shrink.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/store/files.h"
#include "core/store/reader.h"

enum {
	FEWEST_FREE_PAGES = 64,
	SMALLEST_FREE_SHARE = 20, /* one page in so many */
	STEP_MS = 5,
};

struct store_copy {
	struct path path;
	int64_t last_link; /* that it is sure to have */
	int replaced_fd;
};

enum shrink_need store_shrink_need(struct store *store)
{
	struct db *db = &store->db;
	int64_t free_pages = db_get(db, "PRAGMA freelist_count");
	int64_t pages = db_get(db, "PRAGMA page_count");
	bool in_place = db_get(db, "PRAGMA auto_vacuum") != 0;
	struct error ignored;

	if (!store_check_reads(store, &ignored) || free_pages < FEWEST_FREE_PAGES ||
	    free_pages < pages / SMALLEST_FREE_SHARE)
		return SHRINK_NOTHING;
	return in_place ? SHRINK_IN_PLACE : SHRINK_BY_COPY;
}

bool store_shrink(struct store *store, bool *done, struct error *err)
{
	struct db *db = store_enter(store);
	int64_t deadline = clock_steady_ms() + STEP_MS;

	do {
		db_script(db, "PRAGMA incremental_vacuum(16)");
		*done = !db_get(db, "PRAGMA freelist_count");
	} while (!*done && clock_steady_ms() < deadline);
	return store_leave(store, err);
}

struct store_copy *store_copy_make(struct store *store, const atomic_bool *stop, struct error *err)
{
	struct store_copy *copy = xcalloc(1, sizeof(*copy));

	copy->replaced_fd = -1;
	if (!file_create_scratch(store->dir, &copy->path, err)) {
		free(copy);
		return NULL;
	}

	struct reader *reader = reader_take(store, stop);

	copy->last_link = db_get(&reader->db, "SELECT max(id) FROM chain");
	db_copy_into(&reader->db, copy->path.text);
	if (!reader_return(reader, err))
		goto failed;
	if (file_sync(copy->path.text, err))
		return copy;
failed:
	store_copy_free(copy);
	return NULL;
}

void store_copy_free(struct store_copy *copy)
{
	if (!copy)
		return;
	if (copy->replaced_fd >= 0)
		close(copy->replaced_fd);
	file_remove_database(copy->path.text);
	free(copy);
}

static const struct table *chained_table(const char *name)
{
	const struct table *const tables[] = {&run_table, &approval_table, &audit_table};

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		if (strcmp(tables[i]->name, name) == 0)
			return tables[i];
	return NULL;
}

/* The chain says which rows of the large tables changed. The rest are small, and copied whole. */
static void update_table(struct db *db, const char *name, int64_t last_link)
{
	const struct table *table = chained_table(name);

	if (table)
		db_scriptf(
			db,
			"REPLACE INTO copy.%s SELECT changed.* FROM main.chain CROSS JOIN main.%s "
			"AS changed ON changed.id = chain.record AND changed.link = chain.id "
			"WHERE chain.id > %lld AND chain.kind = '%s'",
			name, name, (long long)last_link, table->kind);
	else if (strcmp(name, "chain") == 0)
		db_scriptf(db, "REPLACE INTO copy.chain SELECT * FROM main.chain WHERE id > %lld",
		           (long long)last_link);
	else
		db_scriptf(db,
		           "DELETE FROM copy.\"%s\"; INSERT INTO copy.\"%s\" SELECT * FROM "
		           "main.\"%s\"",
		           name, name, name);
}

static bool update_copy(struct db *db, const struct store_copy *copy, struct error *err)
{
	sqlite3_stmt *query =
		db_query(db, "SELECT name FROM main.sqlite_master WHERE type = 'table' "
	                     "ORDER BY name = 'sqlite_sequence'");
	struct strlist names = {0};
	struct error ignored;

	while (db_next(db, query))
		strlist_add(&names, db_column_text(query, 0));
	if (db_get(db, "SELECT 1 FROM chain WHERE kind = 'retention' AND id > ?",
	           db_number(copy->last_link)))
		db_fail(db, REASON_CANCELLED, "Retention overtook the store's compact copy.");
	db_run(db, "ATTACH ? AS copy", db_text(copy->path.text));
	db_script(db, "PRAGMA copy.synchronous = FULL; PRAGMA copy.secure_delete = ON; BEGIN");
	for (size_t i = 0; i < names.len; i++)
		update_table(db, names.items[i], copy->last_link);
	db_script(db, "COMMIT");
	strlist_free(&names);

	bool ok = db_check(db, err);

	db_rollback(db);
	db_script(db, "DETACH copy");
	db_check(db, &ignored);
	return ok;
}

static bool in_use(struct error *err)
{
	return failure(err, REASON_BUSY, "Something is reading the store.");
}

/* This empties and removes the log, and SQLite refuses it if any program has the file open. */
static bool leave_log_mode(struct db *db, struct error *err)
{
	sqlite3_busy_timeout(db->handle, 0);

	int code = sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);

	sqlite3_busy_timeout(db->handle, DB_LOCK_WAIT_MS);
	if ((code & 0xff) == SQLITE_BUSY)
		return in_use(err);
	db_note(db, code);
	return db_check(db, err);
}

static bool replace_file(struct store *store, struct store_copy *copy, struct error *err)
{
	struct path path = path_in(store->dir, STORE_FILE);

	db_close(&store->db);
	/* It keeps the old file's blocks, so that another thread pays for freeing them. */
	copy->replaced_fd = open(path.text, O_RDONLY | O_CLOEXEC);

	bool ok = file_move(copy->path.text, path.text, store->dir, err);

	/* Closing it later would drop SQLite's locks on the same file. */
	if (!ok && copy->replaced_fd >= 0) {
		close(copy->replaced_fd);
		copy->replaced_fd = -1;
	}
	db_open(&store->db, path.text, SQLITE_OPEN_READWRITE);
	store_prepare_to_write(store);
	if (!db_check(&store->db, err))
		return false;
	return ok;
}

static bool swap_alone(struct store *store, struct store_copy *copy, struct error *err)
{
	int moved = 0;

	sqlite3_file_control(store->db.handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		return failure(err, REASON_STORE_FAILED, "The store %s was moved or replaced.",
		               store->db.path);
	if (store->readers_out)
		return in_use(err);
	readers_close(store);
	db_close(&store->checkpointer);
	if (!update_copy(&store->db, copy, err))
		return false;
	if (!leave_log_mode(&store->db, err))
		return false;
	return replace_file(store, copy, err);
}

bool store_copy_swap_in(struct store *store, struct store_copy *copy, struct error *err)
{
	pthread_mutex_lock(&store->log_lock);
	pthread_mutex_lock(&store->readers_lock);

	bool ok = swap_alone(store, copy, err);

	pthread_mutex_unlock(&store->readers_lock);
	pthread_mutex_unlock(&store->log_lock);
	return ok;
}
