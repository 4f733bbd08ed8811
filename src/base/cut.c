#include "base/cut.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define NOTE_START "[... "
#define NOTE_END " bytes cut ...]"

enum {
	/* A cut moves this far to fall between lines. */
	LINE_SEARCH_BYTES = 300,
};

void cut_add_note(struct buf *out, int64_t length)
{
	if (out->len && out->data[out->len - 1] != '\n')
		buf_addc(out, '\n');
	buf_addf(out, NOTE_START "%" PRId64 NOTE_END "\n", length);
}

bool cut_has_note(const char *text, size_t len)
{
	const char *at = text, *end = text + len;

	while ((at = memmem(at, (size_t)(end - at), NOTE_START, strlen(NOTE_START)))) {
		const char *digits = at + strlen(NOTE_START);

		at = digits;
		while (at < end && isdigit((unsigned char)*at))
			at++;
		if (at > digits && (size_t)(end - at) >= strlen(NOTE_END) &&
		    memcmp(at, NOTE_END, strlen(NOTE_END)) == 0)
			return true;
	}
	return false;
}

/* Half of what is kept is the most that a tidy edge may cost. */
static size_t search_reach(size_t kept)
{
	return kept / 2 < LINE_SEARCH_BYTES ? kept / 2 : LINE_SEARCH_BYTES;
}

size_t cut_head_length(const char *text, size_t len, size_t most)
{
	size_t kept = utf8_prefix(text, len, most), reach = search_reach(kept);
	const char *newline = memrchr(text + kept - reach, '\n', reach);

	return newline ? (size_t)(newline + 1 - text) : kept;
}

size_t cut_tail_length(const char *text, size_t len, size_t most)
{
	size_t kept = utf8_suffix(text, len, most);
	const char *start = text + len - kept;

	if (kept == len || start[-1] == '\n')
		return kept;

	const char *newline = memchr(start, '\n', search_reach(kept));

	return newline ? (size_t)(text + len - newline - 1) : kept;
}

struct cut cut_middle(struct buf *out, const struct text_ends *ends, size_t most)
{
	size_t half = (most - CUT_NOTE_ROOM) / 2;
	size_t head = cut_head_length(ends->head, ends->head_len, half);
	size_t tail = cut_tail_length(ends->tail, ends->tail_len, half);
	struct cut cut = {(int64_t)head, ends->total - (int64_t)(head + tail), (int64_t)tail};

	buf_add(out, ends->head, head);
	cut_add_note(out, cut.length);
	buf_add(out, ends->tail + ends->tail_len - tail, tail);
	return cut;
}
