#include "core/store/scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/store/schema.h"
#include "core/store/trigram.h"

#define MATCHING_RUNS(among) \
	"SELECT id, target, status, created_at, user, on_behalf_of, \"trigger\", chat, vm_id, " \
	"vm, may_be_running FROM runs WHERE " among " AND (?3 IS NULL OR among_exactly(?3, vm)) " \
	"AND (?4 IS NULL OR among(?4, user) OR among(?4, on_behalf_of)) " \
	"AND (?5 IS NULL OR status = ?5) AND (?6 IS NULL OR \"trigger\" = ?6) " \
	"AND (?7 IS NULL OR among(?7, chat)) AND (?8 IS NULL OR verdict = ?8) " \
	"AND (?9 IS NULL OR among(?9, approval)) AND (?10 IS NULL OR kind = ?10) " \
	"AND (?11 IS NULL OR ifnull(on_behalf_of, '') = ?11) AND (NOT ?12 OR chat IS NOT NULL) " \
	"AND (?13 IS NULL OR created_at >= ?13) AND (?14 IS NULL OR created_at <= ?14) " \
	"AND (?15 IS NULL OR approved_by != '[]' AND " \
	"     EXISTS (SELECT 1 FROM json_each(approved_by) WHERE among(?15, value))) " \
	"AND (?17 IS NULL OR reason = 'needs_approval' AND " \
	"     ?17 = (SELECT state FROM approvals WHERE id = approval)) " \
	"AND (NOT ?18 OR NOT redacted AND (stdout_truncated OR stderr_truncated)) " \
	"AND (NOT ?19 OR guarded) AND (NOT ?20 OR guarded IS NOT 1) " \
	"AND (?22 IS NULL OR NOT among(?22, kind)) " \
	"AND (?21 IS NULL OR ticket IS NOT NULL AND among(?21, ticket)) " \
	"AND (?23 IS NULL OR runbook IS NOT NULL AND among(?23, runbook)) " \
	"AND (?16 IS NULL OR holds(command) OR holds(justification) OR holds(message) " \
	"     OR holds(cwd) OR holds(ticket) OR holds(diff) " \
	"     OR holds(stderr) OR holds(stdout) OR reason = 'needs_approval' AND " \
	"     (SELECT holds(message) OR holds(diff) FROM approvals WHERE id = approval)) " \
	"ORDER BY id"
#define RUNS_IN_SPAN MATCHING_RUNS("id BETWEEN ?1 AND ?2")
#define RUNS_IN_FLEET MATCHING_RUNS("fleet = ?1 AND id <= ?2")

struct scanner {
	const struct scan *scan;
	const struct history_filter *filter;
	struct db *db, *index;
	struct time_text since, until;
	struct db_value search;
	struct trigram_plan plan;
	struct buf term;

	/* Of the block in hand. */
	struct block block;
	struct bitmap likely; /* finished runs that the index says match */
	bool likely_is_sure;
	struct bitmap failed, blocked;
};

void tally_run(struct tally *tally, const struct run *run)
{
	tally->runs++;
	tally->failed += run->status == RUN_FAILED || run->status == RUN_TIMEOUT;
	tally->blocked += run->status == RUN_BLOCKED;
}

static void find(struct scanner *scanner, const char *column, const char *value,
                 struct bitmap *runs)
{
	term_format(&scanner->term, column, value);
	index_find_term(scanner->index, scanner->block.number, scanner->term.data, runs);
}

static void intersect(struct bitmap *runs, const struct bitmap *others, bool inverted)
{
	for (int zone = 0; zone < BLOCK_ZONES; zone++)
		runs->zones[zone] &= inverted ? ~others->zones[zone] : others->zones[zone];
}

static void narrow(struct scanner *scanner, struct bitmap *runs, const char *column,
                   const char *value, bool inverted)
{
	struct bitmap found = {0};

	if (bitmap_is_empty(runs))
		return;
	find(scanner, column, value, &found);
	intersect(runs, &found, inverted);
}

static void exclude_kinds(struct scanner *scanner, const char *names)
{
	for (size_t len; names && (len = names_next(&names)); names += len) {
		char *name = xmemdup(names, len);

		narrow(scanner, &scanner->likely, "kind", name, true);
		free(name);
	}
}

static void narrow_to_names(struct scanner *scanner, const char *column, const char *names,
                            void (*format)(struct buf *, const char *, const char *))
{
	struct bitmap found = {0};

	if (!names || bitmap_is_empty(&scanner->likely))
		return;
	if (strchr(names, ',')) {
		format(&scanner->term, column, names);
		index_find_term(scanner->index, scanner->block.number, scanner->term.data, &found);
	}
	for (size_t len; (len = names_next(&names)); names += len) {
		char *name = xmemdup(names, len);

		format(&scanner->term, column, name);
		index_find_term(scanner->index, scanner->block.number, scanner->term.data, &found);
		free(name);
	}
	intersect(&scanner->likely, &found, false);
}

static void narrow_to_visible(struct scanner *scanner)
{
	const struct visibility *visibility = &scanner->filter->visibility;
	struct bitmap visible = {0};

	if ((visibility->everything && !visibility->except_ungranted) ||
	    bitmap_is_empty(&scanner->likely))
		return;
	if (visibility->everything) {
		visible = scanner->likely;
		narrow(scanner, &visible, "needs_grant", NULL, true);
	}
	if (visibility->user)
		find(scanner, "user", visibility->user, &visible);
	if (visibility->agent) {
		narrow(scanner, &visible, "trigger", trigger_names[TRIGGER_MANUAL], true);
		narrow(scanner, &visible, "on_behalf_of", visibility->on_behalf_of, false);
	}
	for (size_t i = 0; i < visibility->target_count; i++)
		find(scanner, "target", target_format(visibility->targets[i]).text, &visible);
	intersect(&scanner->likely, &visible, false);
}

static void narrow_by_index(struct scanner *scanner)
{
	const struct history_filter *filter = scanner->filter;
	const char *const terms[][2] = {
		{"on_behalf_of", filter->on_behalf_of},
		{"status", filter->status},
		{"trigger", filter->trigger},
		{"verdict", filter->verdict},
		{"kind", filter->kind},
	};
	const struct buf *needle = &scanner->scan->reader->needle;
	struct bitmap found = {0};

	narrow_to_names(scanner, "approval", filter->approval, term_format_folded);
	narrow_to_names(scanner, "ticket", filter->ticket, term_format_folded);
	narrow_to_names(scanner, "chat", filter->chat, term_format_folded);
	narrow_to_names(scanner, "runbook", filter->runbook, term_format_folded);
	narrow_to_names(scanner, "approved_by", filter->approved_by, term_format_folded);
	narrow_to_names(scanner, "vm", filter->vm, term_format);
	narrow_to_names(scanner, "person", filter->user, term_format_folded);
	if (filter->state)
		narrow(scanner, &scanner->likely, "held", NULL, false);
	exclude_kinds(scanner, filter->except_kind);
	if (filter->only_cut)
		narrow(scanner, &scanner->likely, "cut", NULL, false);
	if (filter->guarded != GUARDED_OR_NOT)
		narrow(scanner, &scanner->likely, "guarded", NULL,
		       filter->guarded == GUARDED_NEVER);
	for (size_t i = 0; i < ARRAY_LEN(terms); i++)
		if (terms[i][1])
			narrow(scanner, &scanner->likely, terms[i][0], terms[i][1], false);
	if (filter->only_agents)
		narrow(scanner, &scanner->likely, "chat", NULL, true);
	if (needle->len && !bitmap_is_empty(&scanner->likely) &&
	    trigram_find(&scanner->plan, scanner->index, scanner->block.number, needle, &found)) {
		/* How a request ended is not in the index. */
		find(scanner, "held", NULL, &found);
		intersect(&scanner->likely, &found, false);
	}
	narrow_to_visible(scanner);
	/* The index doesn't tell which of an agent's runs were in another chat's workspace. */
	scanner->likely_is_sure = !needle->len && !filter->state && !filter->visibility.agent;
}

static void consult_index(struct scanner *scanner, int64_t number)
{
	const struct history_filter *filter = scanner->filter;
	struct block *block = &scanner->block;
	bool counting = scanner->scan->visit_many != NULL;
	bool timed = counting || filter->since > 0 || filter->until < INT64_MAX;

	if (scanner->scan->reader->index_edition) {
		index_load_block(scanner->index, number, timed, block);
		scanner->likely = block->finished;
		for (int zone = 0; timed && zone < BLOCK_ZONES; zone++)
			if (block->times[zone].last < filter->since ||
			    block->times[zone].first > filter->until)
				scanner->likely.zones[zone] = 0;
		narrow_by_index(scanner);
		if (counting && !bitmap_is_empty(&scanner->likely)) {
			scanner->failed = scanner->blocked = (struct bitmap){0};
			find(scanner, "status", run_status_names[RUN_FAILED], &scanner->failed);
			find(scanner, "status", run_status_names[RUN_TIMEOUT], &scanner->failed);
			find(scanner, "status", run_status_names[RUN_BLOCKED], &scanner->blocked);
		}
		if (!db_failed(scanner->index))
			return;
	}
	/* Without the index, every run is read. */
	*block = (struct block){.number = number};
	scanner->likely = (struct bitmap){0};
}

static char *borrow_text(sqlite3_stmt *row, int column)
{
	return (char *)sqlite3_column_text(row, column);
}

static struct target read_target(sqlite3_stmt *query)
{
	int64_t vm_id = sqlite3_column_int64(query, 8);

	return vm_id ? schema_old_target(vm_id) : target_parse(db_column_text(query, 1));
}

static const char *choose_query(const struct history_filter *filter)
{
	if (filter->fleet)
		return filter->oldest_first ? RUNS_IN_FLEET : RUNS_IN_FLEET " DESC";
	return filter->oldest_first ? RUNS_IN_SPAN : RUNS_IN_SPAN " DESC";
}

/* Checks ids first..last against the store itself. Returns whether to go on. */
static bool visit_span(struct scanner *scanner, int64_t first, int64_t last)
{
	const struct history_filter *filter = scanner->filter;
	sqlite3_stmt *query = db_query(
		scanner->db, choose_query(filter), db_number(filter->fleet ? filter->fleet : first),
		db_number(last), db_text(filter->vm), db_text(filter->user),
		db_text(filter->status), db_text(filter->trigger), db_text(filter->chat),
		db_text(filter->verdict), db_text(filter->approval), db_text(filter->kind),
		db_text(filter->on_behalf_of), db_number(filter->only_agents),
		db_text(filter->since > 0 ? scanner->since.text : NULL),
		db_text(filter->until < INT64_MAX ? scanner->until.text : NULL),
		db_text(filter->approved_by), scanner->search, db_text(filter->state),
		db_number(filter->only_cut), db_number(filter->guarded == GUARDED_ONLY),
		db_number(filter->guarded == GUARDED_NEVER), db_text(filter->ticket),
		db_text(filter->except_kind), db_text(filter->runbook));
	struct error ignored;

	while (db_next(scanner->db, query)) {
		int status = text_index(db_column_text(query, 2), run_status_names,
		                        ARRAY_LEN(run_status_names));
		struct run run = {.id = sqlite3_column_int64(query, 0),
		                  .target = read_target(query),
		                  .status = status < 0 ? RUN_BLOCKED : (enum run_status)status,
		                  .user = borrow_text(query, 4),
		                  .on_behalf_of = borrow_text(query, 5),
		                  .trigger = borrow_text(query, 6),
		                  .chat = borrow_text(query, 7),
		                  .vm = borrow_text(query, 9),
		                  .may_be_running = sqlite3_column_int(query, 10)};

		time_parse(db_column_text(query, 3), 0, &run.created_at, &ignored);
		if (run.id < first || !visibility_has_run(&filter->visibility, &run))
			continue;
		if (!scanner->scan->visit(scanner->scan->context, &run)) {
			db_finish(query);
			return false;
		}
	}
	return reader_continues(scanner->scan->reader);
}

/* The bits, in the zone that begins at id start, of ids first..last. */
static uint64_t zone_bits(int64_t start, int64_t first, int64_t last)
{
	if (first > last || last < start || first - start >= ZONE_RUNS)
		return 0;

	uint64_t bits = UINT64_MAX;

	if (last - start < ZONE_RUNS - 1)
		bits >>= ZONE_RUNS - 1 - (last - start);
	if (first > start)
		bits &= UINT64_MAX << (first - start);
	return bits;
}

static bool counted_at_once(struct scanner *scanner, int zone, uint64_t runs)
{
	const struct scan *scan = scanner->scan;
	struct time_range times = scanner->block.times[zone];

	if (!scan->visit_many || !scanner->likely_is_sure)
		return false;
	if (times.first < scan->filter->since || times.last > scan->filter->until)
		return false;

	struct tally tally = {__builtin_popcountll(runs),
	                      __builtin_popcountll(runs & scanner->failed.zones[zone]),
	                      __builtin_popcountll(runs & scanner->blocked.zones[zone])};

	return scan->visit_many(scan->context, times, tally);
}

static bool visit_zone(struct scanner *scanner, int zone, int64_t first, int64_t last)
{
	const struct block *block = &scanner->block;
	int64_t start = block->number * BLOCK_RUNS + zone * ZONE_RUNS;
	uint64_t wanted = zone_bits(start, first, last);
	uint64_t runs = scanner->likely.zones[zone] & wanted;

	if (runs && counted_at_once(scanner, zone, runs))
		runs = 0;
	runs |= wanted & (block->unfinished.zones[zone] | ~zone_bits(start, 0, block->through));
	while (runs) {
		int low, high;

		if (scanner->filter->oldest_first) {
			low = high = __builtin_ctzll(runs);
			while (high < ZONE_RUNS - 1 && runs >> (high + 1) & 1)
				high++;
		} else {
			low = high = ZONE_RUNS - 1 - __builtin_clzll(runs);
			while (low > 0 && runs >> (low - 1) & 1)
				low--;
		}
		if (!visit_span(scanner, start + low, start + high))
			return false;
		runs &= ~zone_bits(0, low, high);
	}
	return true;
}

/* Returns whether to go on. */
static bool visit_block(struct scanner *scanner, int64_t number, int64_t first, int64_t last)
{
	consult_index(scanner, number);
	for (int i = 0; i < BLOCK_ZONES; i++)
		if (!visit_zone(scanner, scanner->filter->oldest_first ? i : BLOCK_ZONES - 1 - i,
		                first, last))
			return false;
	return reader_continues(scanner->scan->reader);
}

void scan_runs(const struct scan *scan)
{
	const struct history_filter *filter = scan->filter;
	struct scanner *scanner = xmalloc(sizeof(*scanner));
	struct db *db = &scan->reader->db;

	*scanner = (struct scanner){.scan = scan,
	                            .filter = filter,
	                            .db = db,
	                            .index = &scan->reader->index,
	                            .since = time_format(filter->since),
	                            .search = reader_look_for(scan->reader, filter->search)};
	if (filter->until < INT64_MAX)
		scanner->until = time_format(filter->until);

	static const char next[] = "SELECT min(id) FROM runs WHERE id > max(?, 0)";
	static const char previous[] = "SELECT max(id) FROM runs WHERE id < ?";
	int64_t first = db_get(db, next, db_number(filter->after));
	int64_t last = db_get(db, previous, db_number(filter->before));

	/* The store's own index finds a fleet's runs. */
	if (filter->fleet && first > 0)
		visit_span(scanner, first, last);
	while (!filter->fleet && first > 0 && first <= last) {
		int64_t number = (filter->oldest_first ? first : last) / BLOCK_RUNS;

		if (!visit_block(scanner, number, first, last))
			break;
		if (filter->oldest_first)
			first = db_get(db, next, db_number(number * BLOCK_RUNS + (BLOCK_RUNS - 1)));
		else
			last = db_get(db, previous, db_number(number * BLOCK_RUNS));
	}
	trigram_plan_clear(&scanner->plan);
	buf_free(&scanner->term);
	free(scanner);
}
