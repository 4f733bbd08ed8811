/* Takes a call's input frames into a job's feed, and tells the client how much it may send. */
#pragma once

#include "executor/job.h"
#include "service/call.h"

struct intake;

/* For a job that is about to start. NULL if the service is out of descriptors. */
struct intake *intake_new(struct call *call, struct job *job);
/* False if the client sent more than it was allowed, or nonsense. */
bool intake_take(struct intake *intake, enum input_kind kind, const char *data, size_t len);
void intake_free(struct intake *intake);
