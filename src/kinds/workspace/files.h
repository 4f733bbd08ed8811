/* Reading and writing the files of a workspace, and none beyond it. */
#pragma once

#include "kinds/workspace/workspace.h"

extern const struct run_kind workspace_read_kind, workspace_put_kind;

/* Appends shell text that leaves the true path in $path, or exits if that is outside. */
void workspace_confine(struct buf *script, const char *path);
