/* A person's terminal on a VM or in a sandbox. */
#pragma once

#include "core/config/config.h"
#include "core/policy/run_kind.h"

extern const struct run_kind shell_kind;

/* From the parameters of the request `shell`. */
struct order *shell_order(const struct config *config, bool in_box, const json_t *params,
                          struct error *err);
