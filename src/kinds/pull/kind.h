/* A workspace's commits or words, to be sent to a forge. */
#pragma once

#include "core/policy/run_kind.h"

#define PULL_ORDER_FIELDS(X) X(JSON, terms) /* see terms.h */

struct pull_order {
	PULL_ORDER_FIELDS(ORDER_MEMBER)
};

extern const struct run_kind pull_kind;

/* It keeps a reference to terms. */
struct order *pull_order_new(json_t *terms);
/* NULL for an order of another kind. */
const json_t *pull_order_terms(const struct order *order);
