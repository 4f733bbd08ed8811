/* What runs can be aimed at, and who may ask for them. Only the main thread touches it. */
#pragma once

#include <sys/queue.h>

#include "core/config/config.h"
#include "core/inventory/masks.h"
#include "core/inventory/registry.h"
#include "core/policy/run_kind.h"
#include "core/store/store.h"

/* News for the service. */
struct vm_listener {
	/* One of the two is NULL after an add or a delete. */
	void (*vm_changed)(void *context, const struct vm *old, const struct vm *new);
	void *context;
};

struct inventory {
	/* Borrowed; set these before inventory_load. */
	struct store *store;
	struct config *config;
	bool shared;
	struct vm_listener listener;
	struct kinds kinds;

	struct registry registry;
	struct scopes scopes;
	struct grants grants;
	json_t *stopped_chats;
	LIST_HEAD(, account) accounts;
	struct masks *masks;
};

/* Also applies the stored settings to config. */
bool inventory_load(struct inventory *inventory, struct error *err);
/* Also after a failed load. */
void inventory_clear(struct inventory *inventory);
