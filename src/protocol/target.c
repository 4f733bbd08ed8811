#include "protocol/target.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static const char *const prefixes[] = {
	[TARGET_NONE] = "none:",   [TARGET_VM] = "vm:",           [TARGET_SCOPE] = "scope:",
	[TARGET_GROUP] = "group:", [TARGET_PRIVATE] = "private:",
};

bool target_equal(struct target a, struct target b)
{
	return a.kind == b.kind && a.id == b.id && a.person == b.person;
}

bool target_covers(struct target seen, struct target target)
{
	return seen.kind == target.kind && seen.id == target.id &&
	       (!seen.person || seen.person == target.person);
}

bool target_needs_grant(struct target target)
{
	return target.kind != TARGET_NONE && target.kind != TARGET_VM;
}

struct target_text target_format(struct target target)
{
	const char *prefix = prefixes[target.kind];
	struct target_text out;

	if (target.person)
		snprintf(out.text, sizeof(out.text), "%s%" PRId64 ":%" PRId64, prefix, target.id,
		         target.person);
	else
		snprintf(out.text, sizeof(out.text), "%s%" PRId64, prefix, target.id);
	return out;
}

struct target target_parse(const char *text)
{
	for (enum target_kind kind = TARGET_VM; kind < ARRAY_LEN(prefixes); kind++) {
		size_t len = strlen(prefixes[kind]);
		struct target target = {.kind = kind};
		char *rest;

		if (strncmp(text, prefixes[kind], len) != 0)
			continue;
		target.id = strtoll(text + len, &rest, 10);
		if (kind == TARGET_PRIVATE && *rest == ':')
			target.person = strtoll(rest + 1, &rest, 10);
		if (target.id > 0 && !*rest)
			return target;
	}
	return (struct target){TARGET_NONE};
}
