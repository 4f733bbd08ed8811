#include "store/reader.h"

#include <stdlib.h>
#include <string.h>

#include "store/files.h"
#include "store/fold.h"

enum {
	MAX_IDLE_READERS = 3,
	STEPS_BETWEEN_STOP_CHECKS = 2000,
};

static int should_stop(void *context)
{
	const struct reader *reader = context;

	return reader->stop && *reader->stop;
}

static void holds(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	struct reader *reader = sqlite3_user_data(context);
	const char *text = sqlite3_value_blob(arguments[0]);

	buf_truncate(&reader->haystack, 0);
	if (text)
		fold_text(&reader->haystack, text, (size_t)sqlite3_value_bytes(arguments[0]));
	sqlite3_result_int(context, memmem(buf_str(&reader->haystack), reader->haystack.len,
	                                   buf_str(&reader->needle), reader->needle.len) != NULL);
}

static struct reader *reader_open(struct store *store)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct db *db = &reader->db;

	reader->store = store;
	db_open(db, store->db.path, SQLITE_OPEN_READONLY);
	db_script(db, "PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY");
	if (db_failed(db))
		return reader;
	sqlite3_progress_handler(db->handle, STEPS_BETWEEN_STOP_CHECKS, should_stop, reader);
	db_note(db, sqlite3_create_function(db->handle, "holds", 1, SQLITE_UTF8, reader, holds,
	                                    NULL, NULL));
	return reader;
}

static void reader_close(struct reader *reader)
{
	db_close(&reader->index);
	db_close(&reader->db);
	buf_free(&reader->needle);
	buf_free(&reader->haystack);
	free(reader);
}

struct reader *reader_take(struct store *store, const atomic_bool *stop)
{
	pthread_mutex_lock(&store->readers_lock);

	struct reader *reader = store->idle_readers;

	if (reader)
		store->idle_readers = reader->next;
	pthread_mutex_unlock(&store->readers_lock);
	if (!reader)
		reader = reader_open(store);
	reader->stop = stop;
	db_run(&reader->db, "BEGIN");
	return reader;
}

static void drop_index(struct reader *reader)
{
	db_close(&reader->index);
	reader->index_edition = 0;
}

void reader_use_index(struct reader *reader)
{
	unsigned edition = reader->store->index_edition;
	struct db *index = &reader->index;

	if (reader->index_edition != edition) {
		drop_index(reader);
		if (edition) {
			db_open(index, path_in(reader->store->dir, INDEX_FILE).text,
			        SQLITE_OPEN_READONLY);
			db_script(index, "PRAGMA cache_size = -1024");
		}
		reader->index_edition = edition;
	}
	if (!edition)
		return;
	db_run(index, "BEGIN");
	db_run(index, "SELECT link FROM state");
	if (db_failed(index))
		drop_index(reader);
}

bool reader_return(struct reader *reader, struct error *err)
{
	struct store *store = reader->store;
	bool ok = db_check(&reader->db, err);
	size_t idle = 0;

	reader->stop = NULL;
	db_rollback(&reader->db);
	db_rollback(&reader->index);
	if (db_failed(&reader->index)) {
		store->index_damaged = true;
		drop_index(reader);
	}
	pthread_mutex_lock(&store->readers_lock);
	for (const struct reader *other = store->idle_readers; other; other = other->next)
		idle++;

	bool keep = ok && idle < MAX_IDLE_READERS;

	if (keep) {
		reader->next = store->idle_readers;
		store->idle_readers = reader;
	}
	pthread_mutex_unlock(&store->readers_lock);
	if (!keep)
		reader_close(reader);
	return ok;
}

bool reader_continues(struct reader *reader)
{
	if (should_stop(reader))
		db_note(&reader->db, SQLITE_INTERRUPT);
	return !db_failed(&reader->db);
}

struct db_value reader_look_for(struct reader *reader, const char *text)
{
	buf_truncate(&reader->needle, 0);
	if (text)
		fold_text(&reader->needle, text, strlen(text));
	return db_text(reader->needle.len ? text : NULL);
}

void readers_close(struct store *store)
{
	for (struct reader *reader; (reader = store->idle_readers);) {
		store->idle_readers = reader->next;
		reader_close(reader);
	}
}
