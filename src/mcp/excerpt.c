#include "mcp/excerpt.h"

#include <string.h>

#include "base/text.h"
#include "client/export.h"

enum {
	ESCAPE_BYTES = 6,
	REPLACEMENT_BYTES = 3,
	LAST_16_BIT_CODEPOINT = 0xffff,
};

void capture_add(struct capture *capture, const char *data, size_t len)
{
	size_t room = RESULT_ROOM - capture->head.len, kept = len < RESULT_ROOM ? len : RESULT_ROOM;

	buf_add(&capture->head, data, len < room ? len : room);
	buf_add(&capture->tail, data + len - kept, kept);
	if (capture->tail.len > RESULT_ROOM)
		buf_drop_front(&capture->tail, capture->tail.len - RESULT_ROOM);
	capture->total += (int64_t)len;
}

void capture_clear(struct capture *capture)
{
	buf_free(&capture->head);
	buf_free(&capture->tail);
	capture->total = 0;
}

struct cut stored_cut(const json_t *run, enum stream stream)
{
	const json_t *cut =
		json_object_get(run, stream == STREAM_ERR ? "stderr_cut" : "stdout_cut");

	return (struct cut){field_int(cut, "offset", 0), field_int(cut, "length", 0),
	                    field_int(cut, "tail", 0)};
}

void capture_take_cut(struct capture *capture, struct cut cut)
{
	/* Redaction erases the text, and leaves its measures. */
	if (!cut.length || !capture->total)
		return;
	buf_truncate(&capture->head, (size_t)cut.offset);
	if (capture->tail.len > (size_t)cut.tail)
		buf_drop_front(&capture->tail, capture->tail.len - (size_t)cut.tail);
	capture->total = cut.offset + cut.length + cut.tail;
}

/* Steps over one character, or one invalid byte, and returns the most room that it takes. */
static size_t step(const char *text, size_t len, size_t *at)
{
	uint32_t codepoint;
	size_t size = utf8_decode(text + *at, len - *at, &codepoint);

	*at += size ? size : 1;
	if (!size)
		return REPLACEMENT_BYTES;
	if (codepoint == '\n' || codepoint == '\t' || codepoint == '"' || codepoint == '\\')
		return 2;
	if (!codepoint_is_hidden(codepoint))
		return size;
	return codepoint > LAST_16_BIT_CODEPOINT ? 2 * ESCAPE_BYTES : ESCAPE_BYTES;
}

static size_t cost_of(const char *text, size_t len)
{
	size_t cost = 0;

	for (size_t at = 0; at < len;)
		cost += step(text, len, &at);
	return cost;
}

size_t capture_cost(const struct capture *capture)
{
	size_t cost = cost_of(capture->head.data, capture->head.len);

	if (capture->total == (int64_t)capture->head.len)
		return cost;
	return cost + CUT_NOTE_ROOM + cost_of(capture->tail.data, capture->tail.len);
}

size_t excerpt_prefix(const char *text, size_t len, size_t room)
{
	size_t fits = 0;

	for (size_t at = 0, cost = 0; at < len && (cost += step(text, len, &at)) <= room;)
		fits = at;
	return fits;
}

static size_t head_length(const struct buf *head, size_t room)
{
	return cut_head_length(buf_str(head), head->len,
	                       excerpt_prefix(head->data, head->len, room));
}

static size_t tail_length(const struct buf *tail, size_t room)
{
	size_t at = 0;

	for (size_t cost = cost_of(tail->data, tail->len); cost > room;)
		cost -= step(tail->data, tail->len, &at);
	return cut_tail_length(buf_str(tail), tail->len, tail->len - at);
}

json_t *excerpt_string(const char *text, size_t len)
{
	struct buf valid = {0};

	utf8_repair(&valid, text, len);

	json_t *string = json_stringn(buf_str(&valid), valid.len);

	buf_free(&valid);
	return string;
}

json_t *capture_excerpt(const struct capture *capture, size_t room, struct cut *cut)
{
	const struct buf *head = &capture->head, *tail = &capture->tail;
	size_t half = room > CUT_NOTE_ROOM ? (room - CUT_NOTE_ROOM) / 2 : 0;
	struct buf text = {0};

	*cut = (struct cut){0};
	if (capture->total == (int64_t)head->len && capture_cost(capture) <= room)
		return excerpt_string(buf_str(head), head->len);

	size_t head_len = head_length(head, half), tail_len = tail_length(tail, half);

	*cut = (struct cut){(int64_t)head_len, capture->total - (int64_t)(head_len + tail_len),
	                    (int64_t)tail_len};
	buf_add(&text, head->data, head_len);
	cut_add_note(&text, cut->length);
	buf_add(&text, buf_str(tail) + tail->len - tail_len, tail_len);

	json_t *excerpt = excerpt_string(text.data, text.len);

	buf_free(&text);
	return excerpt;
}

size_t excerpt_size(const json_t *value)
{
	struct buf text = {0};

	export_json(&text, value);

	size_t size = text.len;

	buf_free(&text);
	return size;
}
