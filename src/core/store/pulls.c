#include "core/store/pulls.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/store/state.h"

const char *const pull_standing_names[4] = {"unfinished", "open", "closed", "merged"};

#define MEMBER(member) .name = #member, .offset = offsetof(struct pull, member)

static const struct field fields[] = {
	{MEMBER(id), .type = FIELD_INT64, .flags = NULL_IF_ZERO | NOT_IN_JSON},
	{MEMBER(state), .type = FIELD_ENUM, ENUM_NAMES(pull_standing_names)},
	{MEMBER(url), .type = FIELD_TEXT},
	{MEMBER(forge), .type = FIELD_TEXT},
	{MEMBER(forge_url), .type = FIELD_TEXT, .flags = NOT_IN_JSON},
	{MEMBER(repository), .type = FIELD_TEXT},
	{MEMBER(number), .type = FIELD_INT64, .flags = NULL_IF_ZERO},
	{MEMBER(branch), .type = FIELD_TEXT},
	{MEMBER(base), .type = FIELD_TEXT},
	{MEMBER(title), .type = FIELD_TEXT},
	{MEMBER(redacted), .type = FIELD_BOOL, .flags = NOT_IN_JSON},
	{MEMBER(draft), .type = FIELD_BOOL},
	{MEMBER(head), .type = FIELD_TEXT},
	{MEMBER(sent), .type = FIELD_LIST, .flags = NOT_IN_JSON},
	{MEMBER(token), .type = FIELD_TEXT, .flags = NOT_IN_JSON},
	{MEMBER(fixes), .type = FIELD_LIST},
	{MEMBER(approvals), .type = FIELD_LIST},
	{MEMBER(changes), .type = FIELD_JSON},
	{MEMBER(user), .type = FIELD_TEXT},
	{MEMBER(on_behalf_of), .type = FIELD_TEXT},
	{MEMBER(trigger), .type = FIELD_TEXT},
	{MEMBER(chat), .type = FIELD_TEXT},
	{MEMBER(target), .type = FIELD_TARGET, .flags = NOT_IN_JSON},
	{.name = "vm_id",
         .offset = offsetof(struct pull, target),
         .type = FIELD_OLD_TARGET,
         .flags = NOT_IN_JSON},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(updated_at), .type = FIELD_TIME},
};

static const struct table pull_table = {"pulls", NULL, fields, ARRAY_LEN(fields)};

void pull_free(struct pull *pull)
{
	if (pull)
		record_clear(&pull_table, pull);
	free(pull);
}

void pull_list_free(struct pull_list *list)
{
	while (list->len)
		pull_free(list->items[--list->len]);
	free(list->items);
	list->items = NULL;
}

json_t *pull_to_json(const struct pull *pull)
{
	char *name = pull->number ? xasprintf("%s#%lld", pull->repository, (long long)pull->number)
	                          : xasprintf("%s:%s", pull->repository, pull->branch);
	json_t *object = json_pack("{ss}", "name", name);

	json_object_update_new(object, record_to_json(&pull_table, pull, false));
	free(name);
	return object;
}

/* A report is a run, so either name finds it. The caller frees the result. */
static char *fix_key(const char *fix)
{
	return text_starts_with(fix, "report:") ? xasprintf("run:%s", fix + sizeof("report:") - 1)
	                                        : xstrdup(fix);
}

static void add_link(struct db *db, int64_t id, const char *kind, const char *subject)
{
	db_run(db, "INSERT OR IGNORE INTO pull_links (kind, subject, pull) VALUES (?, ?, ?)",
	       db_text(kind), db_text(subject), db_number(id));
}

bool store_pull_save(struct store *store, struct pull *pull, struct error *err)
{
	struct db *db = store_enter(store);

	pull->updated_at = clock_wall_ms();
	if (!pull->id)
		pull->created_at = pull->updated_at;

	int64_t id = record_write(db, &pull_table, pull, pull->id == 0, 0);

	for (size_t i = 0; i < pull->fixes.len; i++) {
		char *key = fix_key(pull->fixes.items[i]);

		add_link(db, id, "fixes", key);
		free(key);
	}
	for (size_t i = 0; i < pull->approvals.len; i++)
		add_link(db, id, "approval", pull->approvals.items[i]);
	return store_leave_with_id(store, &pull->id, id, err);
}

bool store_pull_delete(struct store *store, int64_t id, struct error *err)
{
	struct db *db = store_enter(store);

	db_run(db, "DELETE FROM pull_links WHERE pull = ?", db_number(id));
	db_run(db, "DELETE FROM pulls WHERE id = ?", db_number(id));
	return store_leave(store, err);
}

/* Like its runs, but a later chat of the same account and person sees it too. */
static bool is_visible(const struct visibility *visibility, const struct pull *pull)
{
	return !visibility ||
	       visibility_has_run(visibility, &(struct run){.user = pull->user,
	                                                    .on_behalf_of = pull->on_behalf_of,
	                                                    .trigger = pull->trigger,
	                                                    .chat = visibility->chat,
	                                                    .target = pull->target});
}

static sqlite3_stmt *query_matching(struct db *db, const struct pull_filter *filter,
                                    const char *fix)
{
	const char *subject = fix ? fix : filter->approval;
	const char *lookup = "?8 = 0";
	struct buf sql = {0};

	if (filter->id)
		lookup = "id = ?8";
	else if (subject)
		lookup = "?8 = 0 AND id IN (SELECT pull FROM pull_links WHERE kind = ?6 "
			 "AND subject = ?7 COLLATE NOCASE)";
	record_select(&sql, &pull_table, false);
	buf_addf(&sql,
	         "WHERE (?1 IS NULL OR forge_url = ?1) AND (?2 IS NULL OR repository = ?2) "
	         "AND (?3 IS NULL OR branch = ?3) AND (?4 = 0 OR number = ?4) AND (?5 IS NULL OR "
	         "?5 = repository || ':' || branch OR rtrim(?5, '/') = url COLLATE NOCASE OR "
	         "?5 = repository || '#' || number COLLATE NOCASE) "
	         "AND %s ORDER BY id DESC",
	         lookup);

	sqlite3_stmt *query = db_query(
		db, sql.data, db_text(filter->forge_url), db_text(filter->repository),
		db_text(filter->branch), db_number(filter->number), db_text(filter->name),
		db_text(fix ? "fixes" : "approval"), db_text(subject), db_number(filter->id));

	buf_free(&sql);
	return query;
}

/* Hands each match over to take, for as long as that is true. */
static bool each_match(struct store *store, const struct pull_filter *filter,
                       bool (*take)(void *context, struct pull *pull), void *context,
                       struct error *err)
{
	char *fix = filter->fixes ? fix_key(filter->fixes) : NULL;
	sqlite3_stmt *query = query_matching(&store->db, filter, fix);

	while (db_next(&store->db, query)) {
		struct pull *pull = xcalloc(1, sizeof(*pull));

		record_read(&pull_table, query, pull);
		if (!is_visible(filter->visibility, pull)) {
			pull_free(pull);
		} else if (!take(context, pull)) {
			db_finish(query);
			break;
		}
	}
	free(fix);
	return store_check_reads(store, err);
}

static bool take_first(void *found, struct pull *pull)
{
	*(struct pull **)found = pull;
	return false;
}

bool store_pull_find(struct store *store, const struct pull_filter *filter, struct pull **pull,
                     struct error *err)
{
	*pull = NULL;
	return each_match(store, filter, take_first, (void *)pull, err);
}

struct page {
	struct pull_list *list;
	size_t room;
};

static bool take_item(void *argument, struct pull *pull)
{
	struct page *page = argument;
	struct pull_list *list = page->list;

	list->items = xreallocarray(list->items, list->len + 1, sizeof(*list->items));
	list->items[list->len++] = pull;
	return --page->room > 0;
}

bool store_pulls_list(struct store *store, const struct pull_filter *filter, size_t limit,
                      struct pull_list *list, struct error *err)
{
	return each_match(store, filter, take_item, &(struct page){list, limit}, err);
}
