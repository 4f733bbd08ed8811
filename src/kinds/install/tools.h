/* The fixed tables of package managers and diagnostic tools. */
#pragma once

#include "base/buf.h"

/* Appends NAME:PROGRAM for each package manager, with spaces between, in the order to try. */
void tools_list_managers(struct buf *out);
/* Appends each installable program, with spaces between. */
void tools_list_programs(struct buf *out);
