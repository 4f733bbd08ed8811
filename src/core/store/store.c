/* Opening a store, and its transactions. */
#include "core/store/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/store/files.h"
#include "core/store/reader.h"
#include "core/store/schema.h"

enum {
	/* Upkeep copies the log into the file, off the path of any command. */
	LOG_PAGES_FOR_UPKEEP = 500,
	/* Upkeep may be busy with the index, so here the writer does the job. */
	LOG_PAGES_AT_MOST = 4000,
};

static int on_commit(void *context, sqlite3 *handle, const char *name, int log_pages)
{
	struct store *store = context;

	if (log_pages < store->log_pages)
		store->log_pages = 0;
	if (log_pages < store->log_pages + LOG_PAGES_FOR_UPKEEP)
		return SQLITE_OK;
	store->log_pages = log_pages;
	if (log_pages >= LOG_PAGES_AT_MOST || !store->upkeep_due)
		sqlite3_wal_checkpoint_v2(handle, name, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
	else
		store->upkeep_due(store->upkeep_context);
	return SQLITE_OK;
}

struct store *store_attach(const char *dir, const char *path)
{
	struct store *store = xcalloc(1, sizeof(*store));
	struct db *db = &store->db;

	store->dir = xstrdup(dir);
	store->new_entries = json_array();
	pthread_mutex_init(&store->readers_lock, NULL);
	pthread_mutex_init(&store->master_lock, NULL);
	pthread_mutex_init(&store->log_lock, NULL);
	db_open(db, path, SQLITE_OPEN_READWRITE);
	if (db_failed(db))
		return store;
	/* Until it is unlocked, this may be a store that has to be left as it is. */
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	if (sqlite3_db_readonly(db->handle, "main"))
		file_failure(&db->error, path, access(path, W_OK) == 0 ? EACCES : errno);
	schema_check(db);
	return store;
}

void store_prepare_to_write(struct store *store)
{
	struct db *db = &store->db;

	db_prepare_to_write(db);
	db_script(db, "PRAGMA synchronous = FULL");
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sqlite3_wal_hook(db->handle, on_commit, store);
	store->log_pages = 0;
}

bool store_unlock(struct store *store, const struct kinds *kinds, struct error *err)
{
	struct db *db = &store->db;

	store_prepare_to_write(store);
	schema_migrate(store_enter(store));
	store->chain = chain_load(db, &store->master);
	store_interrupt_runs(store, kinds);
	return store_leave(store, err);
}

static bool create_under(const struct key *key, const char *dir, struct error *err)
{
	struct path scratch;
	struct db db;

	if (!file_create_scratch(dir, &scratch, err))
		return false;
	db_open(&db, scratch.text, SQLITE_OPEN_READWRITE);
	db_script(&db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; BEGIN");
	schema_migrate(&db);
	chain_add_key(&db, key);
	db_script(&db, "COMMIT");

	bool ok = db_close_checked(&db, err);

	if (ok)
		ok = file_move(scratch.text, path_in(dir, STORE_FILE).text, dir, err);
	unlink(scratch.text);
	return ok;
}

/* The store appears whole, and after its key, so no crash leaves one that can't be opened. */
static bool create(const char *dir, struct error *err)
{
	struct path key_path = path_in(dir, KEY_FILE);
	struct key key;
	bool ok;

	key_draw(&key);
	if (file_size(key_path.text) >= 0)
		ok = key_read(&key, key_path.text, err);
	else
		ok = key_write(&key, dir, KEY_FILE, err);
	if (ok)
		ok = create_under(&key, dir, err);
	key_wipe(&key);
	return ok;
}

static bool find_or_create(const char *dir, const char *path, struct error *err)
{
	if (access(path, F_OK) == 0)
		return schema_check_file(path, err);
	if (errno != ENOENT)
		return file_failure(err, path, errno);
	if (file_size(path_in(dir, RESTORING_FILE).text) >= 0)
		return failure(err, REASON_STORE_FAILED,
		               "A restore into %s was interrupted. Run `sandboxvmd --restore FILE` "
		               "again.",
		               dir);
	if (file_size(path_in(dir, STORE_FILE "-wal").text) > 0)
		return failure(
			err, REASON_STORE_FAILED,
			"The store %s is missing, but its log is there. Put the store back, or "
			"remove %s-wal to start with an empty one.",
			path, path);
	return create(dir, err);
}

struct store *store_open(const char *dir, const struct kinds *kinds, struct error *err)
{
	struct path path = path_in(dir, STORE_FILE);

	if (!find_or_create(dir, path.text, err))
		return NULL;

	struct store *store = store_attach(dir, path.text);

	store->is_current = true;
	if (!db_check(&store->db, err))
		goto failed;
	if (!store_find_key(store, err))
		goto failed;
	if (!store_unlock(store, kinds, err))
		goto failed;
	file_remove_scratch(dir);
	return store;
failed:
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	readers_close(store);
	db_close(&store->checkpointer);
	db_close(&store->db);
	chain_free(store->chain);
	key_wipe(&store->master);
	json_decref(store->new_entries);
	pthread_mutex_destroy(&store->readers_lock);
	pthread_mutex_destroy(&store->master_lock);
	pthread_mutex_destroy(&store->log_lock);
	free(store->dir);
	free(store);
}

struct db *store_enter(struct store *store)
{
	struct db *db = &store->db;
	int moved = 0;

	if (store->depth++ > 0)
		return db;
	pthread_mutex_lock(&store->log_lock);
	if (db_failed(db))
		return db;
	/* SQLite would go on writing to a file that no restart will find. */
	sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		db_fail(db, REASON_STORE_FAILED,
		        "The store %s was moved, replaced or deleted while the service ran. Put it "
		        "back, or restart the service.",
		        db->path);
	db_run(db, "BEGIN IMMEDIATE");
	return db;
}

static void announce_entries(struct store *store)
{
	json_t *entries = store->new_entries, *entry;
	size_t i;

	/* The watcher may write to the store. */
	store->new_entries = json_array();
	json_array_foreach (entries, i, entry)
		if (store->audit_added)
			store->audit_added(store->audit_context, entry);
	json_decref(entries);
}

bool store_check_reads(struct store *store, struct error *err)
{
	if (store->depth == 0)
		return db_check(&store->db, err);
	if (db_failed(&store->db))
		*err = store->db.error;
	return !db_failed(&store->db);
}

bool store_leave(struct store *store, struct error *err)
{
	struct db *db = &store->db;

	if (--store->depth > 0)
		return store_check_reads(store, err);
	db_run(db, "COMMIT");

	bool ok = db_check(db, err);

	if (!ok) {
		db_rollback(db);
		json_array_clear(store->new_entries);
	}
	pthread_mutex_unlock(&store->log_lock);
	if (json_array_size(store->new_entries))
		announce_entries(store);
	return ok;
}

bool store_leave_with_id(struct store *store, int64_t *id, int64_t number, struct error *err)
{
	if (!store_leave(store, err))
		return false;
	*id = number;
	return true;
}

bool store_begin(struct store *store, struct error *err)
{
	store_enter(store);
	return store_check_reads(store, err);
}

bool store_end(struct store *store, bool ok, struct error *err)
{
	struct error ignored;

	if (ok)
		return store_leave(store, err);
	db_fail(&store->db, REASON_STORE_FAILED,
	        "Nothing was stored, because another part of the same change failed. Try again.");
	return store_leave(store, &ignored);
}

void store_watch_audit(struct store *store, void (*added)(void *context, json_t *entry),
                       void *context)
{
	store->audit_added = added;
	store->audit_context = context;
}

void store_watch_growth(struct store *store, void (*due)(void *context), void *context)
{
	store->upkeep_due = due;
	store->upkeep_context = context;
}

char *store_head(struct store *store, struct error *err)
{
	struct link last;

	link_load_last(&store->db, &last);
	if (!store_check_reads(store, err))
		return NULL;
	return xstrdup(link_head(&last).text);
}
