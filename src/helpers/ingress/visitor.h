/* One connection to an exposed port: its requests are checked, and passed on to the service. */
#pragma once

#include <sys/socket.h>

#include "helpers/ingress/front.h"

/* Takes over fd. */
void visitor_open(struct port *port, int fd, const struct sockaddr *peer);
/* Takes a message from the service about one of them. */
void visitors_take(struct front *front, const struct message *message);
void visitors_hang_up(struct port *port);
