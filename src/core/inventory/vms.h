/* Every change to a VM: stored and audited first, then applied to what depends on it. */
#pragma once

#include "core/executor/executor.h"

struct vm_change {
	struct vm *vm;                       /* as it should be; its id is 0 if it is new */
	const struct credential *credential; /* NULL keeps the stored one */
};

/* All or nothing. Takes over the VMs either way. */
bool inventory_save(struct executor *executor, struct vm_change *changes, size_t count,
                    const char *user, const char *action, struct error *err);
bool inventory_delete(struct executor *executor, struct vm *vm, const char *user,
                      struct error *err);
/* For what is merely observed, such as health: no audit entry, and a failure is let go. */
void inventory_note(struct executor *executor, struct vm *vm);
/* The two halves of a save, for a change that writes its own audit entry in between. */
bool inventory_write(struct executor *executor, const struct vm_change *change, struct error *err);
void inventory_adopt(struct executor *executor, struct vm *vm);

/* Whether a person would call the two differently configured. */
bool inventory_differs(const struct vm *a, const struct vm *b);

/* Moves the end of every timed exception from strict mode earlier. */
void inventory_hasten(struct executor *executor, int64_t by_ms);
/* Turns strict mode back on where its time is up. Returns the next such moment, or 0. */
int64_t inventory_restore_strict(struct executor *executor, int64_t now_ms);
