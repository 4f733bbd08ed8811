/* Chooses where exposed ports listen, as the configuration allows, and tells the helper. */
#pragma once

#include "kinds/ingress/ingress.h"

/* Fills what the ingress takes from the configuration, and unusable if need be. */
void listen_configure(struct ingress *ingress);
bool listen_is_loopback(const struct ingress *ingress);
/* Fills own_address and own_name. */
void listen_choose_host(struct exposure *exposure);

/*
 * Binds its host_port or, if that is 0 or taken and someone waits to expose it, another free one.
 * It ends in exposure_settle, perhaps before it returns.
 */
void listen_open(struct exposure *exposure);
/* The same for every exposure, when a helper has been started. */
void listen_open_all(struct ingress *ingress);
/* Notes that the helper is gone, and with it every port. */
void listen_lose_all(struct ingress *ingress, const struct error *why);

/* Has the helper take visitors, with the token as it is now. reply may be NULL. */
void listen_serve(struct exposure *exposure, ingress_reply *reply, void *context);
void listen_close(struct exposure *exposure, ingress_reply *reply, void *context);
