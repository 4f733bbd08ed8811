/*
 * One SQLite connection, for one thread at a time. Its first failure sticks: what follows does
 * nothing and finds no rows, until db_check reports it.
 */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"

/* Only another program can hold the write lock, and everyone waits while it does. */
enum {
	DB_LOCK_WAIT_MS = 1000
};

struct db {
	sqlite3 *handle;
	char *path;
	sqlite3_stmt **statements;
	size_t statement_count;
	struct error error; /* REASON_NONE while all is well */
};

/* Borrows its data. */
struct db_value {
	int type; /* SQLITE_INTEGER and so on; 0 ends a list */
	int64_t number;
	const void *data;
	size_t len;
};

struct db_value db_number(int64_t number);
/* NULL gives SQL's null. */
struct db_value db_text(const char *text);
struct db_value db_blob(const void *data, size_t len);
/* Valid until the statement moves on. */
struct db_value db_column(sqlite3_stmt *row, int column);
/* "" for a null. */
const char *db_column_text(sqlite3_stmt *row, int column) NEVER_NULL;

/* flags are SQLITE_OPEN_*. Close db whether or not this worked. */
void db_open(struct db *db, const char *path, int flags);
/* Turns on the write-ahead log, and the overwriting of whatever is deleted. */
void db_prepare_to_write(struct db *db);
void db_close(struct db *db);
/* As db_check, and then db_close. */
bool db_close_checked(struct db *db, struct error *err);

bool db_failed(const struct db *db);
/* Fills err with the failure, if there was one, and makes db usable again. */
bool db_check(struct db *db, struct error *err);
/* Records the failure of a direct call to SQLite, unless code is SQLITE_OK. */
void db_note(struct db *db, int code);
#define db_fail(db, ...) (db_failed(db) ? (void)0 : error_set(&(db)->error, __VA_ARGS__))

/* Statements that are run once. */
void db_script(struct db *db, const char *sql);
void db_scriptf(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends any transaction without keeping its writes, even after a failure. */
void db_rollback(struct db *db);

/* Writes a copy without free space into an empty file, which can shrink in place from then on. */
void db_copy_into(struct db *db, const char *path);
/* Reads the whole file, and fails if it is corrupt. */
void db_check_structure(struct db *db);

/* Each statement is prepared once, so a query must be finished before it is made again. */
sqlite3_stmt *db_query_values(struct db *db, const char *sql, const struct db_value *values);
/* Moves to the next row. Call db_finish to leave before the last. */
bool db_next(struct db *db, sqlite3_stmt *query);
void db_finish(sqlite3_stmt *query);
/* Finishes a query, and returns the first column of its first row, or 0. */
int64_t db_first(struct db *db, sqlite3_stmt *query);

/* These take SQL, and then a struct db_value for each parameter. */
#define db_query(db, ...) DB_QUERY(db, __VA_ARGS__, {0})
#define db_get(db, ...) db_first(db, db_query(db, __VA_ARGS__))
#define db_run(db, ...) ((void)db_get(db, __VA_ARGS__))
#define DB_QUERY(db, sql, ...) db_query_values(db, sql, (const struct db_value[]){__VA_ARGS__})
