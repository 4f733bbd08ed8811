/* One connection to an exposed port: its requests are checked, and carried inside by one run. */
#pragma once

#include <sys/socket.h>

#include "kinds/box/ingress.h"

/* Takes over fd. */
void visit_open(struct exposure *exposure, int fd, const struct sockaddr *peer, socklen_t len);
/* Hangs up on the exposure's visitors and stops their runs. */
void visits_close(struct exposure *exposure, const struct error *why);
