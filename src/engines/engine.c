#include "engines/engine.h"

#include <stdlib.h>

#include "base/io.h"
#include "base/text.h"
#include "engines/podman/podman.h"

/* The first is also that of a group from before there was a choice. */
static const struct engine *const engines[] = {
	&podman_engine,
};

const char *const ability_names[ABILITY_COUNT] = {
	"cpu",        "memory",   "processes", "disk",  "freeze",
	"checkpoint", "rootless", "network",   "proxy",
};

const struct engine *engine_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(engines); i++)
		if (!name || text_equal(name, engines[i]->name))
			return engines[i];
	return NULL;
}

char *engine_new_handle(const char *token)
{
	char *random = random_hex(5), *handle = xasprintf(HANDLE_PREFIX "%s-%s", token, random);

	free(random);
	return handle;
}

bool engine_handle_is_of(const char *token, const char *handle)
{
	char *prefix = xasprintf(HANDLE_PREFIX "%s-", token);
	bool has_prefix = text_starts_with(handle, prefix);
	struct error unusable;

	free(prefix);
	return has_prefix && name_check("name", handle, &unusable);
}

size_t engine_things_count(const struct engine_things *things)
{
	return things->boxes.len + things->images.len + things->volumes.len;
}

void engine_things_free(struct engine_things *things)
{
	strlist_free(&things->boxes);
	strlist_free(&things->images);
	strlist_free(&things->volumes);
}

void engine_network_free(struct engine_network *network)
{
	egress_policy_free(&network->policy);
	strlist_free(&network->hosts);
}
