#pragma once

#include "protocol/catalog/plan.h"

/* Appends the POSIX shell that carries a plan out on a VM. */
void request_script(struct buf *out, const struct plan *plan);
