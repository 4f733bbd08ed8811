/* A tunnel's port on this host, which only this process's user may use. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct local_port {
	/* On 127.0.0.1, and on ::1 or else -1. With both, nobody else can pass for localhost. */
	int fds[2];
	int number;
	int kernel_fd; /* for asking whose a socket is */
	uint32_t questions;
};

/* Keeps the port, or with 0 a free one, without taking connections yet. */
bool local_port_reserve(struct local_port *port, int number, struct error *err);
bool local_port_listen(struct local_port *port, struct error *err);
void local_port_close(struct local_port *port);

/* Who made an accepted connection. False if the kernel can't tell, as after they have closed it. */
bool local_port_find_owner(struct local_port *port, int fd, uid_t *owner);
