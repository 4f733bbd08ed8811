#include "helpers/ssh/margins.h"

#include <stdlib.h>
#include <string.h>

static size_t take_header(struct margins *margins, const char *data, size_t len)
{
	size_t taken = 0;

	while (taken < len && !margins->has_header) {
		char c = data[taken++], *rest = margins->header;

		if (c != '\n' && margins->header_len + 1 < sizeof(margins->header)) {
			margins->header[margins->header_len++] = c;
			continue;
		}
		margins->bytes_before = strtoll(rest, &rest, 10);
		margins->lines_before = strtoll(rest, &rest, 10);
		margins->length = *rest == ' ' ? strtoll(rest, NULL, 10) : -1;
		margins->has_header = true;
	}
	return taken;
}

/* Takes up to len off what is left, where less than 0 is no limit. */
static size_t take_bytes(int64_t *left, size_t len)
{
	if (*left < 0)
		return len;
	if ((uint64_t)*left < len)
		len = (size_t)*left;
	*left -= (int64_t)len;
	return len;
}

static size_t take_before(struct margins *margins, const char *data, size_t len)
{
	size_t taken = take_bytes(&margins->bytes_before, len);

	for (; margins->lines_before > 0; margins->lines_before--) {
		const char *newline = memchr(data + taken, '\n', len - taken);

		if (!newline)
			return len;
		taken = (size_t)(newline - data) + 1;
	}
	return taken;
}

size_t margins_take(struct margins *margins, struct masker *masker, const char **data, size_t len)
{
	const char *at = *data, *end = at + len;

	at += take_header(margins, at, len);

	size_t before = take_before(margins, at, (size_t)(end - at));

	if (before)
		masker_add_before(masker, at, before);
	*data = at + before;

	size_t range = take_bytes(&margins->length, (size_t)(end - *data));
	size_t after = (size_t)(end - *data) - range;

	if (after > MARGIN_BYTES_AFTER - margins->bytes_after)
		after = MARGIN_BYTES_AFTER - margins->bytes_after;
	margins->bytes_after += after;
	if (after)
		masker_add_after(masker, *data + range, after);
	return range;
}
