/* Orders from the parameters of a request. */
#pragma once

#include "core/config/config.h"
#include "core/policy/run_kind.h"

/* Reads the parameters that all orders share, and has the kind read the rest. */
struct order *order_parse(const struct config *config, const struct run_kind *kind,
                          const json_t *params, struct error *err);
/* The same without the kind's own, for an order whose text is written elsewhere. */
struct order *order_parse_common(const struct config *config, const struct run_kind *kind,
                                 const json_t *params, struct error *err);
/* Only why, ticket and break_glass, for an order that is made elsewhere. */
bool order_parse_purpose(struct order *order, const json_t *params, struct error *err);
/* Only cwd and cwds. On a VM, the gate then makes the script begin there. */
bool order_parse_directory(struct order *order, const json_t *params, struct error *err);
/* NULL if there is none. The caller frees it. */
bool ticket_parse(const json_t *params, char **ticket, struct error *err);

/* Text for a shell, which can't be empty. The caller frees *text, even after a failure. */
bool order_parse_text(const json_t *params, const char *key, size_t max, char **text,
                      struct error *err);
/* *value is left alone if the field is absent. */
bool order_parse_count(const json_t *params, const char *key, int64_t min, int64_t max,
                       int64_t *value, struct error *err);
/* A note or justification: trimmed, NULL if empty. The caller frees it. */
bool note_parse(const json_t *params, const char *key, char **note, struct error *err);
