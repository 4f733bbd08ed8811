#include "core/inventory/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "core/inventory/accounts.h"

static void take_vm(void *registry, struct vm *vm)
{
	vm_free(registry_put(registry, vm));
}

/* A stored value that this service can't use, say after it became shared, is passed over. */
static bool load_settings(struct inventory *inventory, struct error *err)
{
	json_t *stored = store_settings_load(inventory->store, err), *value;
	const char *name;

	if (!stored)
		return false;
	json_object_foreach (stored, name, value) {
		struct error unusable;
		enum setting setting;

		if (!setting_find(name, &setting, &unusable))
			continue;
		if (config_check(inventory->config, setting, json_string_value(value), &unusable))
			config_override(inventory->config, setting, json_string_value(value));
	}
	json_decref(stored);
	return true;
}

bool inventory_load(struct inventory *inventory, struct error *err)
{
	struct store *store = inventory->store;

	inventory->masks = masks_new(store, inventory->config, &inventory->scopes);
	inventory->stopped_chats = store_stopped_chats_load(store, err);
	if (!inventory->stopped_chats)
		return false;
	if (!load_settings(inventory, err))
		return false;
	if (!store_vms_load(store, take_vm, &inventory->registry, err))
		return false;
	if (!store_scopes_load(store, &inventory->scopes, err))
		return false;
	return store_grants_load(store, &inventory->grants, err);
}

void inventory_clear(struct inventory *inventory)
{
	accounts_clear(inventory);
	for (size_t i = 0; i < inventory->registry.len; i++)
		vm_free(inventory->registry.vms[i]);
	free(inventory->registry.vms);
	scopes_free(&inventory->scopes);
	grants_free(&inventory->grants);
	json_decref(inventory->stopped_chats);
	masks_free(inventory->masks);
}
