/* Orders from the parameters of a request, and from the sealed copy that an approval keeps. */
#pragma once

#include "core/inventory/inventory.h"

/* kind is a command, read or put. */
struct order *order_parse(const struct config *config, enum run_kind kind, const json_t *params,
                          struct error *err);

/* All that is needed to ask the same again, later, as the same actor. Equal requests are equal. */
json_t *order_freeze(const struct order *order, const struct actor *actor);
/* The caller frees the order and clears the actor. */
struct order *order_thaw(const json_t *frozen, struct actor *actor);

/* A note or justification: trimmed, NULL if empty. The caller frees it. */
bool note_parse(const json_t *params, const char *key, char **note, struct error *err);
/* Only why and break_glass, for an order that is made elsewhere. */
bool order_parse_purpose(struct order *order, const json_t *params, struct error *err);
