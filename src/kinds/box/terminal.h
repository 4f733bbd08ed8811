/* A person's shell in a sandbox, on a terminal that Podman makes there. */
#pragma once

#include "kinds/box/sandboxes.h"

/* From the parameters of box.shell. */
struct order *terminal_order(const struct config *config, const json_t *params, struct error *err);
/* Rewrites terms so that their script runs on such a terminal, in a process with this mark. */
void terminal_wrap(const struct box *box, const char *mark, struct permit_terms *terms);
