/* What an administrator does to a group. Each operation answers with the group. */
#pragma once

#include "kinds/box/task.h"

sandbox_operation group_add, group_edit, group_grant, group_revoke, group_check, group_delete;

/* NULL, with the asker answered, unless that is an administrator of the group's VM. */
struct box_group *group_admit_admin(struct sandboxes *sandboxes, const struct asker *asker,
                                    const char *name);
