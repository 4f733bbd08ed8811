/* The names by which rules call on code. */
#include <string.h>

#include "judge/classify/match.h"

rule_handler *rule_handler_find(const char *name)
{
#define X(id) \
	if (strcmp(name, #id) == 0) \
		return handle_##id;
	RULE_HANDLERS(X)
#undef X
	return NULL;
}

value_handler *value_handler_find(const char *name)
{
#define X(id) \
	if (strcmp(name, #id) == 0) \
		return value_##id;
	VALUE_HANDLERS(X)
#undef X
	return NULL;
}
