/* Requests about pull requests, and what other answers say of them. */
#pragma once

#include "service/service.h"

void handle_pulls_propose(struct call *call);
void handle_pulls_update(struct call *call);
void handle_pulls_list(struct call *call);
void handle_pulls_get(struct call *call);

/*
 * Takes over object, and replies with it. It gains the pull_requests that fix the run, and the
 * pull_request that the run made, if there are any.
 */
void reply_with_pulls_of_run(struct call *call, json_t *object, const struct run *run);
