#include "client/fold.h"

#include <stdlib.h>
#include <string.h>

static bool alike(const json_t *a, const json_t *b)
{
	static const char *const keys[] = {
		"status",       "reason",       "exit_code",      "signal", "message",
		"stdout_bytes", "stderr_bytes", "may_be_running", "stdout", "stderr",
	};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		const json_t *left = json_object_get(a, keys[i]);
		const json_t *right = json_object_get(b, keys[i]);

		if ((left || right) && !json_equal(left, right))
			return false;
	}
	return true;
}

static void insert_in_order(struct strlist *names, const char *name)
{
	strlist_add(names, name);

	size_t at = names->len - 1;
	char *added = names->items[at];

	for (; at && strverscmp(names->items[at - 1], added) > 0; at--)
		names->items[at] = names->items[at - 1];
	names->items[at] = added;
}

void fold_add(struct fold *fold, json_t *run)
{
	size_t at = 0;

	while (at < fold->len && !alike(fold->groups[at].run, run))
		at++;
	if (at == fold->len) {
		fold->groups = xreallocarray(fold->groups, ++fold->len, sizeof(*fold->groups));
		fold->groups[at] = (struct fold_group){.run = json_incref(run)};
	}
	insert_in_order(&fold->groups[at].vms, field_text_or(run, "vm", "?"));
}

static int compare_groups(const void *left, const void *right)
{
	const struct fold_group *a = left, *b = right;
	bool a_succeeded = field_is(a->run, "status", "succeeded");

	if (a_succeeded != field_is(b->run, "status", "succeeded"))
		return a_succeeded ? -1 : 1;
	if (a->vms.len != b->vms.len)
		return a->vms.len > b->vms.len ? -1 : 1;
	return strverscmp(a->vms.items[0], b->vms.items[0]);
}

void fold_sort(struct fold *fold)
{
	if (fold->len)
		qsort(fold->groups, fold->len, sizeof(*fold->groups), compare_groups);
}

void fold_free(struct fold *fold)
{
	for (size_t i = 0; i < fold->len; i++) {
		json_decref(fold->groups[i].run);
		strlist_free(&fold->groups[i].vms);
	}
	free(fold->groups);
	*fold = (struct fold){0};
}
