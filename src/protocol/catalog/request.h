/* The requests that carry a plan out in a cloud. Each is built anew from the plan, and appended to
 * out. */
#pragma once

#include "protocol/catalog/plan.h"
#include "protocol/scope.h"

/* The address to GET, for an operation in a cloud. endpoint has no slash at its end. */
void request_url(struct buf *out, const struct plan *plan, const struct scope *scope,
                 const char *endpoint);
/* The same for a path below the scope's resource group. */
void resource_url(struct buf *out, const struct scope *scope, const char *endpoint,
                  const char *path);
void percent_encode(struct buf *out, const char *text);
