#include "client/present/quote.h"

#include <string.h>

#include "base/text.h"

enum {
	TAB_STOP = 8
};

/* In a diff, the first byte stands in a column of its own. */
static void quote_line(struct sheet *sheet, enum tone tone, const char *text, size_t len,
                       bool is_prose)
{
	struct buf line = {0};

	for (size_t i = 0, column = 0; i < len; i++) {
		size_t width = text[i] == '\t' ? TAB_STOP - column % TAB_STOP : 1;

		buf_add(&line, text[i] == '\t' ? "        " : text + i, width);
		if ((i || is_prose) && (text[i] & 0xc0) != 0x80)
			column += width;
	}
	sheet->line(sheet, tone, is_prose, buf_str(&line), line.len);
	buf_free(&line);
}

static size_t line_length(const struct buf *text, size_t at)
{
	const char *end = memchr(text->data + at, '\n', text->len - at);

	return end ? (size_t)(end - text->data) - at : text->len - at;
}

void quote_text(struct sheet *sheet, enum tone tone, const json_t *object, const char *key)
{
	struct buf text = {0};

	field_bytes(object, key, &text);
	for (size_t at = 0, len; at < text.len; at += len + 1) {
		len = line_length(&text, at);
		quote_line(sheet, tone, text.data + at, len, true);
	}
	if (!text.len)
		sheet->line(sheet, TONE_FAINT, true, "(none)", strlen("(none)"));
	buf_free(&text);
}

/* Within a hunk, "--- x" is a removed line and no file's name. */
static enum tone tone_in_diff(const char *line, bool *in_hunk)
{
	if (text_starts_with(line, "diff ") || line[0] == '#')
		*in_hunk = false;
	if (line[0] == '#')
		return TONE_WARNING;
	if (line[0] == '@') {
		*in_hunk = true;
		return TONE_HUNK;
	}
	if (!*in_hunk)
		return TONE_STRONG;
	if (line[0] == '+')
		return TONE_GOOD;
	return line[0] == '-' ? TONE_BAD : TONE_PLAIN;
}

void quote_diff(struct sheet *sheet, const json_t *object, const char *key)
{
	struct buf diff = {0};
	bool in_hunk = false;

	field_bytes(object, key, &diff);
	for (size_t at = 0, len; at < diff.len; at += len + 1) {
		len = line_length(&diff, at);
		quote_line(sheet, tone_in_diff(diff.data + at, &in_hunk), diff.data + at, len,
		           false);
	}
	buf_free(&diff);
}
