/* What happens by itself: idle sandboxes are suspended, timers run out, and groups are checked. */
#pragma once

#include "kinds/box/sandboxes.h"

/* Every group is checked as soon as the loop runs. */
void box_timers_start(struct sandboxes *sandboxes);
/* Something may have become due. */
void box_timers_wake(struct sandboxes *sandboxes);
/* The store and the VM may disagree. */
void box_timers_check_soon(struct sandboxes *sandboxes, struct box_group *group);
/* Asked first, so that a kill switch or a disabled VM doesn't fill history with refusals. */
bool box_timers_gate_is_open(struct sandboxes *sandboxes, const struct box_group *group,
                             bool to_halt);
/* No sandbox waits to be suspended, halted or let go on. */
bool box_timers_is_idle(const struct sandboxes *sandboxes);

/* When it is due, or 0 for never. */
int64_t box_suspend_time(const struct box *box);
int64_t box_delete_time(const struct box *box);
