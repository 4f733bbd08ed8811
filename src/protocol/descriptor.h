/* Passing a descriptor over a Unix socket. */
#pragma once

#include <stdbool.h>

/* Never waits. False with errno. */
bool send_byte_with_fd(int socket, char byte, int fd);
