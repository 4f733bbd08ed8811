/* Sandboxes and groups as targets of runs. */
#pragma once

#include "kinds/box/sandboxes.h"

void target_install_hooks(struct sandboxes *sandboxes);
/* Ends, as user (UID:GID), what has sandboxvm-run-MARK in its arguments. The caller frees it. */
char *target_stop_script(const struct box *box, const char *user, const char *mark);
