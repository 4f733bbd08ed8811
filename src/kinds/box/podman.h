/* The shell text that drives Podman. Each function appends to script, and quotes every value. */
#pragma once

#include "kinds/box/sandboxes.h"

/* A new name for something of the group's on the VM. The caller frees it. */
char *podman_new_handle(const struct box_group *group);
bool podman_handle_is_ours(const struct box_group *group, const char *handle);

/* Every script starts with this: podman.sh, and the variables that it names. */
void podman_begin(struct buf *script, const struct box_group *group);

/* Makes sure that the sandbox is running and connected, or exits 125. It leaves its handle in $box.
 */
void podman_wake(struct buf *script, const struct box *box);
/* Halts it, and prints "halted yes" unless it was not running. podman_wake undoes that. */
void podman_halt(struct buf *script, const struct box *box);
/* Creates and starts it. */
void podman_create(struct buf *script, const struct sandboxes *sandboxes, const struct box *box,
                   const struct box_asset *origin);
/* Removes whatever has this handle, if it exists. A failure sets $failed. */
void podman_remove_box(struct buf *script, const char *handle);
void podman_remove_asset(struct buf *script, enum asset_kind kind, const char *handle);
/* Exits 1 if a removal failed. */
void podman_end_removals(struct buf *script);
