/* One command with a credential: under a user of its own, and leaving nothing behind. */
#pragma once

#include "kinds/workspace/command.h"
#include "kinds/workspace/credentialed/login.h"
#include "protocol/workspace_line.h"

/* Makes order run line with these logins, of which only git may have more than one. */
void credentialed_adapt(struct order *order, const struct workspace_line *line,
                        const struct login *logins, size_t count);
/* For such an order: writes its terms, in place of those of the line itself. */
void credentialed_wrap(const struct box *box, const struct workspace_command *command,
                       struct permit_terms *terms);
