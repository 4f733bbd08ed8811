/* A change to a VM is stored and audited first, and then adopted. */
#pragma once

#include "core/inventory/inventory.h"

struct vm_change {
	struct vm *vm;                       /* as it should be; its id is 0 if it is new */
	const struct credential *credential; /* NULL keeps the stored one */
};

/* All or nothing. Adds to untested the VMs that are now reached in another way. */
bool inventory_store(struct inventory *inventory, struct vm_change *changes, size_t count,
                     const char *user, const char *action, struct strlist *untested,
                     struct error *err);
/* Stores one change within the caller's transaction, which has an audit entry of its own. */
bool inventory_write(struct inventory *inventory, const struct vm_change *change,
                     struct error *err);
/* Takes over a stored VM, and frees the one that it replaces. */
void inventory_adopt(struct inventory *inventory, struct vm *vm);
/* For what is merely observed, such as health: no audit entry, and a failure is let go. */
void inventory_note(struct inventory *inventory, struct vm *vm);
void inventory_forget_health_behind(struct inventory *inventory, const struct strlist *jump_hosts);

/* Refuses a VM on which another VM or a sandbox group depends. */
bool inventory_store_deletion(struct inventory *inventory, const struct vm *vm, const char *user,
                              struct error *err);
/* Frees a VM whose deletion is stored. */
void inventory_remove(struct inventory *inventory, struct vm *vm);

/* Whether a person would call the two differently configured. */
bool inventory_differs(const struct vm *a, const struct vm *b);
/* Moves the end of every timed exception from strict mode earlier. */
void inventory_bring_strict_forward(struct inventory *inventory, int64_t by_ms);
