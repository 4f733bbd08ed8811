#include "protocol/wire.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

struct wire wire_of(const void *data, size_t len)
{
	return (struct wire){.data = data ? data : "", .len = len};
}

struct wire wire_take(struct wire *wire, size_t len)
{
	if (wire->bad || len > wire->len) {
		wire->bad = true;
		wire->len = 0;
		return *wire;
	}

	struct wire taken = wire_of(wire->data, len);

	wire->data += len;
	wire->len -= len;
	return taken;
}

uint32_t wire_u32(struct wire *wire)
{
	struct wire bytes = wire_take(wire, 4);
	uint32_t value = 0;

	for (size_t i = 0; i < bytes.len; i++)
		value = value << 8 | bytes.data[i];
	return value;
}

uint64_t wire_u64(struct wire *wire)
{
	uint64_t high = wire_u32(wire);

	return high << 32 | wire_u32(wire);
}

struct wire wire_string(struct wire *wire)
{
	uint32_t len = wire_u32(wire);

	return wire_take(wire, len);
}

void wire_names(struct wire *wire, struct strlist *names)
{
	char *list = wire_text(wire);

	strlist_split(names, list, ",");
	free(list);
}

void wire_bytes(struct wire *wire, struct buf *out)
{
	struct wire string = wire_string(wire);

	if (string.len)
		buf_add(out, string.data, string.len);
}

char *wire_text(struct wire *wire)
{
	struct wire string = wire_string(wire);

	return xmemdup(string.data, string.len);
}

bool wire_is(struct wire wire, const char *text)
{
	return wire_equal(wire, wire_of(text, strlen(text)));
}

bool wire_equal(struct wire a, struct wire b)
{
	return !a.bad && !b.bad && a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

void wire_put_u32(struct buf *out, uint32_t value)
{
	value = htobe32(value);
	buf_add(out, &value, sizeof(value));
}

void wire_put_u64(struct buf *out, uint64_t value)
{
	value = htobe64(value);
	buf_add(out, &value, sizeof(value));
}

void wire_put_string(struct buf *out, const void *data, size_t len)
{
	wire_put_u32(out, (uint32_t)len);
	buf_add(out, data, len);
}

void wire_put_text(struct buf *out, const char *text)
{
	wire_put_string(out, text, strlen(text));
}

void wire_put_bytes(struct buf *out, const struct buf *bytes)
{
	wire_put_string(out, buf_str(bytes), bytes->len);
}

void wire_put_names(struct buf *out, const struct strlist *names)
{
	char *list = strlist_join(names, ",");

	wire_put_text(out, list);
	free(list);
}
