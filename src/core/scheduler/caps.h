/*
 * Runs that last long, such as follows, shells and tunnels. They take no session and never queue:
 * each counts against the cap that its kind names, and is refused at once if that is reached.
 */
#pragma once

#include "core/scheduler/submission.h"

/* Blocks all of its jobs that are yet to start, unless all fit. Returns whether they do. */
bool caps_admit(struct submission *submission);
