/* The masked, unified diff of a write. */
#pragma once

#include "mask/mask.h"
#include "protocol/file_diff.h"

/* old is NULL for a file that doesn't exist. diff starts zeroed. */
void file_diff_make(struct mask_rules *rules, const char *path, const struct buf *old,
                    const struct buf *new, struct file_diff *diff);
