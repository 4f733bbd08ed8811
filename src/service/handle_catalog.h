/* The requests of the catalog, and those that manage its cloud scopes. */
#pragma once

#include "service/service.h"

void handle_catalog_list(struct call *call);
void handle_catalog_run(struct call *call);
void handle_catalog_preview(struct call *call);

void handle_scope_list(struct call *call);
void handle_scope_get(struct call *call);
void handle_scope_add(struct call *call);
void handle_scope_edit(struct call *call);
void handle_scope_grant(struct call *call);
void handle_scope_revoke(struct call *call);
void handle_scope_delete(struct call *call);

/* The scope that the parameter names, if the caller may see it. */
const struct scope *scope_of_call(const struct call *call, const char *key, struct error *err);

#define SCOPE_PARAMS \
	"name:s! tenant:s subscription:s resource_group:s client_id:s client_secret:y helper:s"
