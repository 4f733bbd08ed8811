/* Which credentials a line gets. */
#pragma once

#include "core/executor/executor.h"
#include "judge/workspace/cli_line.h"

/*
 * For a line that may have one. Without a credential the order stays an ordinary one, with a hint
 * at what is missing.
 */
bool credential_offer(struct executor *executor, const struct rights *rights,
                      const struct cli_line *line, struct order *order, struct error *err);
