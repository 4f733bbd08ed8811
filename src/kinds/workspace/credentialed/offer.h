/* Which credentials a line gets. */
#pragma once

#include "core/inventory/inventory.h"
#include "protocol/workspace_line.h"

/*
 * For a line that may have one. Without a credential the order stays an ordinary one, with a hint
 * at what is missing.
 */
bool credential_offer(struct inventory *inventory, const struct rights *rights,
                      const struct workspace_line *line, struct order *order, struct error *err);
