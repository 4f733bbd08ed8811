/* One connection to an exposed port: its requests are checked, and carried inside by one run. */
#pragma once

#include <sys/socket.h>

#include "kinds/ingress/ingress.h"

/* Takes over fd. */
void ingress_conn_open(struct exposure *exposure, int fd, const struct sockaddr *peer,
                       socklen_t len);
/* Hangs up on the exposure's visitors and stops their runs. */
void ingress_conns_close(struct exposure *exposure, const struct error *why);
