/*
 * Looks after capped runs while they last. A VM judges our key only at login, so each VM that has
 * such a run is logged in to again, and its runs end if that is refused.
 */
#pragma once

#include "core/scheduler/scheduler.h"

void patrol_start(struct scheduler *scheduler);
/* For each capped job that starts. */
void patrol_wake(struct scheduler *scheduler);
/* Interrupts the logins. They end while work_free waits; then call patrol_clear. */
void patrol_stop(struct scheduler *scheduler);
void patrol_clear(struct scheduler *scheduler);
