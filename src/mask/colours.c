#include "mask/colours.h"

#include "mask/scan.h"

enum {
	ESCAPE = 0x1b,
	/* Further ones count as text, which bounds the queue by the text that is held back. */
	MAX_IN_A_ROW = 8,
};

static void add_text(struct colours *colours, const char *data, size_t len, struct buf *text)
{
	buf_add(text, data, len);
	colours->stripped += len;
	if (len)
		colours->in_a_row = 0;
}

void colours_finish(struct colours *colours, struct buf *text)
{
	add_text(colours, colours->partial.bytes, colours->partial.len, text);
	colours->partial.len = 0;
}

static bool continues_code(const struct colours *colours, char c)
{
	if (colours->partial.len == MAX_COLOUR_BYTES || colours->in_a_row == MAX_IN_A_ROW)
		return false;
	if (colours->partial.len == 1)
		return c == '[';
	return is_digit(c) || is_one_of(c, ";mK");
}

void colours_strip(struct colours *colours, const char *data, size_t len, struct buf *text)
{
	struct colour *code = &colours->partial;

	for (const char *end = data + len; data < end;) {
		if (!code->len) {
			const char *escape = memchr(data, ESCAPE, (size_t)(end - data));

			add_text(colours, data, (size_t)((escape ? escape : end) - data), text);
			if (!escape)
				return;
			data = escape;
		} else if (!continues_code(colours, *data)) {
			colours_finish(colours, text);
			continue;
		}
		code->bytes[code->len++] = *data;
		if (is_letter(*data++)) {
			code->place = colours->stripped;
			buf_add(&colours->queue, code, sizeof(*code));
			colours->in_a_row++;
			code->len = 0;
		}
	}
}

size_t colours_emit(struct colours *colours, size_t most, struct buf *out)
{
	struct colour code;

	for (; colours->next < colours->queue.len; colours->next += sizeof(code)) {
		memcpy(&code, colours->queue.data + colours->next, sizeof(code));
		if (code.place > colours->emitted) {
			if (code.place - colours->emitted < most)
				most = (size_t)(code.place - colours->emitted);
			break;
		}
		buf_add(out, code.bytes, code.len);
	}
	if (colours->next > colours->queue.len / 2) {
		buf_drop_front(&colours->queue, colours->next);
		colours->next = 0;
	}
	return most;
}

void colours_free(struct colours *colours)
{
	buf_free(&colours->queue);
}
