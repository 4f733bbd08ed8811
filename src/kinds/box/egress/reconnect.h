/* Running sandboxes whose network is out of date take the new one without waiting for a command. */
#pragma once

#include "kinds/box/task.h"

/* Notes in the store that the sandbox may still reach what it no longer should. */
void reconnect_schedule(struct sandboxes *sandboxes, struct box *box);
/* When it is due, or 0 for never. */
int64_t reconnect_time(const struct box *box);
/* After a failure it is due again, later each time. */
void reconnect_start(struct sandboxes *sandboxes, const struct asker *asker, struct box *box);
