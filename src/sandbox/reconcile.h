/* Making the store and the VM agree about one group. */
#pragma once

#include "sandbox/task.h"

/*
 * Lists what the VM has under the group's name. Then forgets what is gone from there, corrects
 * states, and removes what has no record or is being deleted; at last a group that is being
 * deleted goes too. The group must not be checking already. The result is the group, with the
 * counts lost, corrected and removed.
 */
void reconcile(struct sandboxes *sandboxes, const struct asker *asker, struct box_group *group);
