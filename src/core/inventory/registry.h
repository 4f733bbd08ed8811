/* The VMs in memory, sorted by name. */
#pragma once

#include "core/policy/gate.h"

struct registry {
	struct vm **vms;
	size_t len;
};

struct vm *registry_find(const struct registry *registry, const char *name);
/* Returns the VM of the same name that it displaced, or NULL. */
struct vm *registry_put(struct registry *registry, struct vm *vm);
void registry_remove(struct registry *registry, const struct vm *vm);

/* Follows vm's jump hosts. Fails, leaving the route empty, on a missing one or a loop. */
bool registry_route(const struct registry *registry, const struct vm *vm, struct route *route,
                    struct error *err);
/* Differs after any change to address, credential, pin or protections along it. Caller frees. */
char *route_binding(const struct route *route);

/* The VM name, or tag for an @tag, nearest to target among the VMs that rights reach; or NULL. */
const char *registry_nearest(const struct registry *registry, const struct rights *rights,
                             const char *target);
/* Fails unless a VM that rights reach has this @tag. */
bool registry_check_tag(const struct registry *registry, const struct rights *rights,
                        const char *tag, struct error *err);
/*
 * Turns "web1,@db" into names, each once. A tag stands for the VMs on which rights may run
 * commands. What matches nothing is kept as it is, for the gate to refuse.
 */
bool registry_expand(const struct registry *registry, const struct rights *rights,
                     const char *targets, struct strlist *names, struct error *err);
