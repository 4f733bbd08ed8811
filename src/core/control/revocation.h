/* Ends the runs, queued or running, whose requesters have lost the access that they need. */
#pragma once

#include "core/executor/executor.h"

void revocation_stop_runs(struct executor *executor);
