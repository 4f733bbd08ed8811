/* What a refused request leaves on record. See also call_refuse. */
#pragma once

#include "service/service.h"

/* For a caller without a role: one small blocked run. Only one target's name is read. */
void refusal_record_run(struct call *call);
