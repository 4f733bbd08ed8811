/* Takes a call's input frames into a job's feed, and tells the client how much it may send. */
#pragma once

#include "core/scheduler/job.h"
#include "service/call.h"

struct call_input;

/* For a job that is about to start. NULL if the service is out of descriptors. */
struct call_input *call_input_new(struct call *call, struct job *job);
/* False if the client sent more than it was allowed, or nonsense. */
bool call_input_take(struct call_input *call_input, enum input_kind kind, const char *data,
                     size_t len);
void call_input_free(struct call_input *call_input);
