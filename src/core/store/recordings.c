#include "core/store/recordings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/store/state.h"

#define MEMBER(member) .name = #member, .offset = offsetof(struct recording_part, member)

static const struct field part_fields[] = {
	{MEMBER(id), .type = FIELD_TEXT},       {MEMBER(run), .type = FIELD_INT64},
	{MEMBER(part), .type = FIELD_INT64},    {MEMBER(text), .type = FIELD_OUTPUT},
	{MEMBER(events), .type = FIELD_OUTPUT},
};

const struct table recording_table = {"recordings", "recording", part_fields,
                                      ARRAY_LEN(part_fields)};

static char *part_id(int64_t run, int64_t number)
{
	return xasprintf("%" PRId64 "/%" PRId64, run, number);
}

void recording_part_clear(struct recording_part *part)
{
	record_clear(&recording_table, part);
	*part = (struct recording_part){0};
}

bool store_part_add(struct store *store, struct recording_part *part, struct error *err)
{
	free(part->id);
	part->id = part_id(part->run, part->part);
	chain_save(store->chain, store_enter(store), &recording_table, part, true);
	return store_leave(store, err);
}

static bool load(struct db *db, int64_t run, int64_t number, struct recording_part *part)
{
	char *id = part_id(run, number);

	recording_part_clear(part);

	bool found = record_load(db, &recording_table, db_text(id), true, part);

	free(id);
	return found;
}

static bool is_intact(struct store *store, const struct recording_part *part)
{
	return chain_is_intact(store->chain, &store->db, &recording_table, db_text(part->id));
}

bool store_part_load(struct store *store, int64_t run, int64_t number, struct recording_part *part,
                     struct error *err)
{
	bool is_altered = load(&store->db, run, number, part) && !is_intact(store, part);

	if (!store_check_reads(store, err))
		return false;
	if (is_altered)
		return failure(err, REASON_CHAIN_BROKEN,
		               "The recording of run %" PRId64 " was altered outside the service. "
		               "Run `sandboxvm audit verify`.",
		               run);
	return true;
}

bool parts_read_text(struct store *store, int64_t run, struct buf *text)
{
	struct recording_part part = {0};
	int64_t count = 0;

	while (load(&store->db, run, count + 1, &part) && is_intact(store, &part)) {
		buf_add(text, buf_str(&part.text), part.text.len);
		count++;
	}
	recording_part_clear(&part);
	return count > 0;
}

void parts_redact(struct store *store, int64_t run)
{
	struct db *db = &store->db;
	struct recording_part part = {0};

	for (int64_t number = 0;
	     (number = db_get(db, "SELECT min(part) FROM recordings WHERE run = ? AND part > ?",
	                      db_number(run), db_number(number)));) {
		if (!load(db, run, number, &part) || !is_intact(store, &part)) {
			db_fail(db, REASON_CHAIN_BROKEN,
			        "Nothing was redacted: the recording of run %" PRId64
			        " was altered "
			        "outside the service, and redacting would hide that. Run "
			        "`sandboxvm audit verify`.",
			        run);
		} else if (part.text.len || part.events.len) {
			buf_free(&part.text);
			buf_free(&part.events);
			chain_save(store->chain, db, &recording_table, &part, false);
		}
	}
	recording_part_clear(&part);
}

void parts_remove(struct db *db, int64_t run)
{
	db_run(db, "DELETE FROM recordings WHERE run = ?", db_number(run));
}
