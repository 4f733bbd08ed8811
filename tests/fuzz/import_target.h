/* What both importers must uphold for any file. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/import_plan.h"

static inline void fuzz_import(void (*parse)(struct import_plan *, const char *, const char *),
                               const uint8_t *data, size_t len)
{
	struct import_plan plan = {.home = "/home/u", .local_user = "u", .sealed = true};
	struct buf text = {0};
	struct error err;

	if (import_decode(&plan, "dir/file", (const char *)data, len, &text))
		parse(&plan, "dir/file", buf_str(&text));
	if (!utf8_valid(text.data, text.len))
		abort();
	for (size_t i = 0; i < plan.len; i++) {
		const struct import_host *host = &plan.hosts[i];

		if (!name_check("name", host->name, &err) || !host->host || !host->user ||
		    host->port < 1 || host->port > 65535 || !host->source ||
		    import_plan_find(&plan, host->name) != host)
			abort();
	}
	for (size_t i = 0; i < plan.problems.len; i++)
		if (!text_starts_with(plan.problems.items[i], "dir/file:"))
			abort();
	buf_free(&text);
	import_plan_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);
