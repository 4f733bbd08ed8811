/* The answer to someone without a role who asks for a run. */
#pragma once

#include "service/service.h"

/* Ends the call with one small blocked run. Of the request, only one target's name is read. */
void refusal_record_run(struct call *call);
