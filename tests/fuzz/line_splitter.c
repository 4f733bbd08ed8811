/* Any bytes, in two pieces, as a run's live output. Only line breaks may go missing. */
#include <stdlib.h>
#include <string.h>

#include "client/line_splitter.h"

enum {
	LONGEST = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void add_without_breaks(struct buf *out, const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (text[i] != '\n' && text[i] != '\r')
			buf_addc(out, text[i]);
}

static void take(void *seen, const struct live_line *line)
{
	if (line->len > LONGEST || memchr(line->text, '\n', line->len))
		abort();
	add_without_breaks(seen, line->text, line->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *text = (const char *)data;
	struct buf seen = {0}, expected = {0};
	struct line_splitter splitter = {.take = take, .context = &seen, .longest = LONGEST};
	json_t *run = json_pack("{si ss}", "id", 1, "vm", "web1");

	line_splitter_add(&splitter, run);
	line_splitter_feed(&splitter, 1, STREAM_OUT, text, len / 2);
	line_splitter_feed(&splitter, 1, STREAM_OUT, text + len / 2, len - len / 2);
	line_splitter_finish(&splitter);
	add_without_breaks(&expected, text, len);
	if (seen.len != expected.len || memcmp(buf_str(&seen), buf_str(&expected), seen.len) != 0)
		abort();
	json_decref(run);
	buf_free(&seen);
	buf_free(&expected);
	return 0;
}
