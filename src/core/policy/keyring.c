#include "core/policy/keyring.h"

#include "base/text.h"

enum closeness {
	NOT_GRANTED,
	TO_EVERYONE,
	TO_A_GROUP,
	BY_NAME,
};

const char *const keyring_kind_names[KEYRING_KIND_COUNT] = {
	"forge-read", "forge-write", "aws", "gcloud", "az", "scw", "databricks",
};

struct keyring_entry *keyring_find(const struct keyring *keyring, const char *name)
{
	for (size_t i = 0; i < keyring->len; i++)
		if (text_equal(keyring->items[i].name, name))
			return &keyring->items[i];
	return NULL;
}

static enum closeness closeness_of(const char *subject, const struct rights *rights)
{
	if (text_equal(subject, EVERYONE))
		return TO_EVERYONE;
	if (!rights_match_subject(rights, subject))
		return NOT_GRANTED;
	return subject[0] == '%' ? TO_A_GROUP : BY_NAME;
}

static enum closeness closest(const struct keyring_entry *entry, const struct rights *rights)
{
	enum closeness best = NOT_GRANTED;

	for (size_t i = 0; i < entry->granted.len; i++) {
		enum closeness closeness = closeness_of(entry->granted.items[i], rights);

		if (closeness > best)
			best = closeness;
	}
	return best;
}

bool keyring_entry_is_granted(const struct keyring_entry *entry, const struct rights *rights)
{
	return closest(entry, rights) != NOT_GRANTED;
}

const struct keyring_entry *keyring_choose(const struct keyring *keyring,
                                           const struct rights *rights, enum keyring_kind kind,
                                           const char *forge)
{
	const struct keyring_entry *chosen = NULL;
	enum closeness best = NOT_GRANTED;

	for (size_t i = 0; i < keyring->len; i++) {
		const struct keyring_entry *entry = &keyring->items[i];
		enum closeness closeness = closest(entry, rights);

		if (entry->kind == kind && text_equal(entry->forge, forge) && closeness > best) {
			best = closeness;
			chosen = entry;
		}
	}
	return chosen;
}
