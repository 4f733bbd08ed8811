/* Files that an agent has handed to its person. Each is a copy that stays in the workspace. */
#pragma once

#include "kinds/workspace/workspace.h"

/* Takes path, and answers with the export. The asker's chat must have its workspace. */
sandbox_operation workspace_export;

/* An array, oldest first, or NULL if there is none. */
const json_t *box_exports(const struct box *box);
json_t *export_to_json(const struct box *box, const json_t *export);
/* Reads the export to standard output. */
struct order *export_order(const struct config *config, const json_t *export);
