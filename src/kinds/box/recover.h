/* Taking back into the records what a VM has of a group's, and the store has forgotten. */
#pragma once

#include "kinds/box/task.h"

/* What the engine keeps with each: whose it is, and what its name. The caller frees it. */
char *recover_record_of_box(const struct box *box);
char *recover_record_of_asset(const struct box_asset *asset);

/* Strays have no record. Makes one for each that the task has inspected, and returns how many. */
int64_t recover_strays(const struct task *task, const struct engine_things *strays);
