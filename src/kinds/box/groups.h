/* What an administrator does to a group. Each operation answers with the group. */
#pragma once

#include "kinds/box/task.h"

sandbox_operation group_add, group_edit, group_grant, group_revoke, group_check, group_delete;

/* Fails unless the actor is an administrator of its VM. */
struct box_group *group_find_to_administer(struct sandboxes *sandboxes, const struct actor *actor,
                                           const char *name, struct error *err);
