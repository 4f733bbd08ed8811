#include "base/decode.h"

#include <iconv.h>
#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\ufeff"

/* Not a statistical detector: in a short file, those take the UTF-8 of "clé" for Windows-1250. */
static const char *encoding_of(const struct buf *bytes)
{
	const char *start = buf_str(bytes);

	if (text_starts_with(start, "\xff\xfe") || (bytes->len > 2 && start[0] && !start[1]))
		return "UTF-16LE";
	if (text_starts_with(start, "\xfe\xff") || (bytes->len > 2 && !start[0] && start[1]))
		return "UTF-16BE";
	return utf8_valid(start, bytes->len) ? "UTF-8" : "WINDOWS-1252";
}

static bool convert(struct buf *text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return false;

	struct buf utf8 = {.secret = text->secret};
	size_t unread = text->len, size = unread * UTF8_MAX_BYTES, room = size;
	char *from = text->data, *to = buf_reserve(&utf8, size);
	bool ok = iconv(converter, &from, &unread, &to, &room) != (size_t)-1;

	iconv_close(converter);
	buf_advance(&utf8, size - room);
	if (ok) {
		buf_truncate(text, 0);
		buf_add(text, utf8.data, utf8.len);
	}
	buf_free(&utf8);
	return ok;
}

bool text_decode(struct buf *text)
{
	const char *encoding = encoding_of(text);

	/* iconv would leave a copy of a secret in its own buffers. */
	if (!text_equal(encoding, "UTF-8") && !convert(text, encoding))
		return false;
	text_drop_mark(text);
	return true;
}

void text_drop_mark(struct buf *text)
{
	if (text_starts_with(buf_str(text), BYTE_ORDER_MARK))
		buf_drop_front(text, strlen(BYTE_ORDER_MARK));
}
