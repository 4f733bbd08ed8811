/* Reading and writing the files of a workspace, and none beyond it. */
#pragma once

#include "kinds/workspace/workspace.h"

/* Appends shell text that leaves the true path in $path, or exits if that is outside. */
void workspace_confine(struct buf *script, const char *path);
/* kind is a read or put, and params are those of that request. */
struct order *workspace_file_order(const struct config *config, enum run_kind kind,
                                   const json_t *params, struct error *err);
