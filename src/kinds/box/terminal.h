/* A person's shell in a sandbox, on a terminal that Podman makes there. */
#pragma once

#include "kinds/box/sandboxes.h"

/* Rewrites terms so that their script runs on such a terminal, in a process with this mark. */
void terminal_wrap(const struct box *box, const char *mark, struct permit_terms *terms);
