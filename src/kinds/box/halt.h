/*
 * Halting what runs in sandboxes while the kill switch is on, their VM is disabled or their chat is
 * stopped, and letting it go on afterwards. A halted sandbox is suspended, in mode frozen.
 */
#pragma once

#include "kinds/box/sandboxes.h"

/* Why its processes must not run, as a sentence; or NULL. */
const char *halt_cause(const struct sandboxes *sandboxes, const struct box *box);
/* A halt was sent to it, and has not been undone. */
bool halt_was_sent(const struct box *box);
/* It must be halted, and may still be running. */
bool halt_is_pending(const struct sandboxes *sandboxes, const struct box *box);
/* Starts the halts and resumptions that are due. Returns when to call it again, or 0. */
int64_t halt_start_due(struct sandboxes *sandboxes);
/* Nothing is under way or waits for another try, except on disabled VMs. */
bool halt_is_idle(const struct sandboxes *sandboxes);
