/* The name of the incident or change that a run belongs to. */
#pragma once

#include "base/error.h"

enum {
	MAX_TICKET_BYTES = 128
};

/* Empty text passes, and means that there is none. */
bool ticket_check(const char *text, struct error *err);
