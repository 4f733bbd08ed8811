/* The parts of an order that set its pace: following, and rolling with a pause and a check. */
#pragma once

#include "core/config/config.h"
#include "core/policy/order.h"

/* Reads follow, pause and check, after parallel and stop_on_failure. */
bool order_parse_pace(struct order *order, const struct config *config, const json_t *params,
                      struct error *err);
/* The order for its check, which it owns; NULL without one. It is made when first asked for. */
struct order *order_check(struct order *order);
/* Whether what happens on one target decides if and when the next one starts. */
bool order_goes_in_turn(const struct order *order);
