/* Finding the service's socket, and starting a personal service. Private to src/client. */
#pragma once

#include "client/client.h"

/* Returns a connected, non-blocking descriptor, or -1. */
int launch_connect(enum client_start start, struct error *err);
