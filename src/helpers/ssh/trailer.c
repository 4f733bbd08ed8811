#include "helpers/ssh/trailer.h"

static bool has_begun(const struct trailer *trailer)
{
	return !trailer->mark[trailer->matched];
}

void trailer_finish(struct trailer *trailer, struct buf *output)
{
	if (has_begun(trailer))
		return;
	buf_add(output, trailer->mark, trailer->matched);
	trailer->matched = 0;
}

void trailer_split(struct trailer *trailer, const char *data, size_t len, struct buf *output)
{
	for (; len && !has_begun(trailer); data++, len--) {
		if (trailer->matched && *data != trailer->mark[trailer->matched])
			trailer_finish(trailer, output);
		if (*data == trailer->mark[trailer->matched])
			trailer->matched++;
		else
			buf_addc(output, *data);
	}

	size_t room = MAX_TRAILER_BYTES - trailer->text.len;

	buf_add(&trailer->text, data, len < room ? len : room);
}
