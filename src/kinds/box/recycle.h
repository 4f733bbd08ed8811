/* Deleting workspaces that hold no work, so that they don't use up the quotas. */
#pragma once

#include "kinds/box/task.h"

/* When to look whether it is empty, or 0 for never. */
int64_t recycle_time(const struct box *box);
/* Deletes it if the VM shows that it is empty, and otherwise notes that it isn't. */
void recycle(struct sandboxes *sandboxes, const struct asker *asker, struct box *box);
