/* The directories in which an order begins on its targets. */
#pragma once

#include "core/policy/order.h"

/* Forgets those of other targets. If all of these begin in the same one, that becomes its cwd. */
void order_settle_directories(struct order *order, const struct strlist *targets);
/* Adds each once, as directory_resolve gives it. Adds nothing for an order that names none. */
void order_list_directories(const struct order *order, struct strlist *directories);
/* For an order that is made on behalf of another: the same directories and ticket. */
void order_inherit(struct order *order, const struct order *from);
