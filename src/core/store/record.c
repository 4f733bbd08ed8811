#include "core/store/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/store/schema.h"

static size_t field_count(const struct table *table, bool with_output)
{
	size_t count = table->field_count;

	while (!with_output && (table->fields[count - 1].type == FIELD_OUTPUT ||
	                        table->fields[count - 1].type == FIELD_LOSSY))
		count--;
	return count;
}

/* The value of a field that is a number or a name, which both JSON and SQL take as it is. */
static struct db_value scalar(const struct field *field, const void *member)
{
	const struct buf *output = member;
	int64_t number;

	switch (field->type) {
	case FIELD_TEXT:
		return db_text(*(char *const *)member);
	case FIELD_ENUM:
		return db_text(field->names[*(const unsigned *)member]);
	case FIELD_REASON:
		return db_text(reason_name(*(const enum reason *)member));
	case FIELD_BOOL:
		return db_number(*(const bool *)member);
	case FIELD_LOSSY:
		return db_number(!utf8_valid(buf_str(output), output->len));
	case FIELD_INT:
		number = *(const int *)member;
		break;
	default:
		number = *(const int64_t *)member;
	}
	if ((number == 0 && field->flags & NULL_IF_ZERO) ||
	    (number < 0 && field->flags & NULL_IF_NEGATIVE))
		return db_text(NULL);
	return db_number(number);
}

static json_t *output_to_json(const struct buf *output)
{
	struct buf repaired = {0};

	utf8_repair(&repaired, buf_str(output), output->len);

	json_t *value = json_stringn_nocheck(buf_str(&repaired), repaired.len);

	buf_free(&repaired);
	return value;
}

static json_t *field_to_json(const struct field *field, const void *member)
{
	struct db_value value;
	json_t *json;

	switch (field->type) {
	case FIELD_TIME:
		if (!*(const int64_t *)member)
			return json_null();
		return json_string_nocheck(time_format(*(const int64_t *)member).text);
	case FIELD_LIST:
		return json_list(member);
	case FIELD_JSON:
		json = *(json_t *const *)member;
		return json ? json_deep_copy(json) : json_null();
	case FIELD_OUTPUT:
		return output_to_json(member);
	case FIELD_BOOL:
	case FIELD_LOSSY:
		return json_boolean(scalar(field, member).number);
	default:
		value = scalar(field, member);
		return value.type == SQLITE_INTEGER ? json_integer(value.number)
		                                    : json_text(value.data);
	}
}

json_t *record_to_json(const struct table *table, const void *record, bool with_output)
{
	json_t *object = json_object();

	for (size_t i = 0, count = field_count(table, with_output); i < count; i++) {
		const struct field *field = &table->fields[i];

		if (!(field->flags & NOT_IN_JSON))
			json_object_set_new_nocheck(
				object, field->name,
				field_to_json(field, (const char *)record + field->offset));
	}
	return object;
}

static struct db_value field_to_value(const struct field *field, const void *member, char **owned)
{
	const struct buf *output = member;
	const struct target *target = member;
	struct buf text = {0};
	struct db_value value;
	json_t *json;

	switch (field->type) {
	case FIELD_TIME:
		if (*(const int64_t *)member)
			*owned = xstrdup(time_format(*(const int64_t *)member).text);
		return db_text(*owned);
	case FIELD_LIST:
	case FIELD_JSON:
		json = field_to_json(field, member);
		if (!json_is_null(json)) {
			json_append(&text, json);
			*owned = buf_take(&text);
		}
		json_decref(json);
		return db_text(*owned);
	case FIELD_TARGET:
		if (target->kind != TARGET_NONE)
			*owned = xstrdup(target_format(*target).text);
		return db_text(*owned);
	case FIELD_OLD_TARGET:
		return db_text(NULL);
	case FIELD_OUTPUT:
		value = db_blob(output->data, output->len);
		break;
	case FIELD_TEXT:
		value = scalar(field, member);
		if (value.type == SQLITE_NULL)
			return value;
		break;
	default:
		return scalar(field, member);
	}
	/* Other programs that read a backup expect text to be text. */
	value.type = utf8_valid(value.data, value.len) && !memchr(value.data, '\0', value.len)
	                     ? SQLITE_TEXT
	                     : SQLITE_BLOB;
	return value;
}

void row_from_record(struct row *row, const struct table *table, const void *record)
{
	*row = (struct row){0};
	for (size_t i = 0; i < table->field_count; i++)
		row->values[i] = field_to_value(&table->fields[i],
		                                (const char *)record + table->fields[i].offset,
		                                &row->owned[i]);
}

void row_clear(struct row *row)
{
	for (size_t i = 0; i < MAX_FIELDS; i++)
		free(row->owned[i]);
}

static void add_names(struct buf *sql, const struct table *table, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		buf_adds(sql, i > from ? ",\"" : "\"");
		buf_adds(sql, table->fields[i].name);
		buf_addc(sql, '"');
	}
}

int64_t row_write(struct db *db, const struct table *table, struct row *row, bool insert,
                  int64_t link)
{
	struct buf sql = {0};
	size_t count = table->field_count;

	buf_addf(&sql, insert ? "INSERT INTO %s (" : "UPDATE %s SET (", table->name);
	add_names(&sql, table, insert ? 0 : 1, count);
	if (table->kind) {
		buf_adds(&sql, ",link");
		row->values[count++] = db_number(link);
	}
	buf_adds(&sql, insert ? ") VALUES (?1,?2" : ") = (?2");
	for (size_t i = 2; i < count; i++)
		buf_adds(&sql, ",?");
	buf_adds(&sql, insert ? ")" : ") WHERE id = ?1");
	db_first(db, db_query_values(db, sql.data, row->values));
	buf_free(&sql);
	if (!db_failed(db) && sqlite3_changes(db->handle) != 1)
		db_fail(db, REASON_STORE_FAILED,
		        "A row of %s is missing from the store %s. Run `sandboxvm audit verify`.",
		        table->name, db->path);
	return insert ? sqlite3_last_insert_rowid(db->handle) : row->values[0].number;
}

int64_t record_write(struct db *db, const struct table *table, const void *record, bool insert,
                     int64_t link)
{
	struct row row;

	row_from_record(&row, table, record);

	int64_t number = row_write(db, table, &row, insert, link);

	row_clear(&row);
	return number;
}

void record_select(struct buf *sql, const struct table *table, bool with_output)
{
	buf_adds(sql, "SELECT ");
	add_names(sql, table, 0, field_count(table, with_output));
	buf_addf(sql, " FROM %s ", table->name);
}

sqlite3_stmt *record_query_all(struct db *db, const struct table *table, const char *order)
{
	struct buf sql = {0};

	record_select(&sql, table, false);
	buf_addf(&sql, "ORDER BY %s", order);

	sqlite3_stmt *query = db_query(db, sql.data);

	buf_free(&sql);
	return query;
}

sqlite3_stmt *record_query(struct db *db, const struct table *table, struct db_value id,
                           bool with_output)
{
	struct buf sql = {0};

	record_select(&sql, table, with_output);
	buf_adds(&sql, "WHERE id = ?");

	sqlite3_stmt *query = db_query(db, sql.data, id);

	buf_free(&sql);
	return query;
}

static void field_clear(const struct field *field, void *member)
{
	if (field->type == FIELD_TEXT) {
		replace_string(member, NULL);
	} else if (field->type == FIELD_LIST) {
		strlist_free(member);
	} else if (field->type == FIELD_OUTPUT) {
		buf_free(member);
	} else if (field->type == FIELD_JSON) {
		json_decref(*(json_t **)member);
		*(json_t **)member = NULL;
	}
}

void list_read(struct strlist *list, const char *stored)
{
	/* Most are empty, and not worth parsing. */
	if (!stored || strlen(stored) <= strlen("[]"))
		return;

	json_t *array = json_loads(stored, 0, NULL);

	json_read_list(array, list);
	json_decref(array);
}

static void field_read(const struct field *field, sqlite3_stmt *query, int column, void *member)
{
	struct db_value value = db_column(query, column);
	bool null = value.type == SQLITE_NULL;
	int64_t number = null && field->flags & NULL_IF_NEGATIVE ? -1 : value.number;
	struct error ignored;
	int index;

	field_clear(field, member);
	switch (field->type) {
	case FIELD_TEXT:
		*(char **)member = null ? NULL : xmemdup(value.data, value.len);
		break;
	case FIELD_INT:
		*(int *)member = (int)number;
		break;
	case FIELD_INT64:
		*(int64_t *)member = number;
		break;
	case FIELD_BOOL:
		*(bool *)member = number != 0;
		break;
	case FIELD_TIME:
		if (null || !time_parse(db_column_text(query, column), 0, member, &ignored))
			*(int64_t *)member = 0;
		break;
	case FIELD_ENUM:
		/* Of a status, a state or a policy, the last name is the one that allows least. */
		index = text_index(db_column_text(query, column), field->names, field->name_count);
		if (null && !field->names[0])
			index = 0;
		*(unsigned *)member = index < 0 ? (unsigned)field->name_count - 1 : (unsigned)index;
		break;
	case FIELD_REASON:
		*(enum reason *)member =
			reason_from_name(null ? NULL : db_column_text(query, column));
		break;
	case FIELD_LIST:
		list_read(member, db_column_text(query, column));
		break;
	case FIELD_JSON:
		*(json_t **)member =
			json_loadb(value.data, value.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		break;
	case FIELD_TARGET:
		*(struct target *)member = target_parse(db_column_text(query, column));
		break;
	case FIELD_OLD_TARGET:
		if (!null)
			*(struct target *)member = schema_old_target(number);
		break;
	case FIELD_OUTPUT:
		if (value.len)
			buf_add(member, value.data, value.len);
		break;
	case FIELD_LOSSY:
		break;
	}
}

void record_read(const struct table *table, sqlite3_stmt *query, void *record)
{
	for (int i = 0; i < sqlite3_column_count(query); i++)
		field_read(&table->fields[i], query, i, (char *)record + table->fields[i].offset);
}

bool record_load(struct db *db, const struct table *table, struct db_value id, bool with_output,
                 void *record)
{
	sqlite3_stmt *query = record_query(db, table, id, with_output);

	if (!db_next(db, query))
		return false;
	record_read(table, query, record);
	db_finish(query);
	return true;
}

void record_clear(const struct table *table, void *record)
{
	for (size_t i = 0; i < table->field_count; i++)
		field_clear(&table->fields[i], (char *)record + table->fields[i].offset);
}
