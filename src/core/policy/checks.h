/* The checks that kinds of run are made of. Each that fails fills why. */
#pragma once

#include "core/policy/gate.h"

/* Each fills err, and returns false. nearest may be NULL. */
bool refuse_no_such_vm(const char *target, const char *nearest, struct error *err);
bool refuse_tools_are_off(struct error *err);

/* Who may ask. The first two admit nobody to a workspace. */
bool check_may_use(const struct gate_question *question, struct error *why);
bool check_permission(const struct gate_question *question, enum permission needed,
                      struct error *why);
/* In rising order: could deal with workspaces, could have one, and has this one. */
bool check_knows_workspaces(const struct gate_question *question, struct error *why);
bool check_may_have_workspace(const struct gate_question *question, struct error *why);
bool check_owns_workspace(const struct gate_question *question, struct error *why);
/* Not an agent, and not in a read-only context. what follows "can't". */
bool check_is_free_person(const struct gate_question *question, const char *what,
                          struct error *why);

/* Which targets. The first two include the third. */
bool check_vm(const struct gate_question *question, struct error *why);
bool check_vm_or_box(const struct gate_question *question, struct error *why);
/* The target exists, and every VM on the way to it is enabled and pinned. */
bool check_route(const struct gate_question *question, struct error *why);
/* Their parts. The last three are about the VM at the route's end, and need the first. */
bool check_jump_hosts(const struct gate_question *question, struct error *why);
bool check_enabled(const struct gate_question *question, struct error *why);
bool check_pinned(const struct gate_question *question, struct error *why);
bool check_not_box(const struct gate_question *question, struct error *why);

/* The input has no marker that stands for masked or cut text. */
bool check_input_markers(const struct gate_question *question, struct error *why);
