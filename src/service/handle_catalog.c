/* The requests of the catalog. */
#include <stdlib.h>

#include "kinds/catalog/start.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/session.h"

static json_t *usable_scopes(const struct call *call)
{
	const struct inventory *inventory = call->service->inventory;
	struct rights rights = call_rights(call);
	json_t *scopes = json_array();

	for (size_t i = 0; i < inventory->scopes.len; i++)
		if (rights_in(&rights, inventory->scopes.items[i]) & PERM_EXEC)
			json_array_append_new(scopes, json_pack("{ss ss}", "name",
			                                        inventory->scopes.items[i]->name,
			                                        "kind", "azure"));
	for (size_t i = 0; i < inventory->registry.len; i++)
		if (rights_on(&rights, inventory->registry.vms[i]) & PERM_EXEC)
			json_array_append_new(scopes, json_pack("{ss ss}", "name",
			                                        inventory->registry.vms[i]->name,
			                                        "kind", "vm"));
	return scopes;
}

json_t *answer_catalog_list(struct call *call, struct error *err UNUSED)
{
	for (size_t i = 0; operation_at(i); i++)
		call_item(call, operation_to_json(operation_at(i)));
	return json_pack("{si so}", "catalog_version", CATALOG_VERSION, "scopes",
	                 usable_scopes(call));
}

/* A chat that is bound to one scope need not name it. */
static bool read_request(const struct call *call, struct plan *plan, struct strlist *targets,
                         struct error *err)
{
	const struct inventory *inventory = call->service->inventory;
	const char *bound = call->session->actor.scope;
	const char *scope =
		field_text_or(call->params, "scope", bound && *bound != '@' ? bound : NULL);
	struct rights rights = call_rights(call);
	struct buf text = SECRET_BUF;

	field_bytes(call->params, "plan", &text);

	bool ok = plan_parse(plan, buf_str(&text), text.len, err);

	buf_free(&text);
	if (!ok)
		return false;
	if (!scope)
		return failure(err, REASON_INVALID,
		               "Name a scope: a VM, or a cloud scope of yours.");
	if (scope[0] == '@' && plan->operation->origin != ORIGIN_VM)
		strlist_add(targets, scope);
	else if (!registry_expand(&inventory->registry, &rights, scope, targets, err))
		return false;
	return catalog_suits(inventory, &rights, plan, targets, err);
}

void handle_catalog_run(struct call *call)
{
	struct service *service = call->service;
	struct strlist targets = {0};
	struct plan plan;
	struct error err;

	if (read_request(call, &plan, &targets, &err)) {
		struct order *order = catalog_order(service->config, &plan);

		order->ticket = xstrdup(call_ticket(call));
		call_submit(call, order, &targets);
	} else {
		call_fail(call, &err);
	}
	strlist_free(&targets);
}

json_t *answer_catalog_preview(struct call *call, struct error *err)
{
	const struct scope *scope = NULL;
	struct strlist targets = {0};
	struct plan plan;
	bool ok = read_request(call, &plan, &targets, err);

	strlist_free(&targets);
	if (!ok)
		return NULL;
	if (plan.operation->origin != ORIGIN_VM) {
		scope = scope_of_call(call, "scope", err);
		if (!scope)
			return NULL;
	}

	char *request = catalog_preview(call->service->config, &plan, scope);
	json_t *reply =
		json_pack("{ss so si si so so sb}", "operation", plan.operation->name, "scope",
	                  json_text(field_text(call->params, "scope")), "catalog_version",
	                  CATALOG_VERSION, "limit", plan.limit, "filters", plan_filters(&plan),
	                  "preview", json_text(request), "executed", false);

	free(request);
	return reply;
}
