#include "core/store/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/store/files.h"
#include "core/store/fold.h"

enum {
	MAX_IDLE_READERS = 3,
	STEPS_BETWEEN_STOP_CHECKS = 2000,
};

static int should_stop(void *context)
{
	const struct reader *reader = context;

	return reader->stop && *reader->stop;
}

static bool text_holds(struct reader *reader, const char *text, size_t len)
{
	buf_truncate(&reader->haystack, 0);
	if (text)
		fold_text(&reader->haystack, text, len);
	return memmem(buf_str(&reader->haystack), reader->haystack.len, buf_str(&reader->needle),
	              reader->needle.len) != NULL;
}

static void holds(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	const char *text = sqlite3_value_blob(arguments[0]);

	sqlite3_result_int(context, text_holds(sqlite3_user_data(context), text,
	                                       (size_t)sqlite3_value_bytes(arguments[0])));
}

static bool any_string_holds(struct reader *reader, json_t *value)
{
	const char *key;
	json_t *member;
	size_t i;

	if (json_is_string(value))
		return text_holds(reader, json_string_value(value), json_string_length(value));
	json_array_foreach (value, i, member)
		if (any_string_holds(reader, member))
			return true;
	json_object_foreach (value, key, member)
		if (any_string_holds(reader, member))
			return true;
	return false;
}

/* As holds, but it reads each string of some JSON without its escapes. */
static void holds_json(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	const char *text = (const char *)sqlite3_value_text(arguments[0]);
	json_t *value = text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;

	sqlite3_result_int(context, any_string_holds(sqlite3_user_data(context), value));
	json_decref(value);
}

size_t names_next(const char **at)
{
	*at += strspn(*at, ", ");

	size_t len = strcspn(*at, ",");

	while (len && (*at)[len - 1] == ' ')
		len--;
	return len;
}

/* among(names, column) ignores letter case, among_exactly doesn't. Null names allow anything. */
static void find_among(sqlite3_context *context, sqlite3_value **arguments,
                       int (*compare)(const char *, const char *, size_t))
{
	const char *at = (const char *)sqlite3_value_text(arguments[0]);
	const char *name = (const char *)sqlite3_value_text(arguments[1]);
	/* The name of a chat or a person may itself have a comma. */
	bool found = !at || (name && compare(at, name, strlen(at) + 1) == 0);

	for (size_t len; !found && name && (len = names_next(&at)); at += len)
		found = compare(at, name, len) == 0 && !name[len];
	sqlite3_result_int(context, found);
}

static void among(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	find_among(context, arguments, strncasecmp);
}

static void among_exactly(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	find_among(context, arguments, strncmp);
}

static void add_function(struct reader *reader, const char *name, int arguments,
                         void (*function)(sqlite3_context *, int, sqlite3_value **))
{
	db_note(&reader->db, sqlite3_create_function(reader->db.handle, name, arguments,
	                                             SQLITE_UTF8, reader, function, NULL, NULL));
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
	add_function(reader, "holds", 1, holds);
	add_function(reader, "holds_json", 1, holds_json);
	add_function(reader, "among", 2, among);
	add_function(reader, "among_exactly", 2, among_exactly);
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
	store->readers_out++;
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
	} else {
		reader_close(reader);
	}
	store->readers_out--;
	pthread_mutex_unlock(&store->readers_lock);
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
