/* A command line for a workspace. */
#pragma once

#include "kinds/workspace/workspace.h"

/* params are those of workspace.exec. A line that is not admitted gives an order to be refused. */
struct order *workspace_command_order(struct sandboxes *sandboxes, const struct rights *rights,
                                      const struct box *box, const json_t *params,
                                      struct error *err);
