/* Any bytes, parted at the first 0xff, as a file and its replacement; and as the judge's reply. */
#include "helpers/judge/file_diff.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static bool is_accepted(const struct file_diff *made, const char *text, size_t len)
{
	struct message reply = {.fields = file_diff_write(made), .data = text, .len = len};
	struct file_diff read = {0};
	bool ok = file_diff_read(&reply, &read);

	json_decref(reply.fields);
	buf_free(&read.text);
	return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct mask_rules *rules;
	const uint8_t *middle = memchr(data, 0xff, len);
	size_t skipped = middle ? (size_t)(middle - data) + 1 : 0;
	struct buf old = {0}, new = {0};
	struct file_diff diff = {0};

	if (!rules)
		rules = mask_rules_new();
	if (middle)
		buf_add(&old, data, skipped - 1);
	buf_add(&new, data + skipped, len - skipped);
	file_diff_make(rules, "/etc/app.conf", middle ? &old : NULL, &new, &diff);
	if (!is_accepted(&diff, buf_str(&diff.text), diff.text.len))
		abort();
	is_accepted(&diff, (const char *)data, len);
	buf_free(&diff.text);
	buf_free(&old);
	buf_free(&new);
	return 0;
}
