/* Pausing and resuming a change that goes through a fleet. */
#pragma once

#include "ui/view.h"

/* These take the Run pane's latest command, or the view's run or request. */
bool rollout_can_pause(struct view *view);
bool rollout_can_resume(struct view *view);
bool rollout_can_cancel(struct view *view);
/* Asks whichever of the two fits how the change stands by then. */
void rollout_toggle(struct view *view);
void rollout_cancel(struct view *view);
