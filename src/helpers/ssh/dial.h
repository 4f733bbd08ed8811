/* From a VM's address to a TCP connection. */
#pragma once

#include <netdb.h>

#include "base/deadline.h"
#include "protocol/ssh_result.h"

/* The caller frees the result with freeaddrinfo. */
struct addrinfo *dial_lookup(const struct vm *vm, struct error *err);
/* A non-blocking socket to the first address that answers, or -1. */
int dial_connect(const struct vm *vm, const struct addrinfo *addresses, struct deadline deadline,
                 struct error *err);
