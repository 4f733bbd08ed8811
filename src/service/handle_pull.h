/* Requests about pull requests, and what other answers say of them. */
#pragma once

#include "service/service.h"

/* For pulls.propose and pulls.update. */
void handle_pulls_propose(struct call *call);
void handle_pulls_list(struct call *call);
void handle_pulls_get(struct call *call);

/* Adds pull_requests that fix the run, and the pull_request that it made, if there are any. */
bool add_pulls_of_run(json_t *object, const struct call *call, const struct run *run,
                      struct error *err);
