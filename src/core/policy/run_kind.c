#include "core/policy/run_kind.h"

#include "base/text.h"

const struct run_kind *kinds_find_waiting(const struct kinds *kinds, const char *name)
{
	for (size_t i = 0; i < kinds->count; i++)
		if (kinds->rows[i]->waits && text_equal(kinds->rows[i]->name, name))
			return kinds->rows[i];
	return NULL;
}

const char *kinds_after_crash(const struct kinds *kinds, const char *name)
{
	for (size_t i = 0; i < kinds->count; i++)
		if (kinds->rows[i]->after_crash && text_equal(kinds->rows[i]->name, name))
			return kinds->rows[i]->after_crash;
	return NULL;
}

struct strlist kinds_names(const struct kinds *kinds)
{
	struct strlist names = {0};

	for (size_t i = 0; i < kinds->count; i++)
		strlist_add_once(&names, kinds->rows[i]->name);
	return names;
}
