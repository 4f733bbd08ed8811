/* A user's own choices: console.conf and the environment. */
#pragma once

#include "ui/actions.h"

struct preferences {
	char *theme;
	char *theme_directory; /* NULL if there is none to read */
	bool mouse, bell;
	bool restricted; /* no local file is read or written, and no shell is reachable */
	int escape_delay_ms;
	struct binding *bindings;
};

/* Always leaves usable preferences: after a fault in the file, the defaults. */
bool preferences_load(struct preferences *preferences, struct error *err);
void preferences_free(struct preferences *preferences);
