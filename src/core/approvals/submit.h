/* The way in for an order: the gate refuses it, holds it as a request, or lets it be scheduled. */
#pragma once

#include "core/approvals/approvals.h"

/*
 * Takes an order through the gate for each target, and takes it over. recorded gets the saved runs,
 * and the request if there is one, before any news of them. Fails only if nothing was recorded.
 */
bool submit(struct approvals *approvals, const struct actor *actor, struct order *order,
            const struct strlist *targets,
            void (*recorded)(void *context, const struct submission *submission,
                             const struct approval *approval),
            void *context, struct error *err);
