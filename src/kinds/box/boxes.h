/* A sandbox's life. Each operation answers with the sandbox; a snapshot with that. */
#pragma once

#include "kinds/box/task.h"

/* Also takes `workspace`, its owner, which no request can give. */
sandbox_operation box_create;
sandbox_operation box_suspend, box_resume, box_snapshot, box_delete;

/* For the timer. The first gives way if the sandbox is used before its turn comes. */
void box_suspend_idle(struct sandboxes *sandboxes, const struct asker *asker, struct box *box);
void box_delete_stale(struct sandboxes *sandboxes, const struct asker *asker, struct box *box);
