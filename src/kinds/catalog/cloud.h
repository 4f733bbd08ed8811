#pragma once

#include "core/scheduler/attempt.h"

/* A driver's perform, for a struct mission: reads page after page, and prints the rows. */
void cloud_perform(const void *data, struct local_work *work);
