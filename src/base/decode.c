#include "base/decode.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\ufeff"

/* NULL if it is not UTF-16. */
static const char *utf16_encoding_of(const struct buf *bytes)
{
	const char *start = buf_str(bytes);

	if (text_starts_with(start, "\xff\xfe") || (bytes->len > 2 && start[0] && !start[1]))
		return "UTF-16LE";
	if (text_starts_with(start, "\xfe\xff") || (bytes->len > 2 && !start[0] && start[1]))
		return "UTF-16BE";
	return NULL;
}

/* A unit that means nothing becomes U+FFFD, and a character that the end cuts off is dropped. */
static void convert(iconv_t converter, char *from, size_t len, size_t unit, struct buf *out)
{
	for (;;) {
		size_t size = len * UTF8_MAX_BYTES, room = size;
		char *to = buf_reserve(out, size);
		size_t result = iconv(converter, &from, &len, &to, &room);

		buf_advance(out, size - room);
		if (result != (size_t)-1 || errno != EILSEQ)
			return;
		utf8_encode(out, 0xfffd);
		from += unit;
		len -= unit;
	}
}

/*
 * Whatever is valid UTF-8 stays, since a file may have been edited in both encodings. A statistical
 * detector would not do: in a short file, those take the UTF-8 of "clé" for Windows-1250.
 */
static void convert_stray_bytes(iconv_t converter, const struct buf *text, struct buf *out)
{
	for (size_t at = 0, size; at < text->len; at += size ? size : 1) {
		uint32_t codepoint;

		size = utf8_decode(text->data + at, text->len - at, &codepoint);
		if (size)
			buf_add(out, text->data + at, size);
		else
			convert(converter, text->data + at, 1, 1, out);
	}
}

static bool rewrite(struct buf *text, const char *utf16)
{
	iconv_t converter = iconv_open("UTF-8", utf16 ? utf16 : "WINDOWS-1252");
	struct buf utf8 = {.secret = text->secret};

	if ((intptr_t)converter == -1)
		return false;
	if (utf16)
		convert(converter, text->data, text->len, 2, &utf8);
	else
		convert_stray_bytes(converter, text, &utf8);
	iconv_close(converter);
	buf_free(text);
	*text = utf8;
	return true;
}

bool text_decode(struct buf *text)
{
	const char *utf16 = utf16_encoding_of(text);
	bool is_utf8 = !utf16 && utf8_valid(buf_str(text), text->len);

	if (!is_utf8 && !rewrite(text, utf16))
		return false;
	text_drop_mark(text);
	return true;
}

void text_drop_mark(struct buf *text)
{
	if (text_starts_with(buf_str(text), BYTE_ORDER_MARK))
		buf_drop_front(text, strlen(BYTE_ORDER_MARK));
}
