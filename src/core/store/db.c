#include "core/store/db.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/clean_vfs.h"
#include "core/store/files.h"

struct db_value db_number(int64_t number)
{
	return (struct db_value){.type = SQLITE_INTEGER, .number = number};
}

struct db_value db_text(const char *text)
{
	if (!text)
		return (struct db_value){.type = SQLITE_NULL};
	return (struct db_value){.type = SQLITE_TEXT, .data = text, .len = strlen(text)};
}

struct db_value db_blob(const void *data, size_t len)
{
	return (struct db_value){.type = SQLITE_BLOB, .data = data ? data : "", .len = len};
}

struct db_value db_column(sqlite3_stmt *row, int column)
{
	struct db_value value = {.type = sqlite3_column_type(row, column), .data = ""};

	if (value.type == SQLITE_INTEGER) {
		value.number = sqlite3_column_int64(row, column);
	} else if (value.type != SQLITE_NULL) {
		const void *data = sqlite3_column_blob(row, column);

		if (data) {
			value.data = data;
			value.len = (size_t)sqlite3_column_bytes(row, column);
		}
	}
	return value;
}

const char *db_column_text(sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);

	return text ? text : "";
}

bool db_failed(const struct db *db)
{
	return db->error.reason != REASON_NONE;
}

bool db_check(struct db *db, struct error *err)
{
	if (!db_failed(db))
		return true;
	*err = db->error;
	db->error.reason = REASON_NONE;
	return false;
}

/* SQLite keeps the system's error for some failures only; a failed commit leaves it in errno. */
static int system_cause(const struct db *db, int code, int last_errno)
{
	int kept = db->handle ? sqlite3_system_errno(db->handle) : 0;
	int fallback = kept ? kept : EIO;

	switch (code) {
	case SQLITE_FULL:
		return ENOSPC;
	case SQLITE_READONLY:
		return EROFS;
	case SQLITE_PERM:
		return EACCES;
	case SQLITE_NOMEM:
		return ENOMEM;
	case SQLITE_IOERR:
		return last_errno ? last_errno : fallback;
	case SQLITE_CANTOPEN:
		return fallback;
	default:
		return 0;
	}
}

void db_note(struct db *db, int code)
{
	int last_errno = errno;

	if (code == SQLITE_OK || db_failed(db))
		return;
	code &= 0xff;

	int cause = system_cause(db, code, last_errno);

	if (cause)
		file_failure(&db->error, db->path, cause);
	else if (code == SQLITE_INTERRUPT)
		db_fail(db, REASON_CANCELLED, "Reading the store was cancelled.");
	else if (code == SQLITE_BUSY || code == SQLITE_LOCKED)
		db_fail(db, REASON_STORE_FAILED,
		        "The store %s is locked by another program. Close that program and try "
		        "again.",
		        db->path);
	else
		db_fail(db, REASON_STORE_FAILED,
		        "The store %s is %s (%s). Restore a backup with `sandboxvmd --restore "
		        "FILE`.",
		        db->path,
		        code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? "corrupt"
		                                                        : "damaged or was edited",
		        sqlite3_errmsg(db->handle));
}

void db_open(struct db *db, const char *path, int flags)
{
	*db = (struct db){.path = xstrdup(path)};
	db_note(db, sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, clean_vfs()));
	if (db_failed(db))
		return;
	sqlite3_busy_timeout(db->handle, DB_LOCK_WAIT_MS);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	/* Otherwise a column that someone dropped would read as its own name. */
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
}

void db_prepare_to_write(struct db *db)
{
	db_script(db, "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;"
	              "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = "
	              "33554432;" CLEAN_VFS_PRAGMA);
}

void db_close(struct db *db)
{
	for (size_t i = 0; i < db->statement_count; i++)
		sqlite3_finalize(db->statements[i]);
	sqlite3_close(db->handle);
	free(db->statements);
	free(db->path);
	*db = (struct db){0};
}

bool db_close_checked(struct db *db, struct error *err)
{
	bool ok = db_check(db, err);

	db_close(db);
	return ok;
}

void db_script(struct db *db, const char *sql)
{
	errno = 0;
	if (!db_failed(db))
		db_note(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

void db_scriptf(struct db *db, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *sql = xvasprintf(format, arguments);

	va_end(arguments);
	db_script(db, sql);
	free(sql);
}

void db_rollback(struct db *db)
{
	for (size_t i = 0; i < db->statement_count; i++)
		sqlite3_reset(db->statements[i]);
	if (db->handle && !sqlite3_get_autocommit(db->handle))
		sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	/* From the end, where a repeated query is found at once. */
	for (size_t i = db->statement_count; i-- > 0;) {
		if (strcmp(sqlite3_sql(db->statements[i]), sql) != 0)
			continue;
		statement = db->statements[i];
		memmove(db->statements + i, db->statements + i + 1,
		        (db->statement_count - i - 1) * sizeof(statement));
		db->statements[db->statement_count - 1] = statement;
		sqlite3_reset(statement);
		return statement;
	}
	errno = 0;
	db_note(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
	                               NULL));
	if (!statement)
		return NULL;
	db->statements = xreallocarray(db->statements, db->statement_count + 1, sizeof(statement));
	db->statements[db->statement_count++] = statement;
	return statement;
}

static int bind(sqlite3_stmt *query, int at, const struct db_value *value)
{
	switch (value->type) {
	case SQLITE_INTEGER:
		return sqlite3_bind_int64(query, at, value->number);
	case SQLITE_TEXT:
		return sqlite3_bind_text64(query, at, value->data, value->len, SQLITE_STATIC,
		                           SQLITE_UTF8);
	case SQLITE_BLOB:
		return sqlite3_bind_blob64(query, at, value->data, value->len, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(query, at);
	}
}

sqlite3_stmt *db_query_values(struct db *db, const char *sql, const struct db_value *values)
{
	sqlite3_stmt *query = db_failed(db) ? NULL : prepare(db, sql);

	for (int i = 0; query && values[i].type; i++)
		db_note(db, bind(query, i + 1, &values[i]));
	return query;
}

bool db_next(struct db *db, sqlite3_stmt *query)
{
	if (!db_failed(db)) {
		errno = 0;

		int code = sqlite3_step(query);

		if (code == SQLITE_ROW)
			return true;
		if (code != SQLITE_DONE)
			db_note(db, code);
	}
	db_finish(query);
	return false;
}

void db_finish(sqlite3_stmt *query)
{
	sqlite3_reset(query);
}

int64_t db_first(struct db *db, sqlite3_stmt *query)
{
	int64_t value = db_next(db, query) ? sqlite3_column_int64(query, 0) : 0;

	db_finish(query);
	return value;
}

void db_copy_into(struct db *db, const char *path)
{
	db_rollback(db);
	/* On a file that lacks it, this only says what a copy is to have. */
	if (!db_get(db, "PRAGMA auto_vacuum"))
		db_script(db, "PRAGMA auto_vacuum = INCREMENTAL");
	db_run(db, "VACUUM INTO ?", db_text(path));
}

void db_check_structure(struct db *db)
{
	sqlite3_stmt *query = db_query(db, "PRAGMA integrity_check(1)");

	if (db_next(db, query) && strcmp(db_column_text(query, 0), "ok") != 0)
		db_fail(db, REASON_STORE_FAILED,
		        "The store %s is corrupt (%s). Restore a backup with `sandboxvmd --restore "
		        "FILE`.",
		        db->path, db_column_text(query, 0));
	db_finish(query);
}
