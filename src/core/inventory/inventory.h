/* What runs can be aimed at, and who may ask for them. Only the main thread touches it. */
#pragma once

#include <sys/queue.h>

#include "core/config/config.h"
#include "core/inventory/masks.h"
#include "core/inventory/registry.h"
#include "core/store/store.h"
#include "mask/mask.h"

/* News for the service. */
struct vm_listener {
	/* One of the two is NULL after an add or a delete. */
	void (*vm_changed)(void *context, const struct vm *old, const struct vm *new);
	void *context;
};

struct job;
struct ssh_result;

/* What the inventory asks about targets that lie within a VM. */
struct box_target_hooks {
	/* host is NULL if rights can see none. rights and nearest may be NULL. */
	struct box_target (*find)(void *context, const struct rights *rights, const char *target,
	                          const char **nearest);
	/* A job is about to leave for the VM. False parks it until job_launch_parked. */
	bool (*enter)(void *context, struct job *job);
	void (*leave)(void *context, struct job *job, const struct ssh_result *result);
	/* The name of a group that lives on the VM, or NULL. */
	const char *(*group_on)(void *context, const struct vm *vm);
	void *context;
};

struct pull_hooks {
	/* Gives an approved order of that kind its driver. */
	void (*equip)(void *context, struct order *order);
	void *context;
};

struct workspace_hooks {
	/* Gives an approved order of the kind network its driver. */
	void (*equip)(void *context, struct order *order);
	/* A run whose permit has a trailer_mark is over, and is yet to be saved. */
	void (*take_trailer)(void *context, struct job *job, const char *trailer);
	/* Whether workspaces run under the VM's account. */
	bool (*are_on)(void *context, const struct vm *vm);
	void *context;
};

struct inventory {
	/* Borrowed; set these before inventory_load. */
	struct store *store;
	struct config *config;
	bool shared;
	struct vm_listener listener;
	struct box_target_hooks box_targets;
	struct pull_hooks pulls;
	struct workspace_hooks workspaces;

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

/* The rules for the site and a run, whose spec may be NULL and is released. */
struct mask_rules *inventory_masks(struct inventory *inventory, struct mask_spec *run);
/* A masked copy of text, or NULL for NULL. Adds the number of secrets to *count, if given. */
char *inventory_mask(struct inventory *inventory, const char *text, int64_t *count);
