/*
 * Any bytes must be masked the same way whole as in pieces. The first byte sets their size, the
 * rules, and the command that is said to have printed them, which may be the text itself.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "mask/mask.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static unsigned mask_output(struct mask_rules *rules, const char *command, const char *text,
                            size_t len, size_t step, struct buf *out)
{
	struct masker *masker = masker_new(rules);

	masker_expect_output(masker, command);
	for (size_t at = 0; at < len; at += step)
		masker_feed(masker, text + at, step < len - at ? step : len - at, out);
	masker_finish(masker, out);

	unsigned count = masker_count(masker);

	masker_free(masker);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct mask_rules *rules[2];
	const char *text = (const char *)data;
	struct buf whole = {0}, pieces = {0};

	if (!rules[0]) {
		struct mask_spec *spec = mask_spec_new(1), *run = mask_spec_new(0);

		mask_spec_add_secret(spec, "hunter2", 7);
		strlist_add(&spec->patterns, "^acme_[0-9]+");
		mask_spec_add_password(run, "postgres", 8);

		struct mask_rules *site = mask_rules_from_spec(spec, NULL);

		rules[0] = mask_rules_new();
		rules[1] = mask_rules_from_spec(run, site);
		mask_spec_release(spec);
		mask_spec_release(run);
		mask_rules_release(site);
	}
	if (!len)
		return 0;

	struct mask_rules *chosen = rules[data[0] >> 7];
	char *own = xmemdup(text + 1, len - 1);
	const char *commands[] = {"id",
	                          own,
	                          "vault kv get x",
	                          "cat .pgpass /etc/shadow",
	                          "cat a.py",
	                          "id; cat /run/secrets/x",
	                          "cat chap-secrets",
	                          "id"};
	const char *command = commands[data[0] >> 2 & 7];
	unsigned count = mask_output(chosen, command, text + 1, len - 1, len, &whole);

	if (mask_output(chosen, command, text + 1, len - 1, data[0] % 4 + 1U, &pieces) != count ||
	    whole.len != pieces.len || memcmp(buf_str(&whole), buf_str(&pieces), whole.len) != 0)
		abort();
	mask_command(chosen, text, len, &whole);
	free(own);
	buf_free(&whole);
	buf_free(&pieces);
	return 0;
}
