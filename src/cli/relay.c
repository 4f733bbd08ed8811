#include "cli/relay.h"

#include <string.h>

#include "base/text.h"
#include "cli/output.h"

enum {
	LONGEST_SEQUENCE = 64,
	LONGEST_CHARACTER = 4,
};

/* Spaces and blanks that ordinary programs print, and that deceive nobody in output. */
static bool is_harmless(uint32_t codepoint)
{
	return codepoint == '\n' || codepoint == '\t' || codepoint == 0xa0 || codepoint == 0x202f ||
	       codepoint == 0x2800 || codepoint == 0x3000 || codepoint == 0xfe0f ||
	       !codepoint_is_hidden(codepoint);
}

/* Each take_ function returns the bytes that it used, or 0 to wait for more. */
static size_t take_escape(struct relay *relay, const char *text, size_t len, bool last,
                          struct buf *out)
{
	bool control = len > 1 && text[1] == '[';
	size_t end = control ? 2 + strspn(text + 2, "0123456789;:") : 1;

	if (end == len && !last && end < LONGEST_SEQUENCE)
		return 0;
	if (control && end < LONGEST_SEQUENCE && text[end] == 'm') {
		buf_add(out, text, end + 1);
		relay->coloured = true;
		return end + 1;
	}
	/* grep and gcc erase to the end of the line around each colour. */
	if (control && end == 2 && text[end] == 'K')
		return end + 1;
	text_escape(out, text, 1, 0);
	return 1;
}

/* A carriage return could overwrite what came before it, so it starts a new line instead. */
static size_t take_return(const char *text, size_t len, bool last, struct buf *out)
{
	if (len == 1 && !last)
		return 0;
	if (text[1] != '\n' && text[1] != '\r')
		buf_addc(out, '\n');
	return 1;
}

static size_t take_character(const char *text, size_t len, bool last, struct buf *out)
{
	uint32_t codepoint;
	size_t size = utf8_decode(text, len, &codepoint);

	if (size && is_harmless(codepoint)) {
		buf_add(out, text, size);
		return size;
	}
	if (!size && !last && len < LONGEST_CHARACTER && !memchr(text, '\n', len))
		return 0;
	size = size ? size : 1;
	text_escape(out, text, size, 0);
	return size;
}

void relay_filter(struct relay *relay, const char *data, size_t len, bool last, struct buf *out)
{
	size_t at = 0;

	buf_add(&relay->held, data, len);
	for (size_t used = 1; used && at < relay->held.len; at += used) {
		const char *text = relay->held.data + at;
		size_t left = relay->held.len - at;

		if (*text == '\033')
			used = take_escape(relay, text, left, last, out);
		else if (*text == '\r')
			used = take_return(text, left, last, out);
		else
			used = take_character(text, left, last, out);
	}
	buf_drop_front(&relay->held, at);
}

static void write_filtered(struct relay *relay, const char *data, size_t len, bool last)
{
	struct buf shown = {0};

	relay_filter(relay, data, len, last, &shown);
	output_write(relay->stream, shown.data, shown.len);
	buf_free(&shown);
}

void relay_write(struct relay *relay, const char *data, size_t len)
{
	if (output_is_terminal(relay->stream))
		write_filtered(relay, data, len, false);
	else
		output_write(relay->stream, data, len);
}

void relay_finish(struct relay *relay)
{
	if (relay->held.len)
		write_filtered(relay, "", 0, true);
	if (relay->coloured)
		output_reset_style(relay->stream);
	relay->coloured = false;
	buf_free(&relay->held);
}
