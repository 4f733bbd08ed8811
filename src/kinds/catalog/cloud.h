#pragma once

#include "core/scheduler/attempt.h"

/* The work of catalog_cloud_kind: reads page after page, and prints the rows. */
void cloud_perform(const void *data, struct local_work *work);
