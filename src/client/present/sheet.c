#include "client/present/sheet.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/present/format.h"

static void add_field(struct sheet *sheet, const struct field *field, const json_t *object)
{
	struct buf text = {0};
	formatter *format = field->format ? field->format : format_value;
	enum tone tone = format(&text, object, field->key);

	if (text.len)
		sheet->detail(sheet, field->title, tone, text.data);
	buf_free(&text);
}

void sheet_add_fields(struct sheet *sheet, const struct field *fields, const json_t *object)
{
	for (const struct field *field = fields; field->title; field++)
		add_field(sheet, field, object);
}

void sheet_add_list(struct sheet *sheet, const char *label, const json_t *items, formatter *format)
{
	const json_t *item;
	size_t i;

	json_array_foreach (items, i, item)
		add_field(sheet, &(struct field){i ? "" : label, .format = format}, item);
}

void sheet_addf(struct sheet *sheet, const char *label, enum tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	sheet->detail(sheet, label, tone, text);
	free(text);
}

static int64_t count_hidden(const struct buf *text)
{
	int64_t hidden = 0;

	for (size_t at = 0, size; at < text->len; at += size ? size : 1) {
		uint32_t codepoint = 0;

		size = utf8_decode(text->data + at, text->len - at, &codepoint);
		if (codepoint != '\n' && codepoint != '\t' && codepoint_is_hidden(codepoint))
			hidden++;
	}
	return hidden;
}

void exact_text_read(struct exact_text *text, const json_t *object, const char *key,
                     const json_t *marks)
{
	const json_t *mark;
	size_t i;

	*text = (struct exact_text){0};
	field_bytes(object, key, &text->bytes);
	text->marked = xcalloc(text->bytes.len + 1, 1);
	json_array_foreach (marks, i, mark) {
		size_t start = (size_t)json_integer_value(json_array_get(mark, 0));
		size_t end = (size_t)json_integer_value(json_array_get(mark, 1));

		if (start < end && end <= text->bytes.len)
			memset(text->marked + start, 1, end - start);
	}

	int64_t hidden = count_hidden(&text->bytes);

	if (hidden)
		text->warning = xasprintf("Contains %lld hidden character%s, shown with a \\.",
		                          (long long)hidden, plural(hidden));
}

bool exact_text_hides_newline(const struct exact_text *text, size_t at)
{
	if (!text->is_lines || at >= text->bytes.len || text->bytes.data[at] != '\n')
		return false;
	/* A space at the end changes what a backslash before it does, and must be seen. */
	return !at || text->bytes.data[at - 1] != ' ';
}

void exact_text_free(struct exact_text *text)
{
	buf_free(&text->bytes);
	free(text->marked);
	free(text->warning);
}
