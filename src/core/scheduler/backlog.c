#include "core/scheduler/backlog.h"

#include "base/cut.h"

enum {
	KEPT_BYTES = 64 * 1024
};

void backlog_add(struct backlog *backlog, const char *data, size_t len)
{
	struct buf *latest = &backlog->latest;

	buf_add(latest, data, len);
	/* The bytes are moved seldom. */
	if (latest->len <= 2 * KEPT_BYTES)
		return;

	size_t excess = latest->len - cut_tail_length(latest->data, latest->len, KEPT_BYTES);

	buf_drop_front(latest, excess);
	backlog->dropped += (int64_t)excess;
}

void backlog_write(const struct backlog *backlog, struct buf *out)
{
	if (backlog->dropped) {
		buf_addc(out, '\n');
		cut_add_note(out, backlog->dropped);
	}
	buf_add(out, buf_str(&backlog->latest), backlog->latest.len);
}

void backlog_clear(struct backlog *backlog)
{
	buf_free(&backlog->latest);
	backlog->dropped = 0;
}
