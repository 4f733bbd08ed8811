/* A host that a workspace was denied becomes a request, and the agent is told. */
#pragma once

#include "kinds/box/sandboxes.h"

/* For the wrap of a workspace's command: has its script report the denials in a trailer. */
void host_requests_watch(const struct box_target *box_target, struct permit_terms *terms);
/* These two are workspace_hooks, and take the sandboxes. */
void host_requests_take_trailer(void *context, struct job *job, const char *trailer);
void host_requests_equip(void *context, struct order *order);
