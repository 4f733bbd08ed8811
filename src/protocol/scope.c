#include "protocol/scope.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"

struct scope *scope_new(const char *name)
{
	struct scope *scope = xcalloc(1, sizeof(*scope));

	scope->name = xstrdup(name);
	return scope;
}

struct scope *scope_copy(const struct scope *scope)
{
	struct scope *copy = xmalloc(sizeof(*copy));

	*copy = *scope;
	copy->name = xstrdup(scope->name);
	copy->tenant = xstrdup(scope->tenant);
	copy->subscription = xstrdup(scope->subscription);
	copy->resource_group = xstrdup(scope->resource_group);
	copy->client_id = xstrdup(scope->client_id);
	copy->helper = xstrdup(scope->helper);
	copy->granted = strlist_copy(&scope->granted);
	return copy;
}

void scope_free(struct scope *scope)
{
	if (!scope)
		return;
	free(scope->name);
	free(scope->tenant);
	free(scope->subscription);
	free(scope->resource_group);
	free(scope->client_id);
	free(scope->helper);
	strlist_free(&scope->granted);
	free(scope);
}

struct target scope_target(const struct scope *scope)
{
	return (struct target){.kind = TARGET_SCOPE, .id = scope->id};
}

json_t *scope_to_json(const struct scope *scope)
{
	json_t *object = json_object();

	set_text(object, "name", scope->name);
	set_text(object, "kind", "azure");
	set_text(object, "tenant", scope->tenant);
	set_text(object, "subscription", scope->subscription);
	set_text(object, "resource_group", scope->resource_group);
	set_text(object, "auth", scope->helper ? "helper" : "secret");
	set_text(object, "client_id", scope->client_id);
	set_text(object, "helper", scope->helper);
	set_list(object, "granted", &scope->granted);
	set_time(object, "created_at", scope->created_at);
	set_time(object, "updated_at", scope->updated_at);
	return object;
}

/* Where name is, or belongs. */
static size_t position(const struct scopes *scopes, const char *name)
{
	size_t at = 0;

	while (at < scopes->len && strcmp(scopes->items[at]->name, name) < 0)
		at++;
	return at;
}

struct scope *scopes_find(const struct scopes *scopes, const char *name)
{
	size_t at = position(scopes, name);

	return at < scopes->len && strcmp(scopes->items[at]->name, name) == 0 ? scopes->items[at]
	                                                                      : NULL;
}

void scopes_put(struct scopes *scopes, struct scope *scope)
{
	scopes_remove(scopes, scope->name);

	size_t at = position(scopes, scope->name);

	scopes->items = xreallocarray(scopes->items, scopes->len + 1, sizeof(scope));
	memmove(scopes->items + at + 1, scopes->items + at, (scopes->len++ - at) * sizeof(scope));
	scopes->items[at] = scope;
}

void scopes_remove(struct scopes *scopes, const char *name)
{
	struct scope *scope = scopes_find(scopes, name);
	size_t at = position(scopes, name);

	if (!scope)
		return;
	memmove(scopes->items + at, scopes->items + at + 1, (--scopes->len - at) * sizeof(scope));
	scope_free(scope);
}

void scopes_free(struct scopes *scopes)
{
	for (size_t i = 0; i < scopes->len; i++)
		scope_free(scopes->items[i]);
	free(scopes->items);
	*scopes = (struct scopes){0};
}
