/* Writing one file, on a VM or in a sandbox. */
#pragma once

#include "kinds/file/file.h"

extern const struct run_kind put_kind;

/* From the parameters of box.upload. With a size, the content follows while it runs. */
struct order *put_order_for_box(const struct config *config, const json_t *params,
                                struct error *err);
