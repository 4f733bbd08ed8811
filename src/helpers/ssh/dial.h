/* From a VM's address to a TCP connection. */
#pragma once

#include <netdb.h>

#include "base/deadline.h"
#include "protocol/vm.h"

/* The caller frees the result with freeaddrinfo. */
struct addrinfo *dial_lookup(const struct vm *vm, struct deadline deadline, struct error *err);
/* A non-blocking socket to the first address that answers, or -1. */
int dial_connect(const struct vm *vm, const struct addrinfo *addresses, struct deadline deadline,
                 struct error *err);
/* Fills err with connect_failed, in words that name the VM and its address. Returns false. */
bool dial_failure(struct error *err, const struct vm *vm, const char *format, ...)
	PRINTF_LIKE(3, 4);
