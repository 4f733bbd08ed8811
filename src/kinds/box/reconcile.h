/* Making the store and the VM agree about one group. */
#pragma once

#include "kinds/box/task.h"

/* In the options of a group that is being deleted: nobody asked to delete anything in it. */
#define ONLY_IF_EMPTY "only_if_empty"

/*
 * Lists what the VM has under the group's name. Then forgets what is gone from there, corrects
 * states, takes back what has no record, and removes what is being deleted; at last a group that
 * is being deleted goes too. The group must not be checking already. The result is the group, with
 * the counts lost, corrected, recovered and removed.
 */
void reconcile(struct sandboxes *sandboxes, const struct asker *asker, struct box_group *group);
/* Making this failed, and nobody was told of it, so a check may remove what it left on the VM. */
void reconcile_abandon(struct sandboxes *sandboxes, struct box_group *group, const char *handle);
