/* Ends the runs, queued or running, whose requesters have lost the access that they need. */
#pragma once

#include "core/scheduler/scheduler.h"

void revocation_stop_runs(struct scheduler *scheduler);
