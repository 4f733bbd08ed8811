/* Looks up all that the gate needs to know about an actor and a target. */
#pragma once

#include "core/inventory/accounts.h"

/* The question borrows its arguments and the registry's VMs. */
struct gate_question inventory_question(struct inventory *inventory, const struct actor *actor,
                                        struct order *order, const char *target);
struct gate_question inventory_question_by(struct inventory *inventory, const struct actor *actor,
                                           struct order *order, const char *target,
                                           enum membership membership);
/* Whether it names a sandbox or a group. */
bool target_is_box(const char *target);
/* The VM of that name, or the one that the sandbox or group is on; NULL if there is none. */
const struct vm *inventory_host(const struct inventory *inventory, const char *target);
/* Differs after any change to what the target is or can reach. The caller frees it. */
char *question_binding(const struct gate_question *question);
/* What its run is recorded under. */
struct target question_target(const struct gate_question *question);
