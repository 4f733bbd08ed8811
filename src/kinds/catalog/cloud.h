#pragma once

#include "core/ssh/ssh.h"

/* A driver's perform, for a struct mission: reads page after page, and prints the rows. */
void cloud_perform(const void *data, const struct ssh_job *job);
