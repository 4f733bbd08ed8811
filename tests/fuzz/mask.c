/* Any bytes must be masked the same way whole as in pieces, whose size the first byte sets. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "policy/mask.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct mask_rules *rules[2];
	const char *text = (const char *)data;
	struct buf whole = {0}, pieces = {0};
	struct error err;

	if (!rules[0]) {
		rules[0] = mask_rules_new();
		rules[1] = mask_rules_new();
		mask_rules_add_secret(rules[1], "hunter2", 7);
		mask_rules_add_pattern(rules[1], "^acme_[0-9]+", &err);
	}
	if (!len)
		return 0;

	struct mask_rules *chosen = rules[data[0] >> 7];
	struct masker *masker = masker_new(chosen);
	size_t step = data[0] % 4 + 1;

	for (size_t at = 1; at < len; at += step)
		masker_feed(masker, text + at, step < len - at ? step : len - at, &pieces);
	masker_finish(masker, &pieces);
	if (mask_text(chosen, text + 1, len - 1, &whole) != masker_count(masker) ||
	    whole.len != pieces.len || memcmp(buf_str(&whole), buf_str(&pieces), whole.len) != 0)
		abort();
	mask_command(chosen, text, len, &whole);
	masker_free(masker);
	buf_free(&whole);
	buf_free(&pieces);
	return 0;
}
