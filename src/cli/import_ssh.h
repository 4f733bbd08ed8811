#pragma once

#include "cli/import_plan.h"

/* Adds each host that a Host line names, after the jump hosts it needs. text is decoded. */
void import_ssh_config(struct import_plan *plan, const char *path, const char *text);
