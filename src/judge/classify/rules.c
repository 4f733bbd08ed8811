/* The rule text needs no relocation when the program loads; its index is built on first use. */
#include "judge/classify/rules.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "judge/classify/compile.h"
#include "judge/classify/words.h"

/* One "names: rule" to a line. */
static const char text[] =
#include "classifier_rules.inc"
	;

enum {
	SLOTS = 1 << 14,
	MAX_RULES = 1 << 12,
	LONGEST_NAME = 64
};

static struct slot {
	uint32_t name; /* offset in text */
	uint16_t len;
	uint16_t entry;
} slots[SLOTS];

static struct entry {
	const char *body;
	_Atomic(const struct rule *) compiled;
} entries[MAX_RULES];

static pthread_once_t indexed = PTHREAD_ONCE_INIT;
static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct error index_error;

/* The slot that holds name, or the free one where it belongs. */
static struct slot *find_slot(const char *name, size_t len)
{
	for (uint32_t i = word_hash(name, len);; i++) {
		struct slot *slot = &slots[i % SLOTS];

		if (!slot->len || (slot->len == len && memcmp(text + slot->name, name, len) == 0))
			return slot;
	}
}

static void build_index(void)
{
	size_t names = 0;
	uint16_t count = 0;

	for (const char *line = text; *line; line = strchr(line, '\n') + 1, count++) {
		const char *colon = strstr(line + 1, ": "); /* a rule may start with the name : */

		for (size_t len; line < colon; line += len + 1) {
			len = (size_t)(strchr(line, ' ') - line);
			len -= line + len > colon;
			if (count == MAX_RULES || ++names > SLOTS / 2) {
				error_set(&index_error, REASON_TOO_LARGE, "the rule index is full");
				return;
			}
			struct slot *slot = find_slot(line, len);

			if (slot->len)
				error_set(&index_error, REASON_INVALID, "%.*s has two rules. %s",
				          (int)len, line, index_error.message);
			*slot = (struct slot){(uint32_t)(line - text), (uint16_t)len, count};
		}
		entries[count].body = colon + 2;
	}
}

static const char *find_piece(const char *name)
{
	const struct slot *slot = find_slot(name, strlen(name));

	return slot->len ? entries[slot->entry].body : NULL;
}

static const struct rule *compile(struct entry *entry, struct error *err)
{
	const struct rule *rule = atomic_load_explicit(&entry->compiled, memory_order_acquire);

	if (rule)
		return rule;
	pthread_mutex_lock(&compiling);
	rule = atomic_load(&entry->compiled);
	if (!rule) {
		rule = rule_compile(&arena, entry->body, find_piece, err);
		atomic_store(&entry->compiled, rule);
	}
	pthread_mutex_unlock(&compiling);
	return rule;
}

/* "python#" covers python3 and python3.11. */
static const struct slot *find_version(const char *program, size_t len)
{
	char name[LONGEST_NAME + 1];
	size_t stem = len < LONGEST_NAME ? len : LONGEST_NAME;

	memcpy(name, program, stem);
	while (stem && strchr("0123456789.-", name[stem - 1]))
		stem--;
	name[stem] = '#';
	return find_slot(name, stem + 1);
}

/* "grub-*" covers every name that starts so. */
static const struct slot *find_family(const char *program, size_t len)
{
	const struct slot *slot = find_version(program, len);
	char name[LONGEST_NAME + 1];

	memcpy(name, program, len);
	for (size_t stem = len; !slot->len && stem > 1; stem--) {
		name[stem] = '*';
		slot = find_slot(name, stem + 1);
	}
	return slot;
}

const struct rule *rule_find(const char *program)
{
	static const struct rule faulty = {.flags = RULE_WRITES | RULE_DEAF | RULE_OPAQUE};
	size_t len = strlen(program);
	struct error err;

	if (!len || len > LONGEST_NAME || strpbrk(program, "$*#&"))
		return NULL;
	pthread_once(&indexed, build_index);
	const struct slot *slot = find_slot(program, len);

	if (!slot->len)
		slot = find_family(program, len);
	if (!slot->len)
		return NULL;
	const struct rule *rule = compile(&entries[slot->entry], &err);

	return rule ? rule : &faulty;
}

const struct rule *rule_find_follow(const char *program)
{
	char name[LONGEST_NAME + 1] = "&";
	size_t len = strlen(program);
	struct error err;

	if (len >= LONGEST_NAME)
		return NULL;
	memcpy(name + 1, program, len + 1);
	pthread_once(&indexed, build_index);

	const struct slot *slot = find_slot(name, len + 1);

	return slot->len ? compile(&entries[slot->entry], &err) : NULL;
}

bool rule_names(const char *program)
{
	pthread_once(&indexed, build_index);
	return find_slot(program, strlen(program))->len ||
	       find_version(program, strlen(program))->len;
}

bool rules_check(struct strlist *programs, struct error *err)
{
	pthread_once(&indexed, build_index);
	if (index_error.reason != REASON_NONE)
		return failure(err, index_error.reason, "%s", index_error.message);
	for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		char name[LONGEST_NAME + 1] = "";

		if (!slot->len || text[slot->name] == '$')
			continue;
		memcpy(name, text + slot->name,
		       slot->len < LONGEST_NAME ? slot->len : LONGEST_NAME);
		if (!compile(&entries[slot->entry], err))
			return failure(err, err->reason, "the rule for %s: %s", name, err->message);
		if (*name != '&')
			strlist_add(programs, name);
	}
	return true;
}
