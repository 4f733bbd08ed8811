/* Signing in to Azure, at Entra with a client secret or through the scope's program. */
#pragma once

#include "base/deadline.h"
#include "kinds/catalog/start.h"

/* Appends the answer unread: the token in it is for sandboxvm-http to find. */
bool sign_in_to_azure(const struct mission *mission, const struct scope *scope,
                      const struct buf *secret, struct deadline deadline, struct buf *said,
                      struct error *err);
