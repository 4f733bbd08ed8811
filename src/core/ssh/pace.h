/* Limits the handshakes in progress with one address, since servers drop those beyond a few. */
#pragma once

#include "base/deadline.h"

struct pace;

/*
 * Waits for a turn, or gives NULL. Waiting behind handshakes that succeed is not the server's
 * fault, so each of those moves the deadline on.
 */
struct pace *pace_enter(const char *address, struct deadline *deadline);
void pace_leave(struct pace *pace, bool succeeded);
