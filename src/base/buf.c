#include "base/buf.h"

#include <stdlib.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t extra)
{
	size_t needed = buf->len + extra + 1;

	if (needed <= extra)
		abort();
	if (!buf->data || needed > buf->cap) {
		size_t cap = needed < 32 ? 32 : needed;

		if (cap < buf->cap * 2)
			cap = buf->cap * 2;
		if (buf->secret && buf->data) {
			char *moved = memcpy(xmalloc(cap), buf->data, buf->len);

			free_wiped(buf->data);
			buf->data = moved;
		} else {
			buf->data = xreallocarray(buf->data, cap, 1);
		}
		buf->cap = cap;
		buf->data[buf->len] = '\0';
	}
	return buf->data + buf->len;
}

void buf_advance(struct buf *buf, size_t filled)
{
	buf->len += filled;
	buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t len)
{
	char *room = buf_reserve(buf, len);

	if (len)
		memcpy(room, data, len);
	buf_advance(buf, len);
}

void buf_addc(struct buf *buf, char byte)
{
	*buf_reserve(buf, 1) = byte;
	buf_advance(buf, 1);
}

void buf_adds(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_addf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	buf_adds(buf, text);
	free_wiped(text);
}

const char *buf_str(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

bool buf_equal(const struct buf *a, const struct buf *b)
{
	return a->len == b->len && memcmp(buf_str(a), buf_str(b), a->len) == 0;
}

char *buf_take(struct buf *buf)
{
	char *data = buf->data ? buf->data : xmemdup("", 0);

	*buf = (struct buf){.secret = buf->secret};
	return data;
}

void buf_truncate(struct buf *buf, size_t len)
{
	if (len >= buf->len)
		return;
	if (buf->secret)
		explicit_bzero(buf->data + len, buf->len - len);
	buf->len = len;
	buf->data[len] = '\0';
}

void buf_drop_front(struct buf *buf, size_t len)
{
	size_t kept = len < buf->len ? buf->len - len : 0;

	if (kept && len)
		memmove(buf->data, buf->data + len, kept);
	buf_truncate(buf, kept);
}

void buf_free(struct buf *buf)
{
	if (buf->secret)
		free_wiped(buf->data);
	else
		free(buf->data);
	*buf = (struct buf){.secret = buf->secret};
}
