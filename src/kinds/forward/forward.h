/* A person's tunnel through a VM to one port. */
#pragma once

#include "core/config/config.h"
#include "core/policy/run_kind.h"

extern const struct run_kind forward_kind;

/* From the parameters of forward. */
struct order *forward_order(const struct config *config, const json_t *params, struct error *err);
