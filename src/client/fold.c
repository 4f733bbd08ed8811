#include "client/fold.h"

#include <stdlib.h>
#include <string.h>

#include "base/cut.h"
#include "base/text.h"
#include "client/compare.h"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static bool ended_alike(const json_t *a, const json_t *b)
{
	static const char *const keys[] = {"status",  "reason",         "exit_code",     "signal",
	                                   "message", "may_be_running", "never_started", "guarded"};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		const json_t *left = json_object_get(a, keys[i]);
		const json_t *right = json_object_get(b, keys[i]);

		if ((left || right) && !json_equal(left, right))
			return false;
	}
	return true;
}

static void mix(uint64_t *hash, char byte)
{
	*hash = (*hash ^ (unsigned char)byte) * FNV_PRIME;
}

/* Leaves out what a reader passes over: white space, colours and the size of a cut. */
static void mix_visible(uint64_t *hash, const char *line, size_t len)
{
	if (cut_has_note(line, len))
		return;
	for (size_t at = 0; at < len; at++) {
		/* The line is part of a string, which ends with a NUL. */
		if (line[at] == '\x1b' && line[at + 1] == '[')
			at += 2 + strspn(line + at + 2, "0123456789;");
		else if ((unsigned char)line[at] > ' ')
			mix(hash, line[at]);
	}
}

static uint64_t hash_look(const json_t *run)
{
	uint64_t hash = FNV_BASIS;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const json_t *output = json_object_get(run, output_fields[i]);
		const char *text = json_string_value(output);
		size_t size = json_string_length(output);

		for (size_t at = 0, len; at < size; at += len + 1) {
			const char *end = memchr(text + at, '\n', size - at);

			len = end ? (size_t)(end - text) - at : size - at;
			mix_visible(&hash, text + at, len);
		}
	}
	return hash;
}

static uint64_t hash_text(const json_t *run)
{
	uint64_t hash = FNV_BASIS;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const json_t *output = json_object_get(run, output_fields[i]);
		const char *text = json_string_value(output);

		for (size_t at = 0, size = json_string_length(output); at < size; at++)
			mix(&hash, text[at]);
		mix(&hash, '\0');
	}
	return hash;
}

static bool belongs_to(const struct fold_group *group, const json_t *run, uint64_t text_hash)
{
	if (group->is_alone)
		return false;
	/* The same bytes can be masked on one VM and not on another. */
	if (group->text_hash != text_hash || !ended_alike(group->run, run))
		return false;
	return outputs_compare(group->run, run) == OUTPUTS_SAME;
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

static struct fold_group *add_group(struct fold *fold, json_t *run, uint64_t text_hash)
{
	fold->groups = xreallocarray(fold->groups, fold->len + 1, sizeof(*fold->groups));
	fold->groups[fold->len] = (struct fold_group){.run = json_incref(run),
	                                              .text_hash = text_hash,
	                                              .look_hash = hash_look(run),
	                                              .unseen = output_unseen(run)};
	return &fold->groups[fold->len++];
}

void fold_add(struct fold *fold, json_t *run)
{
	uint64_t text_hash = hash_text(run);
	size_t at = 0;

	while (at < fold->len && !belongs_to(&fold->groups[at], run, text_hash))
		at++;
	if (at == fold->len)
		add_group(fold, run, text_hash);
	insert_in_order(&fold->groups[at].vms, field_text_or(run, "vm", "?"));
}

static json_t *without_output(const json_t *run)
{
	json_t *rest = json_object(), *value;
	const char *key;

	json_object_foreach ((json_t *)run, key, value)
		if (!text_starts_with(key, "std") && !text_starts_with(key, "output_"))
			json_object_set(rest, key, value);
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
		set_text(rest, output_fields[stream], "");
	return rest;
}

void fold_add_ending(struct fold *fold, const json_t *run)
{
	json_t *ending = without_output(run);

	if (field_int(run, "stdout_bytes", 0) || field_int(run, "stderr_bytes", 0)) {
		struct fold_group *group = add_group(fold, ending, 0);

		group->is_alone = true;
		strlist_add(&group->vms, field_text_or(run, "vm", "?"));
	} else {
		fold_add(fold, ending);
	}
	json_decref(ending);
}

void fold_shorten(struct fold_group *group, size_t most)
{
	const json_t *output = json_object_get(group->run, "stdout");
	const char *text = json_string_value(output);
	size_t len = json_string_length(output);
	const json_t *stored_cut = json_object_get(group->run, "stdout_cut");
	int64_t total = field_int(stored_cut, "offset", (int64_t)len) +
	                field_int(stored_cut, "length", 0) + field_int(stored_cut, "tail", 0);
	struct buf shortened = {0};

	if (len <= most)
		return;
	cut_middle(&shortened, &(struct text_ends){text, text, len, len, total}, most);
	json_object_set_new(group->run, "stdout", json_stringn(shortened.data, shortened.len));
	group->look_hash = hash_look(group->run);
	group->unseen |= UNSEEN_CUT;
	buf_free(&shortened);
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

char *fold_explain(const struct fold *fold, size_t index)
{
	const struct fold_group *group = &fold->groups[index];

	for (const struct fold_group *other = fold->groups; other < group; other++) {
		if (group->is_alone || other->is_alone)
			continue;
		if (other->look_hash != group->look_hash || !ended_alike(other->run, group->run))
			continue;

		unsigned unseen = group->unseen | other->unseen;
		struct buf sentence = {0};

		if (other->text_hash != group->text_hash && !(unseen & UNSEEN_CUT))
			unseen = UNSEEN_LAYOUT;
		buf_addf(&sentence, "This looks like the output of %s, but differs in ",
		         other->vms.items[0]);
		unseen_describe(&sentence, unseen);
		buf_addc(&sentence, '.');
		return buf_take(&sentence);
	}
	return NULL;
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
