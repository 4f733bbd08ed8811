/* A plan as an order. */
#pragma once

#include "core/inventory/inventory.h"
#include "core/policy/run_kind.h"
#include "protocol/catalog/plan.h"

extern const struct run_kind catalog_vm_kind, catalog_cloud_kind;

/* The order's own part. It borrows from the configuration file's values. */
struct mission {
	struct plan plan;
	const char *login_url, *api_url, *ca_file;
	const struct strlist *allowed_helpers;
};

/* Refuses a plan of the wrong kind for a target. Every other refusal is left to the gate. */
bool catalog_suits(const struct inventory *inventory, const struct rights *rights,
                   const struct plan *plan, const struct strlist *targets, struct error *err);
struct order *catalog_order(const struct config *config, const struct plan *plan);
/* The equivalent request, for reading only. The caller frees it. scope is NULL for a VM. */
char *catalog_preview(const struct config *config, const struct plan *plan,
                      const struct scope *scope);
