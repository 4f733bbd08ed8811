/* A struct's members as the columns of a table and as JSON, from one list of fields. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/strlist.h"
#include "core/store/db.h"

enum field_type {
	FIELD_TEXT,       /* char * */
	FIELD_INT,        /* int */
	FIELD_INT64,      /* int64_t */
	FIELD_BOOL,       /* bool */
	FIELD_TIME,       /* int64_t, kept as RFC 3339 */
	FIELD_ENUM,       /* an enum, kept by name */
	FIELD_REASON,     /* enum reason */
	FIELD_LIST,       /* struct strlist, kept as a JSON array */
	FIELD_JSON,       /* json_t * */
	FIELD_TARGET,     /* struct target, kept as text */
	FIELD_OLD_TARGET, /* the same member, as a number; only read, and after that field */
	FIELD_OUTPUT,     /* struct buf */
	FIELD_LOSSY,      /* derived: whether that struct buf is not UTF-8 */
};

enum field_flags {
	NULL_IF_ZERO = 1,
	NULL_IF_NEGATIVE = 2,
	NOT_IN_JSON = 4,
};

struct field {
	const char *name;
	size_t offset;
	enum field_type type;
	unsigned flags;
	const char *const *names; /* of an enum */
	size_t name_count;
};

#define ENUM_NAMES(array) .names = (array), .name_count = ARRAY_LEN(array)

enum {
	MAX_FIELDS = 80
};

struct table {
	const char *name;
	const char *kind;           /* what the chain calls a row; NULL if it isn't covered */
	const struct field *fields; /* id comes first, and output last */
	size_t field_count;
};

extern const struct table run_table, approval_table, audit_table, recording_table;

/* What a record's fields are stored as. */
struct row {
	struct db_value values[MAX_FIELDS + 2];
	char *owned[MAX_FIELDS];
};

/* It borrows from record. */
void row_from_record(struct row *row, const struct table *table, const void *record);
void row_clear(struct row *row);
/* Returns the row's number. link is stored if the chain covers the table. */
int64_t row_write(struct db *db, const struct table *table, struct row *row, bool insert,
                  int64_t link);

/* Both steps at once, for a row that gets no new link. */
int64_t record_write(struct db *db, const struct table *table, const void *record, bool insert,
                     int64_t link);

/* Appends "SELECT fields FROM table ". */
void record_select(struct buf *sql, const struct table *table, bool with_output);
/* The query for every row, without output. */
sqlite3_stmt *record_query_all(struct db *db, const struct table *table, const char *order);
/* The query that finds one row by its id. */
sqlite3_stmt *record_query(struct db *db, const struct table *table, struct db_value id,
                           bool with_output);
/* Replaces the fields of record with the columns that record_select named. */
void record_read(const struct table *table, sqlite3_stmt *query, void *record);
/* Whether there is such a row. */
bool record_load(struct db *db, const struct table *table, struct db_value id, bool with_output,
                 void *record);
json_t *record_to_json(const struct table *table, const void *record, bool with_output);
/* Frees what the fields own. */
void record_clear(const struct table *table, void *record);

/* Appends the strings of a stored FIELD_LIST, which may be NULL. */
void list_read(struct strlist *list, const char *stored);
