/* The service's side of visitors' connections: each that it admits is carried inside by one run. */
#pragma once

#include "kinds/ingress/ingress.h"
#include "protocol/ingress.h"

/* False if the report breaks the protocol. */
bool ingress_conns_take(struct ingress *ingress, const struct ingress_report *report);
/* Hangs up on the exposure's visitors, or with NULL on all, and stops their runs. */
void ingress_conns_close(struct ingress *ingress, const struct exposure *exposure,
                         const struct error *why);
