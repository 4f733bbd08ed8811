#include "core/store/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/store/fleet.h"
#include "core/store/held.h"
#include "core/store/scan.h"

enum {
	PAGE_BYTES = 512 * 1024,
	EMPTY_TIMELINE_MS = 3600 * 1000,
};

struct filling {
	struct reader *reader;
	struct history_filter filter;
	struct history_page *page;
	size_t bytes;
	struct fleet_folder folder;
};

static struct reader *take_indexed_reader(struct store *store, const struct history_filter *filter)
{
	struct reader *reader = reader_take(store, filter->stop);

	reader_use_index(reader);
	return reader;
}

/* Records that arrive between pages are left out, so that a stream ends, and at its total. */
static struct filling start_filling(struct reader *reader, const struct history_filter *filter,
                                    struct history_page *page, const char *last_position_sql)
{
	struct filling filling = {.reader = reader, .filter = *filter, .page = page};
	int64_t last = db_get(&reader->db, last_position_sql);

	if (last < filter->before)
		filling.filter.before = last + 1;
	page->after = filter->after;
	page->before = filling.filter.before;
	page->more = false;
	page->total = 0;
	return filling;
}

/* Call it with a match in hand. */
static bool has_room(struct filling *filling)
{
	struct history_page *page = filling->page;

	page->more =
		json_array_size(page->items) >= page->max_items || filling->bytes >= PAGE_BYTES;
	return !page->more;
}

static void add_item(struct filling *filling, int64_t position, json_t *item)
{
	const char *key;
	const json_t *value;

	json_object_foreach (item, key, value)
		filling->bytes += json_string_length(value);
	json_array_append_new(filling->page->items, item);
	*(filling->filter.oldest_first ? &filling->page->after : &filling->page->before) = position;
}

static bool list_run(void *context, const struct run *match)
{
	struct filling *filling = context;
	bool with_output = filling->page->with_output;
	struct run run = {0};
	enum folding folding = FOLDING_NONE;

	if (filling->page->folded)
		folding =
			fleet_fold(&filling->folder, filling->reader, &filling->filter, match->id);
	if (folding == FOLDING_HIDDEN)
		return true;
	if (!has_room(filling))
		return false;
	if (record_load(&filling->reader->db, &run_table, db_number(match->id), with_output,
	                &run)) {
		json_t *item = run_to_json(&run, with_output);

		held_add_outcome(&filling->reader->db, item);
		if (folding == FOLDING_STANDS_FOR_ALL)
			json_object_set_new(
				item, "fleet_summary",
				fleet_summarise(filling->reader, &filling->filter, run.fleet));
		add_item(filling, run.id, item);
	}
	record_clear(&run_table, &run);
	return true;
}

static bool count_run(void *total, const struct run *run UNUSED)
{
	++*(int64_t *)total;
	return true;
}

static bool count_runs(void *total, struct time_range times UNUSED, struct tally tally)
{
	*(int64_t *)total += tally.runs;
	return true;
}

bool history_runs(struct store *store, const struct history_filter *filter,
                  struct history_page *page, struct error *err)
{
	struct reader *reader = take_indexed_reader(store, filter);
	struct filling filling = start_filling(reader, filter, page, "SELECT max(id) FROM runs");

	/* Folding scans the fleet, which can't be done within a scan of it. */
	if (page->folded && filter->fleet)
		list_run(&filling, &(struct run){.id = fleet_latest_match(reader, filter)});
	else
		scan_runs(&(struct scan){reader, &filling.filter, &filling, list_run, NULL});
	fleet_folder_clear(&filling.folder);
	if (page->with_total && page->more)
		scan_runs(&(struct scan){reader, &filling.filter, &page->total, count_run,
		                         count_runs});
	else
		page->total = (int64_t)json_array_size(page->items);
	return reader_return(reader, err);
}

bool history_count_runs(struct store *store, const struct history_filter *filter, int64_t *count,
                        struct error *err)
{
	struct reader *reader = take_indexed_reader(store, filter);

	*count = 0;
	scan_runs(&(struct scan){reader, filter, count, count_run, count_runs});
	return reader_return(reader, err);
}

static bool list_id(void *ids, const struct run *run)
{
	json_array_append_new(ids, json_integer(run->id));
	return true;
}

bool history_run_ids(struct store *store, const struct history_filter *filter, json_t *ids,
                     struct error *err)
{
	struct reader *reader = take_indexed_reader(store, filter);

	scan_runs(&(struct scan){reader, filter, ids, list_id, NULL});
	return reader_return(reader, err);
}

struct timeline {
	int64_t since, span_ms;
	size_t count;
	struct tally *buckets;
};

static struct tally *bucket_at(const struct timeline *timeline, int64_t moment)
{
	int64_t at = (moment - timeline->since) * (int64_t)timeline->count / timeline->span_ms;

	return &timeline->buckets[MAX(0, MIN(at, (int64_t)timeline->count - 1))];
}

static bool plot_run(void *timeline, const struct run *run)
{
	tally_run(bucket_at(timeline, run->created_at), run);
	return true;
}

static bool plot_runs(void *timeline, struct time_range times, struct tally tally)
{
	struct tally *bucket = bucket_at(timeline, times.first);

	if (bucket != bucket_at(timeline, times.last))
		return false;
	bucket->runs += tally.runs;
	bucket->failed += tally.failed;
	bucket->blocked += tally.blocked;
	return true;
}

static bool note_first_time(void *since, const struct run *run)
{
	*(int64_t *)since = run->created_at;
	return false;
}

json_t *history_timeline(struct store *store, const struct history_filter *filter, size_t buckets,
                         struct error *err)
{
	struct reader *reader = take_indexed_reader(store, filter);
	struct history_filter range = *filter;
	struct timeline timeline = {.since = filter->since, .count = buckets};

	range.oldest_first = true;
	if (range.until == INT64_MAX)
		range.until = clock_wall_ms();
	if (!filter->since) {
		timeline.since = range.until - EMPTY_TIMELINE_MS;
		scan_runs(&(struct scan){reader, &range, &timeline.since, note_first_time, NULL});
	}
	timeline.span_ms = range.until > timeline.since ? range.until - timeline.since : 1;
	timeline.buckets = xcalloc(buckets, sizeof(*timeline.buckets));
	scan_runs(&(struct scan){reader, &range, &timeline, plot_run, plot_runs});

	json_t *result = NULL;

	if (reader_return(reader, err)) {
		json_t *list = json_array();

		for (const struct tally *at = timeline.buckets; at < timeline.buckets + buckets;
		     at++)
			json_array_append_new(list,
			                      json_pack("{sIsIsI}", "runs", (json_int_t)at->runs,
			                                "failed", (json_int_t)at->failed, "blocked",
			                                (json_int_t)at->blocked));
		result = json_object();
		set_time(result, "since", timeline.since);
		set_time(result, "until", range.until);
		json_object_set_new(result, "buckets", list);
	}
	free(timeline.buckets);
	return result;
}

struct chat_list {
	struct history_page *page;
	json_t *by_key;
	struct buf key;
};

static void add_to_chat(json_t *chat, int64_t runs, int64_t first_at)
{
	json_t *count = json_object_get(chat, "runs");
	struct time_text time = time_format(first_at);

	json_integer_set(count, json_integer_value(count) + runs);
	if (strcmp(time.text, field_text_or(chat, "first_at", "")) < 0)
		set_text(chat, "first_at", time.text);
}

static bool gather_chat(void *context, const struct run *run)
{
	struct chat_list *list = context;
	struct history_page *page = list->page;

	buf_truncate(&list->key, 0);
	buf_addf(&list->key, "%s\n%s\n%s", run->user ? run->user : "",
	         run->on_behalf_of ? run->on_behalf_of : "", run->chat);

	json_t *chat = json_object_get(list->by_key, list->key.data);

	if (!chat) {
		page->more = json_array_size(page->items) >= page->max_items;
		if (page->more)
			return false;
		chat = json_object();
		set_text(chat, "chat", run->chat);
		set_text(chat, "user", run->user);
		set_text(chat, "on_behalf_of", run->on_behalf_of);
		set_text(chat, "trigger", run->trigger);
		set_int(chat, "runs", 0);
		set_time(chat, "first_at", run->created_at);
		set_time(chat, "last_at", run->created_at);
		json_object_set_nocheck(list->by_key, list->key.data, chat);
		json_array_append_new(page->items, chat);
	}
	add_to_chat(chat, 1, run->created_at);
	page->before = run->id;
	return true;
}

static bool add_earlier_run(void *chat, const struct run *run)
{
	/* The filter lets names in another case through. */
	if (field_is(chat, "chat", run->chat) && field_is(chat, "user", run->user))
		add_to_chat(chat, 1, run->created_at);
	return true;
}

bool history_chats(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err)
{
	struct reader *reader = take_indexed_reader(store, filter);
	struct history_filter narrowed = *filter;
	struct chat_list list = {.page = page, .by_key = json_object()};
	json_t *chat;
	size_t i;

	narrowed.only_agents = true;
	narrowed.oldest_first = page->more = false;
	scan_runs(&(struct scan){reader, &narrowed, &list, gather_chat, NULL});
	/* The scan stopped at one chat too many, but those before it may have older runs. */
	narrowed.before = page->before;
	json_array_foreach (page->items, i, chat) {
		narrowed.chat = field_text(chat, "chat");
		narrowed.user = field_text(chat, "user");
		narrowed.on_behalf_of = field_text_or(chat, "on_behalf_of", "");
		if (page->more)
			scan_runs(&(struct scan){reader, &narrowed, chat, add_earlier_run, NULL});
	}
	json_decref(list.by_key);
	buf_free(&list.key);
	return reader_return(reader, err);
}

/* ?1 to ?5 are the same for both of the smaller tables; values has room for them. */
static sqlite3_stmt *query_range(struct filling *filling, struct buf *sql, const char *position,
                                 struct db_value *values, struct time_text times[2])
{
	const struct history_filter *filter = &filling->filter;
	bool bounded = filter->until < INT64_MAX;

	times[0] = time_format(filter->since);
	times[1] = time_format(bounded ? filter->until : 0);
	values[0] = db_number(filter->after);
	values[1] = db_number(filter->before);
	values[2] = db_text(filter->since > 0 ? times[0].text : NULL);
	values[3] = db_text(bounded ? times[1].text : NULL);
	values[4] = reader_look_for(filling->reader, filter->search);
	buf_addf(sql,
	         " AND %s > ?1 AND %s < ?2 AND (?3 IS NULL OR created_at >= ?3) "
	         "AND (?4 IS NULL OR created_at <= ?4) ORDER BY %s%s",
	         position, position, position, filter->oldest_first ? "" : " DESC");
	return db_query_values(&filling->reader->db, sql->data, values);
}

bool history_approvals(struct store *store, const struct history_filter *filter,
                       struct history_page *page, struct error *err)
{
	struct reader *reader = reader_take(store, filter->stop);
	struct filling filling =
		start_filling(reader, filter, page, "SELECT max(number) FROM approvals");
	struct db_value values[9] = {
		[5] = db_text(filter->state), db_text(filter->user), db_text(filter->vm)};
	struct approval *approval = approval_new();
	struct time_text times[2];
	struct buf sql = {0};

	buf_adds(&sql, "SELECT number, id FROM approvals WHERE (?6 IS NULL OR state = ?6) "
	               "AND (among(?7, requested_by) OR among(?7, on_behalf_of)) "
	               "AND (?8 IS NULL OR EXISTS (SELECT 1 FROM json_each(targets) "
	               "     WHERE among_exactly(?8, json_extract(value, '$.name')))) "
	               "AND (?5 IS NULL OR holds(command) OR holds(justification) OR holds(why) "
	               "     OR holds(cwd) OR holds(ticket) OR holds(diff) "
	               "     OR holds(message) OR holds(approvals.id) OR holds_json(decisions) "
	               "     OR (comments IS NOT NULL AND holds_json(comments)))");
	if (filter->only_repeatable)
		buf_adds(&sql, " AND standing IS NOT NULL AND runbook IS NULL");
	if (filter->only_standing)
		buf_adds(&sql, " AND standing = 'active'");
	if (filter->only_open)
		buf_adds(&sql, " AND (state = 'pending' OR needs_review)");

	sqlite3_stmt *query = query_range(&filling, &sql, "number", values, times);

	while (!page->more && db_next(&reader->db, query)) {
		if (!record_load(&reader->db, &approval_table, db_column(query, 1), false,
		                 approval))
			continue;
		if (visibility_has_approval(&filter->visibility, approval) && has_room(&filling))
			add_item(&filling, sqlite3_column_int64(query, 0),
			         approval_to_json(approval));
	}
	approval_free(approval);
	buf_free(&sql);
	return reader_return(reader, err);
}

bool history_deleted_vms(struct store *store, const char *tag, const atomic_bool *stop,
                         struct strlist *names, struct error *err)
{
	struct reader *reader = reader_take(store, stop);
	sqlite3_stmt *query =
		db_query(&reader->db,
	                 "SELECT DISTINCT target FROM audit WHERE \"action\" = 'vm.delete' "
	                 "AND target NOT IN (SELECT name FROM vms) "
	                 "AND (?1 = 'all' OR ?1 IN (SELECT value FROM json_each(old, '$.tags')))",
	                 db_text(tag));

	while (db_next(&reader->db, query))
		strlist_add(names, db_column_text(query, 0));
	return reader_return(reader, err);
}

bool history_actions(struct store *store, const atomic_bool *stop, struct strlist *actions,
                     struct error *err)
{
	struct reader *reader = reader_take(store, stop);
	sqlite3_stmt *query =
		db_query(&reader->db, "SELECT DISTINCT \"action\" FROM audit ORDER BY 1");

	while (db_next(&reader->db, query))
		strlist_add(actions, db_column_text(query, 0));
	return reader_return(reader, err);
}

/* NULL if there is no limit. The caller frees it. */
static char *visible_vm_ids(const struct visibility *visibility)
{
	struct buf array = {0};

	if (visibility->everything)
		return NULL;
	buf_adds(&array, "[0");
	for (size_t i = 0; i < visibility->target_count; i++)
		buf_addf(&array, ",%lld", (long long)visibility->targets[i].id);
	buf_addc(&array, ']');
	return buf_take(&array);
}

bool history_audit(struct store *store, const struct history_filter *filter,
                   struct history_page *page, struct error *err)
{
	struct reader *reader = reader_take(store, filter->stop);
	struct filling filling = start_filling(reader, filter, page, "SELECT max(id) FROM audit");
	char *vm_ids = visible_vm_ids(&filter->visibility);
	struct db_value values[10] = {[5] = db_text(filter->user),
	                              db_text(filter->action),
	                              db_text(filter->vm),
	                              db_text(vm_ids)};
	struct audit_entry entry = {0};
	struct time_text times[2];
	struct buf sql = {0};

	record_select(&sql, &audit_table, false);
	buf_adds(&sql, "WHERE among(?6, user) AND among(?8, target) AND (among(?7, \"action\") "
	               "     OR among(?7, substr(\"action\", 1, instr(\"action\", '.') - 1))) "
	               "AND (?9 IS NULL OR instr(\"action\", 'vm.') = 1 AND target IN (SELECT name "
	               "     FROM vms WHERE id IN (SELECT value FROM json_each(?9)))) "
	               "AND (?5 IS NULL OR holds(\"action\") OR holds(user) OR holds(target) "
	               "     OR holds(old) OR holds(new) "
	               "     OR instr(old, '\\') AND holds_json(old) OR instr(new, '\\') AND "
	               "holds_json(new))");

	sqlite3_stmt *query = query_range(&filling, &sql, "id", values, times);

	while ((!page->more || page->with_total) && db_next(&reader->db, query)) {
		page->total++;
		if (!has_room(&filling))
			continue;
		record_read(&audit_table, query, &entry);
		add_item(&filling, entry.id, record_to_json(&audit_table, &entry, false));
	}
	record_clear(&audit_table, &entry);
	buf_free(&sql);
	free(vm_ids);
	return reader_return(reader, err);
}
