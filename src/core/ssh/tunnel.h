/* Relays a tunnel's two streams, unread, between a job and a helper that has logged in. */
#pragma once

#include "core/ssh/connection.h"
#include "core/ssh/ssh.h"

/* Returns when the tunnel is over. Ending the helper, as the caller must, closes its connections.
 */
void ssh_tunnel_run(struct ssh_connection *connection, const struct ssh_job *job,
                    struct ssh_result *result);
