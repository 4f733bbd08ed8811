/* The sockets and the certificate behind exposed ports, as the configuration file has them. */
#pragma once

#include "kinds/ingress/ingress.h"

/* Fills address, host, separates, tls and accept_again, and unusable if need be. */
void listen_configure(struct ingress *ingress);
/* Fills own_address and own_name. */
void listen_choose_host(struct exposure *exposure);
/* On its host_port; with may_move, on another free one if that is 0 or taken. */
bool listen_open(struct exposure *exposure, bool may_move, struct error *err);
bool listen_is_loopback(const struct ingress *ingress);
void listen_hand_over(struct exposure *from, struct exposure *to);
void listen_close(struct exposure *exposure);
