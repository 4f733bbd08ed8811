/* Any bytes get a verdict, with a reason and marks inside the line, and rm after them is held. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static enum verdict checked_verdict(const char *line, size_t len, enum dialect dialect)
{
	static struct site_rules *rules;
	struct judgement judgement;
	struct error err;
	size_t end = 0;

	if (!rules) {
		rules = site_rules_new();
		site_rules_add(rules, SITE_READ_ONLY, "acmectl status", NULL, &err);
		site_rules_add(rules, SITE_HOLD, "sort --output=a* -u /etc/*", NULL, &err);
	}
	classify(line, len, dialect, rules, &judgement);
	if (!*judgement.why || !utf8_valid(judgement.why, strlen(judgement.why)))
		abort();
	for (size_t i = 0; i < judgement.mark_count; i++) {
		if (judgement.marks[i].start < end || judgement.marks[i].end > len)
			abort();
		end = judgement.marks[i].end;
	}
	enum verdict verdict = judgement.verdict;

	judgement_free(&judgement);
	return verdict;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *line = (const char *)data;
	struct buf longer = {0};

	checked_verdict(line, len, DIALECT_SH);
	checked_verdict(line, len, DIALECT_BASH);
	/* Only a here-document can swallow the next line but one. */
	if (!memchr(line, '<', len)) {
		buf_add(&longer, line, len);
		buf_adds(&longer, "\n\nrm f");
		if (checked_verdict(longer.data, longer.len, DIALECT_BASH) != VERDICT_DESTRUCTIVE)
			abort();
		buf_free(&longer);
	}
	return 0;
}
