/* Who may end a run, and how it then reads. */
#pragma once

#include "core/scheduler/job.h"
#include "service/service.h"

/*
 * Cancels a run for the actor, if they may. A held one's request is withdrawn. Any run of a rolling
 * or paused change stands for all of it that has not started.
 */
bool cancel_run(struct service *service, const struct actor *actor, const struct run *run,
                struct error *err);
/* Stops every queued and running run of this one's fleet, or none unless the actor may stop all. */
bool cancel_fleet(struct service *service, const struct actor *actor, const struct run *run,
                  struct error *err);
/* The run that cancelling this one would end: itself, or the next of its change. */
int64_t cancel_subject(const struct service *service, const struct run *run);
bool cancel_request(struct service *service, const struct actor *actor, const char *id,
                    struct error *err);
/* Whether the caller asked for the change, or approves on all the VMs that it has yet to reach. */
bool may_steer_change(struct service *service, const struct actor *actor, const struct batch *batch,
                      struct error *err);
