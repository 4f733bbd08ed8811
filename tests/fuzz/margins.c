/* A part of a file with the text around it: the range is the same however it arrives. */
#include <stdlib.h>
#include <string.h>

#include "helpers/ssh/margins.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void take_range(const char *text, size_t len, size_t step, struct buf *range)
{
	struct mask_rules *rules = mask_rules_new();
	struct masker *masker = masker_new(rules);
	struct margins margins = {0};
	struct buf masked = {0};

	for (size_t at = 0; at < len; at += step) {
		const char *piece = text + at;
		size_t taken =
			margins_take(&margins, masker, &piece, step < len - at ? step : len - at);

		buf_add(range, piece, taken);
		masker_feed(masker, piece, taken, &masked);
	}
	masker_finish(masker, &masked);
	buf_free(&masked);
	masker_free(masker);
	mask_rules_release(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct buf whole = {0}, pieces = {0};

	take_range((const char *)data, len, len, &whole);
	take_range((const char *)data, len, 3, &pieces);
	if (whole.len != pieces.len || memcmp(buf_str(&whole), buf_str(&pieces), whole.len) != 0)
		abort();
	buf_free(&whole);
	buf_free(&pieces);
	return 0;
}
