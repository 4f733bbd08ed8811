/* Tells someone who waits for a request what happens to it, on standard error. */
#pragma once

#include "client/run_follower.h"

/* For a RUN_EVENT_REQUEST. With withdraws, Ctrl-C withdraws the request. */
void announce_request(const struct run_follower *follower, const struct run_event *event,
                      bool withdraws);
