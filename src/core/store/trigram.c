#include "core/store/trigram.h"

#include <stdlib.h>

#include "base/text.h"

enum {
	MAX_TRIGRAMS = 32,
	RAREST_TRIGRAMS = 3,
	SAMPLE_RUNS = 16,
	/* Reading this many runs costs about as much as asking for the common trigrams too. */
	FEW_RUNS = 32,
};

struct trigram {
	struct buf phrase;
	int64_t spacing; /* between the runs that hold it */
};

static size_t skip_characters(const struct buf *text, size_t at, size_t count)
{
	uint32_t codepoint;

	while (count-- && at < text->len)
		at += utf8_decode(text->data + at, text->len - at, &codepoint);
	return at;
}

static void quote(struct buf *phrase, const char *text, size_t len)
{
	buf_adds(phrase, " \"");
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '"')
			buf_addc(phrase, '"');
		buf_addc(phrase, text[i]);
	}
	buf_addc(phrase, '"');
}

static int rarest_first(const void *a, const void *b)
{
	const struct trigram *left = a, *right = b;

	return (left->spacing < right->spacing) - (left->spacing > right->spacing);
}

/* A query costs as much as its commonest trigram, so sample one block to tell them apart. */
static void make_plan(struct trigram_plan *plan, struct db *index, int64_t block,
                      const struct buf *text)
{
	struct trigram trigrams[MAX_TRIGRAMS] = {0};
	size_t count = 0, stride = text->len / MAX_TRIGRAMS + 1;
	char *sample = xasprintf("SELECT iif(count(*) < ?2, ?3 / (count(*) + 1), "
	                         "(max(rowid) - min(rowid)) / ?2) "
	                         "FROM (SELECT rowid FROM text_%lld(?1) LIMIT ?2)",
	                         (long long)block);

	for (size_t at = 0; skip_characters(text, at, 2) < text->len;
	     at = skip_characters(text, at, stride)) {
		struct trigram *trigram = &trigrams[count++];

		quote(&trigram->phrase, text->data + at, skip_characters(text, at, 3) - at);
		trigram->spacing = db_get(index, sample, db_text(trigram->phrase.data),
		                          db_number(SAMPLE_RUNS), db_number(BLOCK_RUNS));
	}
	qsort(trigrams, count, sizeof(*trigrams), rarest_first);
	for (size_t i = 0; i < count; i++) {
		if (i < RAREST_TRIGRAMS)
			buf_adds(&plan->rarest, trigrams[i].phrase.data);
		buf_adds(&plan->all, trigrams[i].phrase.data);
		buf_free(&trigrams[i].phrase);
	}
	free(sample);
	plan->made = true;
}

/* Returns whether that was all of them. */
static bool find(struct db *index, int64_t block, const struct buf *match, size_t max,
                 struct bitmap *runs)
{
	char *sql = xasprintf("SELECT rowid FROM text_%lld(?)", (long long)block);
	sqlite3_stmt *query = db_query(index, sql, db_text(match->data));
	size_t count = 0;

	*runs = (struct bitmap){0};
	while (db_next(index, query) && ++count <= max)
		bitmap_set(runs, (uint16_t)sqlite3_column_int64(query, 0));
	db_finish(query);
	free(sql);
	return count <= max;
}

bool trigram_find(struct trigram_plan *plan, struct db *index, int64_t block,
                  const struct buf *text, struct bitmap *runs)
{
	if (!plan->made)
		make_plan(plan, index, block, text);
	if (plan->all.len && !find(index, block, &plan->rarest, FEW_RUNS, runs))
		find(index, block, &plan->all, BLOCK_RUNS, runs);
	return plan->all.len > 0;
}

void trigram_plan_clear(struct trigram_plan *plan)
{
	buf_free(&plan->rarest);
	buf_free(&plan->all);
}
