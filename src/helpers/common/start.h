/*
 * How a helper begins. Its main calls helper_begin, loads what it will need, and calls
 * helper_confine. It leaves by _exit: a sanitizer's exit handlers need what confinement took away.
 */
#pragma once

#include "helpers/common/confine.h"
#include "protocol/message.h"

/* Opens the socket to the service. It exits if the program was started by hand. */
void helper_begin(int argc, struct message_socket *service);
/* Tells the service that it is ready, or why it can't be confined, and then exits. */
void helper_confine(struct message_socket *service, const struct confinement *confinement);
/* In its place, for a helper that can only be confined once it knows its job. */
void helper_ready(struct message_socket *service);
/*
 * Forks whenever the service asks, and returns only in the new process, with service as its own
 * socket. That is still under the parent's filter, so it should soon call calls_limit.
 */
void helper_fork_on_request(struct message_socket *service);

/* These wait as long as it takes, and exit if the service is gone. */
void helper_receive(struct message_socket *service, struct message *message);
/* It releases the message's fields. */
void helper_send(struct message_socket *service, const struct message *message);
void helper_send_failure(struct message_socket *service, const struct error *err);
