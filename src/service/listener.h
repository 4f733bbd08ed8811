/* The socket that clients connect to. */
#pragma once

#include "service/connection.h"

struct listener;

/* Replaces a socket that a crash left behind, but neither a live one nor any other file. */
struct listener *listener_open(struct service *service, struct connections *connections,
                               struct error *err);
/* Makes the socket again if someone deleted it. */
void listener_repair(struct listener *listener);
/* Takes the socket away, unless a client got in at the last moment. */
bool listener_withdraw(struct listener *listener);
void listener_close(struct listener *listener);
