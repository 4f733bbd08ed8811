/* Noticing input that was meant for a command, without taking any of it. */
#pragma once

#include <stdbool.h>

/* Whether bytes wait on standard input that were piped or redirected to this very process. */
bool input_is_unread(void);
/* Whether a shell has piped a program here that has neither written nor ended yet. */
bool input_is_still_to_come(void);
