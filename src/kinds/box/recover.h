/* Taking back into the records what a VM has of a group's, and the store has forgotten. */
#pragma once

#include "kinds/box/task.h"

/* Each sets $record in script to a label for Podman, which says whose this is and what its name. */
void recover_label_box(struct buf *script, const struct box *box);
void recover_label_asset(struct buf *script, const struct box_asset *asset);

/* Handles that have no record. */
struct strays {
	struct strlist boxes, images, volumes;
};

size_t strays_count(const struct strays *strays);
void strays_free(struct strays *strays);

/* Adds the script that describes them. */
void recover_inspect(struct buf *script, const struct strays *strays);
/* Makes a record of each that the task's script described, and returns how many. */
int64_t recover_strays(const struct task *task, const struct strays *strays);
