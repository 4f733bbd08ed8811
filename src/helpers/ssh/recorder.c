#include "helpers/ssh/recorder.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum {
	/* Masking is slower than SSH. This far past twice the limit, the middle is only skimmed. */
	BULK_MARGIN = 512 * 1024,
	/* Masked but not kept, so that a secret which starts before the end is still recognised. */
	LEAD_IN_BYTES = 256 * 1024,
};

static size_t end_room(const struct recorder *recorder)
{
	return recorder->limit / 2;
}

/* Keeps at least the last wanted bytes, moving them seldom. */
static void keep_last(struct buf *last, const char *data, size_t len, size_t wanted)
{
	buf_add(last, data, len);
	if (last->len > 2 * wanted)
		buf_drop_front(last, last->len - wanted);
}

/* The start ends at the first character that might not fit, however the reads divide it. */
static size_t take_start(struct recorder *recorder, const char *text, size_t len)
{
	size_t room = recorder->limit - recorder->started, taken = 0;

	if (recorder->start_ended)
		return 0;
	if (room >= UTF8_MAX_BYTES)
		taken = room - (UTF8_MAX_BYTES - 1);
	if (taken > len)
		taken = len;
	while (taken < len && taken < room && utf8_is_continuation(text[taken]))
		taken++;
	recorder->started += taken;
	recorder->start_ended = taken < len;
	return taken;
}

static size_t take(struct recorder *recorder, const struct buf *masked)
{
	size_t taken = take_start(recorder, buf_str(masked), masked->len);

	recorder->total += (int64_t)masked->len;
	if (recorder->limit)
		keep_last(&recorder->end, buf_str(masked) + taken, masked->len - taken,
		          end_room(recorder));
	return taken;
}

bool recorder_overflowed(const struct recorder *recorder)
{
	return recorder->total > (int64_t)recorder->limit;
}

static bool may_put_off_masking(const struct recorder *recorder)
{
	if (recorder->masks_all || !recorder_overflowed(recorder))
		return false;
	return !recorder->keeps_end ||
	       recorder->raw_bytes > 2 * (int64_t)recorder->limit + BULK_MARGIN;
}

/* Two buffers take turns, so that each byte of bulk output is copied only once. */
static void put_off(struct recorder *recorder, const char *data, size_t len)
{
	if (recorder->newest.len >= LEAD_IN_BYTES + end_room(recorder)) {
		struct buf spent = recorder->raw;

		masker_skim(recorder->masker, spent.data, spent.len);
		recorder->skipped |= spent.len > 0;
		recorder->raw = recorder->newest;
		recorder->newest = spent;
		recorder->newest.len = 0;
	}
	recorder->newest.secret = true;
	buf_add(&recorder->newest, data, len);
}

size_t recorder_feed(struct recorder *recorder, const char *data, size_t len, struct buf *masked)
{
	recorder->raw_bytes += (int64_t)len;
	if (!may_put_off_masking(recorder)) {
		masker_feed(recorder->masker, data, len, masked);
		return take(recorder, masked);
	}
	if (recorder->keeps_end)
		put_off(recorder, data, len);
	return 0;
}

static bool could_be_in_token(char byte)
{
	return isalnum((unsigned char)byte) || (byte && strchr("+/=_-.%", byte));
}

static size_t word_length(const struct buf *text)
{
	size_t len = 0;

	while (len < text->len && could_be_in_token(text->data[len]))
		len++;
	return len;
}

static void finish_after_gap(struct recorder *recorder, struct buf *masked)
{
	const struct buf *raw = &recorder->raw;

	buf_truncate(&recorder->end, 0);
	masker_feed(recorder->masker, raw->data, LEAD_IN_BYTES, masked);
	buf_truncate(masked, 0);
	masker_feed(recorder->masker, raw->data + LEAD_IN_BYTES, raw->len - LEAD_IN_BYTES, masked);
	masker_finish(recorder->masker, masked);
	/* A word that began in the gap can't be judged, however long it is. */
	if (word_length(raw) > LEAD_IN_BYTES / 2)
		buf_drop_front(masked, word_length(masked));
}

size_t recorder_finish(struct recorder *recorder, struct buf *masked)
{
	recorder->raw.secret = true;
	buf_add(&recorder->raw, buf_str(&recorder->newest), recorder->newest.len);
	buf_free(&recorder->newest);
	if (recorder->skipped) {
		finish_after_gap(recorder, masked);
	} else {
		masker_feed(recorder->masker, buf_str(&recorder->raw), recorder->raw.len, masked);
		masker_finish(recorder->masker, masked);
	}

	size_t taken = take(recorder, masked);
	bool is_far_over = recorder->total > 2 * (int64_t)recorder->limit;

	/* Where masking paused depends on the reads, and equal streams must give equal records. */
	if (recorder->skipped || (recorder->raw.len && is_far_over))
		recorder->total = recorder->raw_bytes;
	buf_free(&recorder->raw);
	return taken;
}

static bool end_adjoins_start(const struct recorder *recorder)
{
	return recorder->total == (int64_t)(recorder->started + recorder->end.len);
}

void recorder_catch_up(const struct recorder *recorder, struct buf *out)
{
	const struct buf *end = &recorder->end;

	if (recorder_overflowed(recorder) && !recorder->keeps_end)
		return;
	if (end_adjoins_start(recorder)) {
		buf_add(out, buf_str(end), end->len);
		return;
	}

	size_t tail = cut_tail_length(buf_str(end), end->len, end_room(recorder));

	buf_addc(out, '\n');
	cut_add_note(out, recorder->total - (int64_t)(recorder->started + tail));
	buf_add(out, buf_str(end) + end->len - tail, tail);
}

struct cut recorder_complete(const struct recorder *recorder, struct buf *record)
{
	const struct buf *end = &recorder->end;
	bool overflowed = recorder_overflowed(recorder);
	struct buf shortened = {0};

	if (overflowed && !recorder->keeps_end)
		return (struct cut){0};
	if (end_adjoins_start(recorder) && end->len) {
		buf_add(record, end->data, end->len);
		end = record;
	}
	if (!overflowed)
		return (struct cut){0};

	struct text_ends ends = {buf_str(record), buf_str(end), record->len, end->len,
	                         recorder->total};
	struct cut cut = cut_middle(&shortened, &ends, recorder->limit);

	buf_free(record);
	*record = shortened;
	return cut;
}

void recorder_clear(struct recorder *recorder)
{
	buf_free(&recorder->end);
	buf_free(&recorder->newest);
	buf_free(&recorder->raw);
}
