/* The guard's own copies of the sockets and addresses that a task names. */
#pragma once

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "remote/guard/call.h"

struct address {
	socklen_t len; /* 0 for none */
	union {
		sa_family_t family;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		struct sockaddr_nl netlink;
		char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends */
	};
};

/* If it can't be read, this answers the call as the kernel would, and returns false. */
bool address_read(struct call *call, unsigned long from, unsigned long len, struct address *out);
/* As getsockname does. room is what the task had at len_at. */
bool address_write(const struct task *task, const struct address *address, unsigned long to,
                   unsigned long len_at, socklen_t room);
bool address_is_ip(const struct address *address);
/* These two are for an IP address. */
struct in6_addr address_ip(const struct address *address);
long address_port(const struct address *address);
/* "10.0.0.1:80" or "[::1]:80". It lasts until the next call. */
const char *address_text(const struct address *address);

/* A descriptor for the same socket or file as the task's, or a negative errno. */
int socket_borrow(struct task *task, int fd);
/* Connects a new Unix SEQPACKET socket, and returns the other end or a negative errno. */
int socket_pair_with(int theirs);
/* An int of SOL_SOCKET, or -1. */
int socket_option(int fd, int name);
