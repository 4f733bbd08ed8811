/* A tunnel's far end: a direct-tcpip channel for each connection. See protocol/tunnel.h. */
#pragma once

#include "helpers/ssh/link.h"
#include "protocol/message.h"

/* Carries out an SSH_TUNNEL until the link or the service is gone. The link is of no more use. */
void tunnel_serve(struct link *link, struct message_socket *service, int hangup_fd,
                  const struct message *request);
