/* A cloud scope: the part of an Azure tenant that catalog operations may read, and for whom. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "protocol/target.h"

/* Strings are owned, and NULL when absent. Its secret stays in the store. */
struct scope {
	int64_t id; /* never used again after a delete */
	char *name;
	char *tenant, *subscription, *resource_group;
	char *client_id;        /* with a sealed secret */
	char *helper;           /* or the name of a credential helper in the configuration file */
	struct strlist granted; /* login names, and %groups */
	int64_t created_at, updated_at;
};

struct scopes {
	struct scope **items; /* by name */
	size_t len;
};

struct scope *scope_new(const char *name);
struct scope *scope_copy(const struct scope *scope);
void scope_free(struct scope *scope);
struct target scope_target(const struct scope *scope);
json_t *scope_to_json(const struct scope *scope);

struct scope *scopes_find(const struct scopes *scopes, const char *name);
/* Takes over scope, and frees any of the same name. */
void scopes_put(struct scopes *scopes, struct scope *scope);
void scopes_remove(struct scopes *scopes, const char *name);
void scopes_free(struct scopes *scopes);
