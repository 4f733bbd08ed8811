/* Keeps the Unix groups of active users fresh, and ends what a lost group no longer allows. */
#pragma once

#include <sys/types.h>

#include "core/control/control.h"

/* Starts the timer, which rests while nobody is active. */
void control_watch_groups(struct control *control);
/*
 * Asks the name service on a worker about uid, and with requesters also about everyone who has a
 * request or a run open. Then calls found on the main loop.
 */
void control_look_up_uid(struct control *control, uid_t uid, bool requesters,
                         void (*found)(void *context, struct account *account), void *context);
/* The same for one name. found gets NULL if it is nobody's login. */
void control_look_up_name(struct control *control, const char *name,
                          void (*found)(void *context, struct account *account), void *context);
