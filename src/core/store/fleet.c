#include "core/store/fleet.h"

#include "base/json.h"
#include "base/text.h"
#include "core/store/held.h"
#include "core/store/scan.h"
#include "core/store/state.h"

int64_t store_next_fleet(struct store *store)
{
	return db_get(&store->db, "SELECT seq FROM sqlite_sequence WHERE name = 'runs'") + 1;
}

int64_t store_held_fleet(struct store *store, const char *approval)
{
	return db_get(
		&store->db,
		"SELECT max(fleet) FROM runs WHERE approval = ? AND reason = 'needs_approval'",
		db_text(approval));
}

struct id_text {
	char text[24];
};

static struct id_text id_text(int64_t id)
{
	struct id_text key;

	snprintf(key.text, sizeof(key.text), "%lld", (long long)id);
	return key;
}

struct matches {
	json_t *foldings; /* may be NULL */
	int64_t latest, count;
};

static bool note_match(void *context, const struct run *run)
{
	struct matches *matches = context;

	if (!matches->count++)
		matches->latest = run->id;
	if (matches->foldings)
		set_int(matches->foldings, id_text(run->id).text, FOLDING_HIDDEN);
	return true;
}

static void find_matches(struct reader *reader, const struct history_filter *filter, int64_t fleet,
                         struct matches *matches)
{
	struct history_filter unpaged = *filter;

	unpaged.fleet = fleet;
	unpaged.after = 0;
	unpaged.before = INT64_MAX;
	unpaged.oldest_first = false;
	scan_runs(&(struct scan){reader, &unpaged, matches, note_match, NULL});
}

enum folding fleet_fold(struct fleet_folder *folder, struct reader *reader,
                        const struct history_filter *filter, int64_t run_id)
{
	struct id_text key = id_text(run_id);

	if (!folder->foldings)
		folder->foldings = json_object();
	if (!field_given(folder->foldings, key.text)) {
		struct matches matches = {.foldings = folder->foldings};
		int64_t fleet = db_get(&reader->db, "SELECT fleet FROM runs WHERE id = ?",
		                       db_number(run_id));

		if (!fleet)
			return FOLDING_NONE;
		find_matches(reader, filter, fleet, &matches);
		set_int(folder->foldings, id_text(matches.latest).text,
		        matches.count > 1 ? FOLDING_STANDS_FOR_ALL : FOLDING_NONE);
	}
	return (enum folding)field_int(folder->foldings, key.text, FOLDING_NONE);
}

void fleet_folder_clear(struct fleet_folder *folder)
{
	json_decref(folder->foldings);
}

int64_t fleet_latest_match(struct reader *reader, const struct history_filter *filter)
{
	struct matches matches = {0};

	find_matches(reader, filter, filter->fleet, &matches);
	return matches.latest;
}

struct census {
	struct db *db;
	json_t *cwds, *vms, *outcomes;
};

/* A run's status, what stopped it, or what became of its request if it was held. */
static const char *outcome_of(struct db *db, const struct run *run)
{
	if (run->may_be_running)
		return "may_be_running";
	if (run->status != RUN_BLOCKED && run->status != RUN_FAILED)
		return run_status_names[run->status];

	sqlite3_stmt *query = db_query(db,
	                               "SELECT reason, never_started, (SELECT state FROM approvals "
	                               "WHERE id = approval) FROM runs WHERE id = ?",
	                               db_number(run->id));

	if (!db_next(db, query))
		return run_status_names[run->status];

	enum reason reason = reason_from_name(db_column_text(query, 0));
	bool never_started = sqlite3_column_int(query, 1);
	int state = text_index(db_column_text(query, 2), approval_state_names,
	                       ARRAY_LEN(approval_state_names));

	db_finish(query);
	if (reason == REASON_NEEDS_APPROVAL && state >= 0)
		return held_status_names[state];
	if (never_started && reason_is_stop(reason))
		return "never_started";
	return reason == REASON_CANCELLED ? "cancelled" : run_status_names[run->status];
}

static json_t *read_cwd(struct db *db, int64_t run_id)
{
	sqlite3_stmt *query = db_query(db, "SELECT cwd FROM runs WHERE id = ? AND cwd IS NOT NULL",
	                               db_number(run_id));

	if (!db_next(db, query))
		return json_null();

	json_t *cwd = json_text(db_column_text(query, 0));

	db_finish(query);
	return cwd;
}

/* The runs come latest first. */
static bool count_vm(void *context, const struct run *run)
{
	struct census *census = context;

	if (!run->vm || json_object_get(census->cwds, run->vm))
		return true;
	json_object_set_new_nocheck(census->cwds, run->vm, read_cwd(census->db, run->id));
	json_array_insert_new(census->vms, 0, json_text(run->vm));

	const char *outcome = outcome_of(census->db, run);

	set_int(census->outcomes, outcome, field_int(census->outcomes, outcome, 0) + 1);
	return true;
}

static bool values_differ(json_t *object)
{
	const json_t *first = json_object_iter_value(json_object_iter(object));
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		if (!json_equal(value, first))
			return true;
	return false;
}

json_t *fleet_summarise(struct reader *reader, const struct history_filter *filter, int64_t fleet)
{
	struct history_filter whole = HISTORY_FILTER;
	struct census census = {&reader->db, json_object(), json_array(), json_object()};

	whole.fleet = fleet;
	whole.visibility = filter->visibility;
	scan_runs(&(struct scan){reader, &whole, &census, count_vm, NULL});
	/* The scan that this interrupts shares the reader's search. */
	reader_look_for(reader, filter->search);

	json_t *summary = json_pack("{soso}", "vms", census.vms, "outcomes", census.outcomes);

	if (values_differ(census.cwds))
		json_object_set(summary, "cwds", census.cwds);
	json_decref(census.cwds);
	return summary;
}
