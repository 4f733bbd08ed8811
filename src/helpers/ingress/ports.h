/* The listening sockets. */
#pragma once

#include "helpers/ingress/front.h"

void ports_start(struct front *front);
/* Returns 0, or an errno value. */
int port_bind(struct front *front, int number, const char *own_address, const char *own_name);
struct port *port_find(const struct front *front, int number);

/* These hang up on its visitors. token_digest is NULL to admit anyone. */
void port_serve(struct port *port, const char *token_digest);
void port_close(struct port *port);
